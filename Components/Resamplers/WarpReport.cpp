#include "Components/Resamplers/WarpReport.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <span>
#include <utility>

#include "Common/Image/PixelConversion.h"

namespace warpix {

Image WarpReport::convert(const Image& image, PixelType type) {
  int64_t clipped = 0;
  Image converted = convertPixels(image, type, &clipped);
  addClipped(clipped);
  return converted;
}

void WarpReport::add(Trouble trouble, const Index& voxel) {
  const std::scoped_lock lock(mutex_);
  Voxels& voxels = troubles_[trouble];
  if (voxels.count++ == 0) voxels.low = voxels.high = voxel;
  for (int axis = 0; axis < maxAxes; ++axis) {
    voxels.low[axis] = std::min(voxels.low[axis], voxel[axis]);
    voxels.high[axis] = std::max(voxels.high[axis], voxel[axis]);
  }
}

void WarpReport::takeFrom(WarpReport& frame, int timeAxis, int64_t number) {
  addClipped(frame.clipped_.exchange(0));
  for (const Trouble trouble : {Unsolved, Folded}) {
    Voxels own = std::exchange(frame.troubles_[trouble], {});
    if (own.count == 0) continue;
    own.low[timeAxis] = own.high[timeAxis] = number;
    add(trouble, own.low);
    add(trouble, own.high);
    const std::scoped_lock lock(mutex_);
    troubles_[trouble].count += own.count - 2;
  }
}

std::vector<std::string> WarpReport::inverseWarnings(const std::string& name, int dimension) const {
  const auto which = [&](Trouble trouble) {
    const Voxels& voxels = troubles_[trouble];
    return fmt::format("{} voxels of {}, between the indices ({}) and ({}),", voxels.count, name,
                       fmt::join(std::span(voxels.low).first(dimension), ", "),
                       fmt::join(std::span(voxels.high).first(dimension), ", "));
  };
  std::vector<std::string> lines;
  if (count(Unsolved) > 0) {
    lines.push_back(
        which(Unsolved) +
        " have no inverse: the transform maps no point there. An image has the default value at them.");
  }
  if (count(Folded) > 0) {
    lines.push_back(which(Folded) +
                    " lie where the transform folds, so one of several inverses was used. A bending penalty "
                    "or a coarser grid avoids folds.");
  }
  return lines;
}

}  // namespace warpix
