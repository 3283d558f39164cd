#include "Components/Pairs/Workload.h"

#include "Common/Compute/JobSize.h"
#include "Components/Registrations/StageWork.h"

namespace warpix {

Workload workloadOf(std::span<const StagePlan> plans, const Geometry& fixed, const Geometry& moving,
                    const Geometry& result, std::span<const BlockLevel> blocks) {
  Workload workload;
  for (const StagePlan& plan : plans) {
    workload.stages += StageWork(plan, fixed, moving).total;
    if (plan.writesResult) workload.results += coreSecondsToResample(result.voxelCount());
  }
  for (const BlockLevel& level : blocks)
    workload.blocks += coreSecondsToFitField(fixed.dimension, level.work());
  return workload;
}

double coreSecondsToRead(const Inputs& seen, const Inputs& full) {
  double nanoseconds = 0;
  for (const auto& [own, whole] : {std::pair{&seen.fixed, &full.fixed}, {&seen.moving, &full.moving}}) {
    for (size_t number = 0; number < whole->images.size(); ++number) {
      const Source& image = whole->images[number];
      const Source& read = image.levelCount() > 1 ? own->images.at(number) : image;
      nanoseconds += (image.isInMemory() ? 1.5 : 8) * static_cast<double>(read.info().valueCount());
    }
  }
  return 1e-9 * nanoseconds;
}

}  // namespace warpix
