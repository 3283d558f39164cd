#include "Components/Quality/Change.h"

#include <algorithm>
#include <numeric>

namespace warpix {
namespace {

Change summarised(const std::vector<Change>& changes, const auto& summaryOf) {
  Change summary;
  for (const When when : {When::Before, When::After}) {
    std::vector<double> values;
    for (const Change& change : changes) {
      if (!std::isnan(change.at(when))) values.push_back(change.at(when));
    }
    if (!values.empty()) summary.at(when) = summaryOf(values);
  }
  return summary;
}

}  // namespace

Change meanOf(const std::vector<Change>& changes) {
  return summarised(changes, [](const std::vector<double>& values) {
    return std::accumulate(values.begin(), values.end(), 0.0) / static_cast<double>(values.size());
  });
}

Change quantileOf(const std::vector<Change>& changes, double share) {
  return summarised(changes, [&](const std::vector<double>& values) { return quantileOf(values, share); });
}

double quantileOf(std::vector<double> values, double share) {
  const double place = share * static_cast<double>(values.size() - 1);
  const auto below = values.begin() + static_cast<std::ptrdiff_t>(place);
  std::ranges::nth_element(values, below);
  if (below + 1 == values.end()) return *below;
  return std::lerp(*below, *std::min_element(below + 1, values.end()), place - std::floor(place));
}

}  // namespace warpix
