#include "Common/Image/Reduced.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "Common/Base/Parallel.h"
#include "Common/Image/BoxMeans.h"
#include "Common/Image/Gaps.h"
#include "Common/Image/GridTags.h"
#include "Common/Image/PixelConversion.h"
#include "Common/Image/Regions.h"

namespace warpix {
namespace {

Image meansOfKnown(const Image& channel, const Index& box) {
  const Region whole = channel.geometry().whole();
  Image means = boxMeans(channel, whole, box);
  if (isInteger(channel.pixelType()) || !hasGaps(means)) return means;
  const Image given = convertPixels(channel, PixelType::Float32), values(given.info()), known(given.info());
  std::ranges::transform(given.values<float>(), known.values<float>().begin(),
                         [](float value) { return std::isfinite(value) ? 1.0F : 0.0F; });
  std::ranges::transform(given.values<float>(), values.values<float>().begin(),
                         [](float value) { return std::isfinite(value) ? value : 0.0F; });
  const Image sums = boxMeans(values, whole, box), shares = boxMeans(known, whole, box);
  std::ranges::transform(sums.values<float>(), shares.values<float>(), means.values<float>().begin(),
                         std::divides());
  return means;
}

class MeansSource final : public ImageSource {
 public:
  MeansSource(Source fine, const Index& box) : fine_(std::move(fine)), box_(box), info_(fine_.info()) {
    info_.geometry = gridOfBoxes(info_.geometry, box);
    info_.pixelType = PixelType::Float32;
  }

  const ImageInfo& info(int /*level*/) const override { return info_; }

  Image read(const Region& region, int /*level*/) const override {
    Image all({info_.geometry.cropped(region), info_.pixelType, info_.channels, info_.isColour});
    fine_.read({});  // a file that has to be loaded or unpacked is so once, and not by each thread
    const Index shape = pieceShapeIn(region);
    Region pieces;
    for (int axis = 0; axis < 3; ++axis) pieces.size[axis] = ceilDiv(region.size[axis], shape[axis]);
    parallelFor(pieces.voxelCount(), 1, [&](int64_t begin, int64_t end) {
      for (int64_t number = begin; number < end; ++number) {
        Region piece{voxelOf(pieces, number)};
        for (int axis = 0; axis < 3; ++axis) {
          piece.start[axis] *= shape[axis];
          piece.size[axis] = std::min(shape[axis], region.size[axis] - piece.start[axis]);
        }
        paste(meansIn(shifted(piece, region.start)), piece.start, all);
      }
    });
    return all;
  }

 private:
  // Wide enough for a file's rows to be read quickly, and high enough to use up its tiles.
  Index pieceShapeIn(const Region& region) const {
    constexpr int64_t pieceBytes = 2 << 20, longestRow = 2048;
    const auto boxBytes =
        product(box_) * info_.channels * static_cast<int64_t>(bytesOf(fine_.info().pixelType));
    Index shape{1, 1, 1, 1, 1};
    int64_t boxes = ceilDiv(pieceBytes, boxBytes);
    for (int axis = 0; axis < 3; ++axis) {
      shape[axis] = std::min({boxes, region.size[axis], ceilDiv(longestRow, box_[axis])});
      boxes = std::max<int64_t>(boxes / shape[axis], 1);
    }
    const Index& chunk = tagsOf(fine_.info().geometry).chunk;
    for (int axis = 0; axis < 3 && product(chunk) > 1; ++axis) shape[axis] = ceilDiv(chunk[axis], box_[axis]);
    return shape;
  }

  Image meansIn(Region piece) const {
    for (int axis = 0; axis < 3; ++axis) {
      piece.start[axis] *= box_[axis];
      piece.size[axis] *= box_[axis];
    }
    const Image fine = fine_.readWithGaps(piece);
    if (info_.channels == 1) return meansOfKnown(fine, box_);
    Image all({gridOfBoxes(fine.geometry(), box_), info_.pixelType, info_.channels, info_.isColour});
    for (int channel = 0; channel < info_.channels; ++channel) {
      const Image own = meansOfKnown(channelOf(fine, channel), box_);
      float* to = all.values<float>().data() + channel;
      for (const float value : own.values<float>()) *std::exchange(to, to + info_.channels) = value;
    }
    return all;
  }

  Source fine_;
  Index box_;
  ImageInfo info_;
};

// A level's size is rounded, so its voxels are a little off the ideal.
Source levelFor(const Source& image, double voxelSize) {
  const Geometry& full = image.info().geometry;
  Source best = image;
  for (int level = 1; level < image.levelCount(); ++level) {
    const Source own = image.atLevel(level);
    const Geometry& grid = own.info().geometry;
    bool serves = grid.voxelCount() < best.info().geometry.voxelCount();
    for (int axis = 0; axis < full.dimension; ++axis) {
      const double wanted = full.spacing[axis] * static_cast<double>(factorFor(full, axis, voxelSize));
      serves = serves && grid.spacing[axis] <= 1.05 * wanted;
    }
    if (serves) best = own;
  }
  return best;
}

}  // namespace

int64_t factorFor(const Geometry& grid, int axis, double voxelSize) {
  constexpr int64_t fewestVoxels = 4;
  const auto largest = static_cast<double>(std::max<int64_t>(grid.size[axis] / fewestVoxels, 1));
  return std::llround(std::clamp(voxelSize / grid.spacing[axis], 1.0, largest));
}

Source reducedTo(const Source& image, double voxelSize) {
  Source level = levelFor(image, voxelSize);
  const Geometry& grid = level.info().geometry;
  Index box{1, 1, 1, 1, 1};
  for (int axis = 0; axis < std::min(grid.dimension, 3); ++axis) box[axis] = factorFor(grid, axis, voxelSize);
  if (product(box) == 1) return level;
  return {std::make_shared<MeansSource>(level, box), image.name(), image.warnings()};
}

}  // namespace warpix
