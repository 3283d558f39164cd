#include "Components/Resamplers/HostPlacement.h"

#include <algorithm>

#include "Common/Base/Parallel.h"
#include "Common/Compute/Frames.h"
#include "Common/Image/Regions.h"
#include "Components/Inverses/NestedTransform.h"
#include "Components/Resamplers/ResampleMath.h"
#include "Components/Transforms/SampledChain.h"
#include "Components/Transforms/SlidingTransform.h"
#include "Components/Transforms/SplineKernelTransform.h"
#include "Components/Transforms/WeightedCombination.h"

namespace warpix {

bool isPlacedByHost(const Warp& warp) {
  return lengthThroughLastKernel(warp.chain) > 0 || lengthThroughLastNested(warp.chain) > 0 ||
         lengthThroughLastCombination(warp.chain) > 0 || lengthThroughLastSliding(warp.chain) > 0;
}

TransformChain placementOf(const Warp& warp, const InverseChain* inverse, const Region& block,
                           WarpReport& report) {
  const Geometry grid = warp.grid.cropped(block);
  const AffineMap toWorld = indexToWorld(grid);
  const bool hasSource = warp.source != nullptr;
  const Geometry source = hasSource ? leadingAxesOf(warp.source->info().geometry, grid.dimension) : grid;
  const AffineMap toSource = worldToIndex(source);
  const math::Box buffer = bufferBoxOf(source.whole());
  const Vector outside = indexToWorld(source)(-Vector::UnitX());
  return sampledOn(grid, 0, [&](Index voxel) {
    using Status = InverseChain::Status;
    const Vector start = toWorld(toVector(voxel));
    const auto [point, status] = inverse != nullptr ? inverse->map(start) : solveThrough(warp.chain, start);
    if (status != Status::Solved &&
        (!hasSource || math::isInside(&buffer, grid.dimension, toFloat4(toSource(point))))) {
      std::ranges::transform(voxel, block.start, voxel.begin(), std::plus());
      report.add(status == Status::Folded ? WarpReport::Folded : WarpReport::Unsolved, voxel);
    }
    return status == Status::Unsolved && hasSource ? outside : point;
  });
}

void writeJacobiansOnHost(const Warp& warp, const Region& region, const Image& result) {
  const AffineMap toWorld = indexToWorld(warp.grid.cropped(region));
  const math::int4 size = toInt4(region.size);
  parallelFor(region.voxelCount(), 256, [&](int64_t begin, int64_t end) {
    for (int64_t voxel = begin; voxel < end; ++voxel) {
      const Vector point = toWorld(toVector(math::toFloat4(math::voxelAt(size, voxel))));
      const math::Matrix3 jacobian = toMatrix3(warp.chain.spatialJacobian(point));
      math::writeJacobian(result.values<float>().data(), voxel, result.info().channels, warp.grid.dimension,
                          &jacobian);
    }
  });
}

}  // namespace warpix
