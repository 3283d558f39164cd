#include "Components/Quality/Thumbnails.h"

#include "Common/Base/Parallel.h"
#include "Common/Image/BoxMeans.h"
#include "Components/Filters/Conversion.h"
#include "Components/Filters/Convolution.h"
#include "Components/Quality/ComparedPair.h"
#include "Components/Quality/ProbedChain.h"

namespace warpix {
namespace {

// The boxes of voxels that are nearest to these lengths.
Index boxOf(const Geometry& grid, const Vector& lengths) {
  Index box{1, 1, 1, 1, 1};
  for (int axis = 0; axis < grid.dimension; ++axis)
    box[axis] = std::max<int64_t>(std::llround(lengths[axis] / grid.spacing[axis]), 1);
  return box;
}

// The extent, along each axis of `grid`, of a box of this other grid's that `map` takes there.
Vector extentsOf(const Geometry& other, const Vector& lengths, const Matrix& map, const Geometry& grid) {
  Vector sides = lengths;
  sides.tail(spaceAxes - grid.dimension).setZero();
  return (inverseOf(directionOf(grid)) * map * directionOf(other) * sides.asDiagonal()).rowwise().norm();
}

// As near to cubes as may be, and few enough to be quick. Across the moving image's thick slices there is
// little to see.
Index fixedBoxOf(const Geometry& fixed, const Region& region, const Geometry& moving, const Matrix& linear) {
  const Vector ofMoving = extentsOf(moving, Vector(moving.spacing.data()), inverseOf(linear), fixed);
  const double most = fixed.dimension == 2 ? 80e3 : 130e3;
  for (double side = std::max(finestSpacingOf(fixed),
                              *std::min_element(ofMoving.data(), ofMoving.data() + fixed.dimension));
       ; side *= 1.05) {
    const Index box = boxOf(fixed, (ofMoving / 2).cwiseMax(side));
    if ((toVector(region.size).array() / toVector(box).array()).floor().max(1).prod() <= most) return box;
  }
}

std::vector<uint8_t> cellsInMasks(const StageInputs& inputs, const TransformChain& chain,
                                  const Geometry& grid) {
  if (!inputs.fixedMask && !inputs.movingMask) return {};
  std::vector<uint8_t> isInside(grid.voxelCount(), 1);
  const auto keepWithin = [&](const Mask& mask, const TransformChain& toMask) {
    const Image shares = sampled(mask.image(), toMask, grid);
    std::ranges::transform(isInside, shares.values<float>(), isInside.begin(),
                           [](uint8_t was, float share) { return share > 0.5F ? was : uint8_t{}; });
  };
  if (inputs.fixedMask) keepWithin(*inputs.fixedMask, {});
  if (inputs.movingMask) keepWithin(*inputs.movingMask, chain);
  return isInside;
}

}  // namespace

Image slightlyBlurred(const Image& floats) {
  Volume volume = toFloatVolume(nativeBackend(), shareImage(nativeBackend(), floats));
  SeparableTaps taps;
  std::fill_n(taps.begin(), floats.geometry().dimension, Taps{0.5F, 0.25F});
  convolve(nativeBackend(), volume, taps, Border::Repeat);
  return downloadImage(nativeBackend(), volume);
}

Thumbnails Thumbnails::blurred() const {
  return {
      slightlyBlurred(fixed), slightlyBlurred(warped), slightlyBlurred(roughlyWarped), isInMasks, {}, strain};
}

Thumbnails Thumbnails::halved() const {
  const Geometry& grid = fixed.geometry();
  const auto halve = [&](const Image& image) { return boxMeans(image, grid.whole(), {2, 2, 2}); };
  const Thumbnails smooth = blurred();
  Thumbnails half{halve(smooth.fixed), halve(smooth.warped), halve(smooth.roughlyWarped), {}, {}, strain};
  if (isInMasks.empty()) return half;
  const Image marks({grid, PixelType::UInt8});
  std::ranges::copy(isInMasks, marks.values<uint8_t>().begin());
  const Image shares = halve(marks);
  for (const float share : shares.values<float>()) half.isInMasks.push_back(share >= 0.5F ? 1 : 0);
  return half;
}

std::optional<Thumbnails> thumbnailsOf(const StageInputs& inputs, const TransformChain& chain) {
  const ProbedChain probed(inputs, chain);
  if (!probed.overlaps()) return std::nullopt;
  const Geometry &fixedGrid = inputs.fixed.geometry(), &movingGrid = inputs.moving.geometry();
  const Matrix linear = probed.linearPart().linear;
  const Region region = probed.fixedRegion();
  const Image fixed = boxMeans(inputs.fixed, region, fixedBoxOf(fixedGrid, region, movingGrid, linear));
  const Geometry& grid = fixed.geometry();
  const Image moving =
      boxMeans(inputs.moving, probed.movingRegion(),
               boxOf(movingGrid, extentsOf(grid, Vector(grid.spacing.data()), linear, movingGrid)));
  std::array<Image, 2> warped;  // in full and roughly
  parallelParts(chain.affine() ? 1 : 2, [&](int part) {
    warped[part] = sampled(moving, part == 0 ? chain : probed.smoothed(), grid);
  });

  return Thumbnails{fixed,
                    warped[0],
                    warped[chain.affine() ? 0 : 1],
                    cellsInMasks(inputs, chain, grid),
                    [=, straight = probed.straightened()] { return sampled(moving, straight, grid); },
                    probed.strain()};
}

}  // namespace warpix
