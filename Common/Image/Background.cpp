#include "Common/Image/Background.h"

#include <algorithm>
#include <cmath>
#include <optional>

#include "Common/Image/PixelSurvey.h"

namespace warpix {
namespace {

using Sorted = std::span<const double>;

Sorted between(Sorted values, double low, double high) {
  return {std::ranges::lower_bound(values, low), std::ranges::upper_bound(values, high)};
}

// The most values that lie within this width of each other.
Sorted densest(Sorted values, double width) {
  Sorted best;
  for (size_t first = 0, end = 0; first < values.size(); ++first) {
    while (end < values.size() && values[end] - values[first] <= width) ++end;
    if (end - first > best.size()) best = values.subspan(first, end - first);
  }
  return best;
}

double shareOf(Sorted part, Sorted whole) {
  return static_cast<double>(part.size()) / static_cast<double>(whole.size());
}

// A value that was filled in outweighs the noise beside it.
double typicalOf(Sorted values) {
  const Sorted commonest = densest(values, 0);
  return shareOf(commonest, values) >= 0.25 ? commonest.front() : values[values.size() / 2];
}

// CT has a peak at -1000. Lower values only mark where the scanner saw nothing, and a crop's border may be
// mostly tissue.
std::optional<double> airOf(const LatticeValues& values) {
  const auto around = [](Sorted all, double centre) { return between(all, centre - 100, centre + 100); };
  const Sorted air = around(values.all, -1000), atBorder = around(values.border, -1000);
  if (shareOf(air, values.all) < 0.002 || air.size() < 2 * around(values.all, -1300).size() ||
      air.size() < around(values.all, -500).size())
    return std::nullopt;
  if (shareOf(atBorder, values.border) >= 0.01) return typicalOf(atBorder);
  const Sorted filled = densest(values.border, 0);
  const bool isMasked = shareOf(filled, values.border) > 0.98 && filled.front() > -1000;
  return isMasked ? std::nullopt : std::optional(-1000.0);
}

double backgroundAmong(const LatticeValues& values) {
  const Sorted all = values.all, border = values.border;
  // Nothing tells the object in a blank image from its background.
  if (border.empty() || all.front() == all.back()) return 0;
  if (const std::optional<double> air = airOf(values)) return *air;
  const double low = all[all.size() / 200], high = all[all.size() - 1 - all.size() / 200];
  const double width = (high - low) / 10;
  const Sorted usual = densest(border, width), dark = between(border, all.front(), low + width),
               bright = between(border, high - width, all.back());
  // Where the object reaches the border, the background is what is left at either end of the values.
  double level = std::min(low, 0.0);
  if (shareOf(usual, border) >= 0.7) {
    level = typicalOf(usual);
  } else if (shareOf(bright, border) >= 0.15 && bright.size() > 2 * dark.size()) {
    level = typicalOf(bright);
  } else if (shareOf(dark, border) >= 0.02) {
    level = typicalOf(dark);
  }
  return std::abs(level) < width / 1000 ? 0 : level;
}

}  // namespace

std::vector<double> backgroundOf(const Source& image, int axes) {
  std::vector<double> levels;
  std::ranges::transform(latticeValuesOf(image, axes), std::back_inserter(levels), backgroundAmong);
  return levels;
}

std::vector<double> backgroundOfLabels(const Source& labels, int axes) {
  std::vector<double> levels;
  for (const LatticeValues& values : latticeValuesOf(labels, axes)) {
    const Sorted commonest = densest(values.border, 0);
    // A mask may well be 1 up to its borders.
    const bool surrounds =
        !commonest.empty() && shareOf(commonest, values.border) > 0.98 && commonest[0] != 1;
    levels.push_back(surrounds ? commonest[0] : 0);
  }
  return levels;
}

}  // namespace warpix
