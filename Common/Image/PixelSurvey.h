#pragma once

// Looks at an image's values without reading a huge file whole.

#include <functional>

#include "Common/Image/Source.h"

namespace warpix {

// Whether forEachSurveyedPart() leaves nothing out.
bool isSurveyedWhole(const Source& image);
// The whole image if it is at hand or small, and else blocks from all over it, until `visit` gives false.
void forEachSurveyedPart(const Source& image, const std::function<bool(const Image&)>& visit);

// Of the finite values.
struct SurveyedRange {
  double low = 0, high = 0;
  bool hasFractions = false;

  // Whether the type holds these values. A float holds any fraction, but not every large integer.
  bool fits(PixelType type) const;
};

SurveyedRange valueRangeOf(const Source& image);

// One channel at the points of a lattice that reaches the borders of the first `axes` axes.
struct LatticeValues {
  std::vector<double> all;     // finite and sorted
  std::vector<double> border;  // those on its faces, which count equally whatever their size
};

std::vector<LatticeValues> latticeValuesOf(const Source& image, int axes);

}  // namespace warpix
