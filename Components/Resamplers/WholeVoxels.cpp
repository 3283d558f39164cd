#include "Components/Resamplers/WholeVoxels.h"

#include <algorithm>

#include "Common/Image/Regions.h"

namespace warpix {
namespace {

// In voxels. It allows for rounded numbers in files, and is less than float resolves in a tile.
constexpr double tolerance = 1e-6;

bool movesNothing(const TransformChain::Link& link) {
  const DisplacementGrid* grid = link.transform->grid();
  return grid != nullptr && std::ranges::all_of(grid->values, [](double value) { return value == 0; });
}

}  // namespace

bool landsOnVoxels(const Warp& warp) {
  TransformChain chain = warp.chain;
  std::erase_if(chain.links, movesNothing);
  const std::optional<AffineMap> linear = chain.affine();
  if (!linear) return false;
  const int dimension = warp.grid.dimension;
  const AffineMap toSource = worldToIndex(leadingAxesOf(warp.source->info().geometry, dimension))
                                 .after(warp.settings.inverts ? linear->inverse() : *linear)
                                 .after(indexToWorld(warp.grid));
  const auto fractionsOf = [](const auto& values) {
    return (values.array() - values.array().round()).abs().matrix().eval();
  };
  const Vector farthest = fractionsOf(toSource.offset) +
                          fractionsOf(toSource.linear) * (toVector(warp.grid.size) - Vector::Ones());
  return (farthest.head(dimension).array() <= tolerance).all();
}

}  // namespace warpix
