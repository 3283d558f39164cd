#include "Jobs/Register/StageResults.h"

#include "Common/Compute/CappedMemory.h"
#include "Common/IO/ImageStream.h"
#include "Common/Image/Directions.h"
#include "Common/Image/Gaps.h"
#include "Common/Image/LabelMaps.h"
#include "Components/Registrations/InternalType.h"
#include "Components/Registrations/PixelDefaults.h"
#include "Jobs/Apply/WarpFiles.h"

namespace warpix {
namespace {

Geometry placed(const Geometry& grid, const RunningStage& stage) {
  return asPlaced(grid, stage.inputs.usesDirectionCosines);
}

}  // namespace

void StageResults::checkFormat(const StagePaths& paths) const {
  const PixelType usual = job_.usualPixelType.value_or(paths.plan.result.settings().pixelType);
  paths.checkFormat(headerGrid_, job_.actsAsElastix ? std::optional(usual) : std::nullopt);
  const ResultImage& result = paths.plan.result;
  if (!paths.plan.writesResult || ImageStream::supports(paths.result(""), result.compresses())) return;
  const ImageInfo& moving = givenMoving_.info();
  const PixelType type =
      result.leavesType() && !job_.actsAsElastix ? moving.pixelType : result.settings().pixelType;
  checkFitsMemory({headerGrid_, type, job_.actsAsElastix ? 1 : moving.channels}, paths.result(""),
                  cappedHostMemory());
}

void StageResults::settle(std::span<const StagePlan> plans, const RunningStage& first, Log& log) {
  // Results come from the source as any other command reads it, where that differs from the registration's
  // image.
  const Source scalar(first.givenMoving, givenMoving_.name());
  const bool passedScreening = first.inputs.moving.storage() == first.givenMoving.storage();
  const bool differs = givenMoving_.info().isColour ? !job_.actsAsElastix
                                                    : givenMoving_.info().channels > 1 ||
                                                          (!passedScreening && hasGaps(first.givenMoving));
  const Source given = givenMoving_.withGeometry(placed(givenMoving_.info().geometry, first));
  const bool isOverview = first.givenMoving.geometry().size != given.info().geometry.size;
  const Source& moving = moving_.emplace(isOverview ? given : differs ? given.loaded() : scalar);
  const bool holdsLabels = !job_.actsAsElastix && isLabelMap(moving);

  std::optional<PixelType> forElastix;
  for (const StagePlan& plan : plans) {
    ResultImage result = plan.result;
    const WarpSettings& settings = result.settings();
    for (const Settled& earlier : stages_) result.follow(earlier.settings);
    if (result.followsBackground()) {
      // As transformix sees it, which reads a colour image's luminance.
      const Source& grey = moving.info().channels > 1 ? scalar : moving;
      result.chooseBackground(paddingOf(grey, headerGrid_.dimension)[0]);
    }
    if (result.leavesType() && job_.actsAsElastix) {
      if (!forElastix)
        forElastix = usualTypeOrSafer(job_.usualPixelType.value_or(settings.pixelType), moving, log);
      result.chooseType(*forElastix);
    } else if (result.leavesType()) {
      result.chooseType(typeKeeping(moving.info(), result.followsBackground() ? 0 : settings.defaultValue));
    }
    const PixelType type = settings.pixelType;
    if (result.leavesType() && !job_.outputFolder.empty() && StagePaths{plan, 0, {}}.writesImages())
      result.chooseType(typeForFormat(type, moving, headerGrid_, result.fileName("")));
    const bool keepsLabels = holdsLabels && result.leavesInterpolator() &&
                             (result.leavesType() || type == moving.info().pixelType);
    stages_.push_back({result, type, keepsLabels});
  }
  if (stages_.back().keepsLabels)
    log.info(fmt::format("{} looks like a label map, so the result keeps its labels.", moving.name()));
}

bool StageResults::readsGivenImage(const WarpPlan& plan) const {
  const Source& moving = moving_.value();
  return moving == givenMoving_.withGeometry(moving.info().geometry) &&
         (plan.keepsLabels || plan.source == moving);
}

WarpPlan StageResults::planOf(const RunningStage& stage) const {
  const Settled& settled = stages_.at(stage.number);
  WarpPlan plan{{placed(headerGrid_, stage), headerGrid_}, settled.settings.settings(), "", moving_};
  plan.settings.pixelType = settled.type;
  plan.images = &stage.images;
  if (settled.settings.followsBackground() && moving_.value().info().channels > 1) padWithBackground(plan);
  if (settled.keepsLabels) {
    keepLabels(plan);
  } else {
    plan.source = inInternalType(moving_.value(), stage.plan.keys, plan.settings.interpolator.order);
  }
  return plan;
}

}  // namespace warpix
