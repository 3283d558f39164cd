#include "Components/Blocks/BlockPlan.h"

#include "Common/Image/Directions.h"
#include "Common/Image/Reduced.h"

namespace warpix {

std::vector<BlockLevel> planBlocks(std::span<const StagePlan> stages, const Source& fixed,
                                   bool usesDirectionCosines) {
  for (const StagePlan& earlier : stages.first(stages.size() - 1)) {
    if (goesOnInBlocks(earlier.keys))
      earlier.keys.reject("BlockVoxelSizes", "is for the last stage alone. Remove it.");
  }
  const StagePlan& stage = stages.back();
  if (!goesOnInBlocks(stage.keys)) return {};
  const Geometry full = asPlaced(fixed.info().geometry, usesDirectionCosines);
  if (stage.model->order() <= 0 || stage.model->slidingLabelsFile() || stage.isSeries || full.dimension > 3 ||
      stage.combination != Combination::Compose) {
    stage.keys.reject("BlockVoxelSizes",
                      "needs a BSplineTransform or DiffeomorphicTransform that is composed, on 2-D or 3-D "
                      "images. Remove it.");
  }
  constexpr int64_t fewestVoxels = 1 << 14;
  ComponentKeys keys{stage.keys, full, full, ""};
  keys.within("BlockUpdateSmoothingInCells", 0.0, 100.0);
  std::vector<BlockLevel> levels;
  for (; keys.level < static_cast<int>(stage.keys.count("BlockVoxelSizes")); ++keys.level) {
    const double size = keys.withinOr("BlockVoxelSizes", 0.0, 1e-18, 1e18);
    const Geometry voxels = reducedTo(fixed.withGeometry(full), size).info().geometry;
    const auto most = keys.within<int64_t>("MaximumVoxelsPerBlock", fewestVoxels, 1 << 30);
    levels.push_back({size,
                      keys.within("BlockIterations", 1),
                      voxels,
                      {voxels, keys.withinOr("BlockGridSpacing", 8 * size, 1e-18, 1e18), most},
                      most});
  }
  return levels;
}

}  // namespace warpix
