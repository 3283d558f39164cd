#include "Common/Base/NearestNames.h"

#include <algorithm>
#include <numeric>
#include <optional>
#include <utility>

#include "Common/Base/Words.h"

namespace warpix {
namespace {

// The fewest edits that turn `from` into each prefix of `to`, or with `mayStartLate` into any text that ends
// such a prefix.
std::vector<size_t> editCounts(std::string_view from, std::string_view to, bool mayStartLate) {
  std::vector<size_t> row(to.size() + 1);
  if (!mayStartLate) std::iota(row.begin(), row.end(), 0);
  for (const char letter : from) {
    size_t diagonal = row[0]++;
    for (size_t at = 1; at < row.size(); ++at) {
      const size_t replaced = diagonal + (letter == to[at - 1] ? 0 : 1);
      diagonal = std::exchange(row[at], std::min({replaced, row[at] + 1, row[at - 1] + 1}));
    }
  }
  return row;
}

// Slips of the keyboard rank first, then names that hold the given one or lie in it, then other near ones.
std::optional<double> distance(std::string_view name, std::string_view known) {
  const auto [shorter, longer] =
      std::minmax(name, known, [](std::string_view a, std::string_view b) { return a.size() < b.size(); });
  const size_t edits = editCounts(shorter, longer, false).back();
  if (edits <= 2 && 2 * edits < longer.size()) return static_cast<double>(edits);

  const size_t editsWithin = std::ranges::min(editCounts(shorter, longer, true));
  const double unmatched = static_cast<double>(edits) / static_cast<double>(longer.size());
  const bool isTelling = name.size() <= known.size() ? name.size() >= 4 : unmatched < 0.5;
  if (isTelling && editsWithin <= shorter.size() / 8) return 2 + static_cast<double>(editsWithin) + unmatched;
  if (4 * edits <= longer.size()) return static_cast<double>(edits);
  return std::nullopt;
}

}  // namespace

std::vector<std::string> nearestNames(std::string_view name, const std::vector<std::string>& known,
                                      size_t most) {
  const std::string lowerName = lowerCase(name.substr(0, 200));  // far beyond any known name
  std::vector<std::pair<double, std::string>> ranked;
  for (const std::string& candidate : known) {
    if (const auto apart = distance(lowerName, lowerCase(candidate))) ranked.emplace_back(*apart, candidate);
  }
  std::sort(ranked.begin(), ranked.end());
  std::vector<std::string> names;
  for (auto& entry : ranked) {
    if (names.size() < most) names.push_back(std::move(entry.second));
  }
  return names;
}

}  // namespace warpix
