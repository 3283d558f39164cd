#include "Components/Pairs/Overview.h"

#include "Common/Image/Reduced.h"

namespace warpix {

Inputs overviewOf(const Inputs& inputs, std::span<const ParameterMap> stages, bool usesDirectionCosines,
                  Log& log) {
  constexpr const char* key = "OverviewVoxelSize";
  const std::optional<double> size = stages.front().find<double>(key);
  for (const ParameterMap& keys : stages) {
    if (keys.find<double>(key) != size)
      (keys.has(key) ? keys : stages.front())
          .reject(key, "must be the same in all stages. Remove it, or add it to the others.");
  }
  if (!size) return inputs;
  const Geometry& full = inputs.fixed.images.at(0).info().geometry;
  if (!(*size > 0) || full.dimension > 3)
    stages.front().reject(key, "must be above 0, and needs 2-D or 3-D images.");
  Inputs overview = withSources(inputs, usesDirectionCosines,
                                [&](const Source& whole, Side /*side*/) { return reducedTo(whole, *size); });
  log.info(fmt::format("The fixed image has {} voxels, and is first registered at {}.", full.sizeText(),
                       overview.fixed.images[0].info().geometry.sizeText()));
  return overview;
}

}  // namespace warpix
