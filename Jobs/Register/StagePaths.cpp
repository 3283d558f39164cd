#include "Jobs/Register/StagePaths.h"

#include <fmt/format.h>

#include "Common/IO/ImageFile.h"
#include "Components/Blocks/BlockPlan.h"
#include "Components/Metrics/Meshes/MeshSet.h"
#include "Components/Registrations/StageReview.h"
#include "Jobs/TransformFiles/StageFile.h"

namespace warpix {

namespace fs = std::filesystem;

fs::path StagePaths::result(std::string_view tag) const {
  return folder / plan.result.fileName(fmt::format(".{}{}", number, tag));
}

fs::path StagePaths::transform(std::string_view tag) const {
  fs::path path = stageFileIn(folder, number, tag);
  return writesToml(plan.keys) ? path.replace_extension(".toml") : path;
}

fs::path StagePaths::itkTransform(std::string_view tag) const {
  return transform(tag).replace_extension(plan.itkTransformEnding);
}

fs::path StagePaths::pyramid(Side side, int position, int level) const {
  return folder / plan.result.named(fmt::format("{}ImagePyramid{}", nameOf(side), position),
                                    fmt::format(".{}.R{}", number, level));
}

fs::path StagePaths::mesh(int metric, size_t position, std::string_view tag) const {
  return folder / fmt::format("resultmesh{:c}{}.{}{}.vtk", 'A' + position, metric, number, tag);
}

fs::path StagePaths::surface(int level) const {
  return folder / plan.result.named("OptimizationSurface", fmt::format(".{}.R{}", number, level));
}

fs::path StagePaths::iterationInfo(int level) const {
  return folder / fmt::format("IterationInfo.{}.R{}.txt", number, level);
}

std::vector<fs::path> StagePaths::planned() const {
  std::vector<fs::path> paths;
  if (plan.writesTransform) addTransformPaths("", paths);
  if (plan.writesTransform && !plan.itkTransformEnding.empty()) {
    paths.push_back(itkTransform(""));
    if (plan.writesItkComposite) paths.push_back(itkTransform("-Composite"));
  }
  if (plan.writesResult) paths.push_back(result(""));
  for (int level = 0; level < std::ssize(plan.levels); ++level) addPathsOfLevel(level, paths);
  return paths;
}

void StagePaths::addTransformPaths(std::string_view tag, std::vector<fs::path>& paths) const {
  paths.push_back(transform(tag));
  if (plan.model->isField() || goesOnInBlocks(plan.keys)) paths.push_back(fieldFileOf(paths.back()));
}

void StagePaths::addPathsOfLevel(int level, std::vector<fs::path>& paths) const {
  const LevelPlan& own = plan.levels[level];
  const std::string tag = fmt::format(".R{}", level);
  if (plan.writesIterationInfo) paths.push_back(iterationInfo(level));
  if (plan.writesTransformEachLevel) addTransformPaths(tag, paths);
  if (own.optimizer.surface) paths.push_back(surface(level));
  if (own.writesResult) paths.push_back(result(tag));
  for (const Side side : {Side::Fixed, Side::Moving}) {
    const auto count = std::ssize(plan.pyramidsOf(side));
    for (int i = 0; own.writesPyramids && i < count; ++i) paths.push_back(pyramid(side, i, level));
  }
  bool writesMeshEachIteration = false;
  for (const TermPlan& term : own.terms) {
    const MeshKeys* keys = term.metric.meshes.get();
    if (keys == nullptr) continue;
    writesMeshEachIteration = writesMeshEachIteration || keys->writesEachIteration;
    const size_t count = keys->model ? 1 : keys->meshFiles.size();
    for (size_t i = 0; keys->writesEachLevel && i < count; ++i) paths.push_back(mesh(keys->number, i, tag));
  }
  if (!plan.writesTransformEachIteration && !own.writesResultEachIteration && !writesMeshEachIteration)
    return;
  const std::string mark = fmt::format(".{}{}.It", number, tag);
  std::error_code unreadable;
  for (const fs::path& path : fs::directory_iterator(folder, unreadable)) {
    const std::string name = path.filename();
    const bool isDue = name.starts_with("TransformParameters.") || name.starts_with("field.")
                           ? plan.writesTransformEachIteration
                       : name.starts_with("resultmesh") ? writesMeshEachIteration
                                                        : own.writesResultEachIteration;
    if (isDue && name.find(mark) != std::string::npos) paths.push_back(path);
  }
}

bool StagePaths::writesImages() const {
  return plan.writesResult || std::ranges::any_of(plan.levels, [](const LevelPlan& level) {
           return level.writesResult || level.writesResultEachIteration || level.writesPyramids;
         });
}

void StagePaths::checkFormat(const Geometry& fixed, std::optional<PixelType> usual) const {
  for (int level = 0; level < std::ssize(plan.levels); ++level) {
    if (const std::optional<Geometry>& grid = plan.levels[level].optimizer.surface)
      checkWritable({*grid, PixelType::Float32}, surface(level));
  }
  if (!writesImages()) return;
  // Every format has bytes, and typeForFormat() finds the type later.
  const PixelType type =
      plan.result.leavesType() ? usual.value_or(PixelType::UInt8) : plan.result.settings().pixelType;
  checkWritable({fixed, type}, folder / plan.result.fileName(""));
}

}  // namespace warpix
