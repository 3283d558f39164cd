#include "Jobs/Report/SeriesView.h"

#include "Common/Base/Error.h"
#include "Components/Transforms/FrameChain.h"
#include "Jobs/Series/SeriesFiles.h"

namespace warpix {

void showSeries(const std::vector<FileOr<Source>>& series, const ReadOptions& reading, MotionTable motion,
                ReportInputs& inputs) {
  const FrameStack stack = stackOf(series, reading);
  StoredTransform& transform = inputs.transform;
  const Geometry grid = transform.asFitted(stack.whole.info().geometry, Side::Moving);
  if (grid.size != transform.movingGrid.value_or(grid).size) {
    throw Error("{} has {} voxels, but the series that was aligned had {}. Give that with --moving.",
                stack.whole.name(), grid.sizeText(), transform.movingGrid.value().sizeText());
  }
  transform.chain = ontoStack(transform.chain, stack, grid, transform.usesDirections());
  inputs.fixed = inputs.moving = {{stack.whole.withGeometry(grid)}};
  inputs.reading = {.channel = reading.channel};
  inputs.motion = std::move(motion);
  if (const auto* path = std::get_if<std::filesystem::path>(&series.front()))
    inputs.seriesFile = series.size() == 1 ? *path : path->parent_path();
}

}  // namespace warpix
