#pragma once

// The poses of a series as parameters: for its transform files, and for its table.

#include "Components/Series/RegisterSeries.h"

namespace warpix {

// On `series`, the grid of the aligned frames with the axis that counts them. Its links are those that
// elastix's groupwise registration has: deformations, stretches, and turns or shifts.
TransformChain chainOf(const SeriesResult& result, const Geometry& series);

struct MotionColumn {
  std::string title;
  std::vector<double> values{};  // NaN where there is none
};

// The titles are those of fMRIPrep's confounds. `radius` turns angles into lengths.
std::vector<MotionColumn> motionOf(const SeriesResult& result, const Geometry& grid,
                                   std::optional<double> radius);

}  // namespace warpix
