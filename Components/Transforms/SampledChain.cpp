#include "Components/Transforms/SampledChain.h"

#include <cmath>

#include <ranges>

#include "Common/Base/Parallel.h"
#include "Common/Image/Bounds.h"
#include "Common/Image/Regions.h"
#include "Components/Transforms/ChainParts.h"
#include "Components/Transforms/FrameChain.h"
#include "Components/Transforms/GridTransforms.h"
#include "Components/Transforms/LinearTransforms.h"
#include "Components/Transforms/SlidingTransform.h"
#include "Components/Transforms/SplineKernelTransform.h"
#include "Components/Transforms/WeightedCombination.h"

namespace warpix {
namespace {

// The first fixed image's voxels, or every few of them, as far as any fixed image reaches.
Geometry gridOverFixedImages(const std::vector<Geometry>& fixedGrids) {
  constexpr double mostNodes = 1 << 22;
  Geometry grid = fixedGrids.front();
  const auto boundsOf = [](const Geometry& image) {
    return Bounds{Vector::Zero(), toVector(image.size).array() - 1};
  };
  Bounds bounds = boundsOf(grid);
  for (const Geometry& image : fixedGrids | std::views::drop(1)) {
    const Bounds own = boundsOf(image).mapped(worldToIndex(grid).after(indexToWorld(image)));
    bounds.include(own.low);
    bounds.include(own.high);
  }
  const Vector first = bounds.low.array().floor(), span = bounds.high - first,
               origin = indexToWorld(grid)(first);
  const double step = std::ceil(std::pow((span.array() + 1).prod() / mostNodes, 1.0 / grid.dimension));
  for (int axis = 0; axis < grid.dimension; ++axis) {
    grid.origin[axis] = origin[axis];
    grid.spacing[axis] *= step;
    grid.size[axis] = static_cast<int64_t>(std::ceil(span[axis] / step)) + 1;
  }
  return grid;
}

}  // namespace

TransformChain sampledOn(const Geometry& grid, int order, const std::function<Vector(const Index&)>& map) {
  const AffineMap toWorld = indexToWorld(grid);
  const Image field({grid, PixelType::Float64, grid.dimension});
  const std::span<double> values = field.values<double>();
  parallelFor(grid.voxelCount(), 256, [&](int64_t begin, int64_t end) {
    for (int64_t number = begin; number < end; ++number) {
      const Index voxel = voxelOf(grid.whole(), number);
      const Vector shift = map(voxel) - toWorld(toVector(voxel));
      std::copy_n(shift.data(), grid.dimension, &values[number * grid.dimension]);
    }
  });
  // What the shifts have in common may be too large for float.
  Vector common = Vector::Zero();
  std::copy_n(&values[grid.voxelCount() / 2 * grid.dimension], grid.dimension, common.data());
  for (size_t at = 0; at < values.size(); ++at) values[at] -= common[static_cast<int>(at % grid.dimension)];
  return {{{std::make_shared<DeformationFieldTransform>("", field, order)},
           {std::make_shared<TranslationTransform>(grid.dimension, common)}}};
}

TransformChain initialForBackends(const TransformChain& given, const std::vector<Geometry>& fixedGrids) {
  // The terms on a series take these frame by frame.
  if (fixedGrids.front().dimension > 3 || hasSeriesTransform(given)) return {};
  const TransformChain chain = unfolded(given);
  const Geometry grid = gridOverFixedImages(fixedGrids);
  const AffineMap toWorld = indexToWorld(grid);
  const auto sampledThrough = [&](size_t length) {
    const TransformChain head = chain.first(length);
    TransformChain sampled =
        sampledOn(grid, 1, [&](const Index& voxel) { return head.map(toWorld(toVector(voxel))); });
    sampled.links.insert(sampled.links.end(), chain.links.begin() + std::ssize(head.links),
                         chain.links.end());
    return sampled;
  };
  const size_t onHost = std::max(
      {lengthThroughLastKernel(chain), lengthThroughLastCombination(chain), lengthThroughLastSliding(chain)});
  const int64_t mostNodes = 2 * fixedGrids.front().voxelCount() + 4096;
  std::optional<TransformChain> cropped =
      croppedTo(onHost > 0 ? sampledThrough(onHost) : chain, domainOf(grid), mostNodes);
  return cropped ? std::move(*cropped) : sampledThrough(chain.links.size());
}

}  // namespace warpix
