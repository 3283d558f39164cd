#include "Jobs/Register/StageFiles.h"

#include "Common/Base/Phases.h"
#include "Common/IO/ItkTransformFile.h"
#include "Common/IO/OutputFile.h"
#include "Common/Parameters/ParameterFile.h"
#include "Components/Registrations/InternalType.h"
#include "Jobs/TransformFiles/ChainChecksum.h"
#include "Jobs/TransformFiles/ItkExport.h"
#include "Jobs/TransformFiles/StageFile.h"

namespace warpix {

std::filesystem::path StageFiles::transformPath(std::string_view tag) const {
  return stageFileIn(folder, number, tag);
}

std::filesystem::path StageFiles::itkTransformPath(std::string_view tag) const {
  return transformPath(tag).replace_extension(plan.itkTransformEnding);
}

std::filesystem::path StageFiles::pyramidPath(Side side, int position, int level) const {
  return folder / plan.result.named(fmt::format("{}ImagePyramid{}", nameOf(side), position),
                                    fmt::format(".{}.R{}", number, level));
}

std::filesystem::path StageFiles::iterationInfoPath(int level) const {
  return folder / fmt::format("IterationInfo.{}.R{}.txt", number, level);
}

std::vector<std::filesystem::path> StageFiles::plannedPaths() const {
  std::vector<std::filesystem::path> paths;
  if (plan.writesTransform) addTransformPaths("", paths);
  if (plan.writesTransform && !plan.itkTransformEnding.empty()) {
    paths.push_back(itkTransformPath(""));
    if (plan.writesItkComposite) paths.push_back(itkTransformPath("-Composite"));
  }
  if (plan.writesResult) paths.push_back(resultPath(""));
  for (int level = 0; level < std::ssize(plan.levels); ++level) addPathsOfLevel(level, paths);
  return paths;
}

void StageFiles::addTransformPaths(std::string_view tag, std::vector<std::filesystem::path>& paths) const {
  paths.push_back(transformPath(tag));
  if (plan.model->isField()) paths.push_back(fieldFileOf(paths.back()));
}

void StageFiles::addPathsOfLevel(int level, std::vector<std::filesystem::path>& paths) const {
  const LevelPlan& own = plan.levels[level];
  const std::string tag = fmt::format(".R{}", level);
  if (plan.writesIterationInfo) paths.push_back(iterationInfoPath(level));
  if (plan.writesTransformEachLevel) addTransformPaths(tag, paths);
  if (own.writesResult) paths.push_back(resultPath(tag));
  for (const Side side : {Side::Fixed, Side::Moving}) {
    const auto count = std::ssize(side == Side::Fixed ? plan.fixedPyramids : plan.movingPyramids);
    for (int i = 0; own.writesPyramids && i < count; ++i) paths.push_back(pyramidPath(side, i, level));
  }
  if (!plan.writesTransformEachIteration && !own.writesResultEachIteration) return;
  const std::string mark = fmt::format(".{}{}.It", number, tag);
  std::error_code unreadable;
  for (const std::filesystem::path& path : std::filesystem::directory_iterator(folder, unreadable)) {
    const std::string name = path.filename();
    const bool isDue = name.starts_with("TransformParameters.") || name.starts_with("field.")
                           ? plan.writesTransformEachIteration
                           : own.writesResultEachIteration;
    if (isDue && name.find(mark) != std::string::npos) paths.push_back(path);
  }
}

void StageFiles::writeTransform(const TransformBase& transform, std::string_view tag) const {
  const InPhase phase(Phase::Writing);
  const TransformFileHeader header{headerGrid,
                                   initialFileName,
                                   plan.combination,
                                   usesDirectionCosines,
                                   plan.fixedInternalType,
                                   plan.movingInternalType,
                                   folder};
  writeTextFile(transformPath(tag), formatParameters(storeTransform(transform, header, transformPath(tag))) +
                                        plan.result.transformFileBlocks() + checksumLine(inputs.initial));
}

void StageFiles::writeItkTransforms(const std::shared_ptr<const TransformBase>& transform) const {
  if (plan.itkTransformEnding.empty()) return;
  const InPhase phase(Phase::Writing);
  writeItkTransformFile(itkTransformsOf({{{transform}}}, headerGrid.dimension), itkTransformPath(""));
  if (!plan.writesItkComposite) return;
  const TransformChain chain = inputs.initial.then(transform, plan.combination);
  if (const std::optional<std::string> obstacle = obstacleToItk(chain)) {
    log.warning(fmt::format(R"({} is not written: {}. "transformix -def all" writes the chain as a field.)",
                            itkTransformPath("-Composite").filename().string(), *obstacle));
  } else {
    writeItkTransformFile(itkCompositeOf(chain, headerGrid.dimension), itkTransformPath("-Composite"));
  }
}

template <class Make>
auto StageFiles::makeResult(std::shared_ptr<const TransformBase> transform, std::string_view tag,
                            Make make) const {
  const TransformChain chain = inputs.initial.then(std::move(transform), plan.combination);
  const ImageSource source = inInternalType(*moving, plan.keys, plan.result.settings().interpolator.order);
  return make({chain, inputs.fixed.geometry(), plan.result.settings(), &source},
              plan.result.outputTo(resultPath(tag), headerGrid), devices, log);
}

std::filesystem::path StageFiles::resultPath(std::string_view tag) const {
  return folder / plan.result.fileName(fmt::format(".{}{}", number, tag));
}

std::filesystem::path StageFiles::writeResult(std::shared_ptr<const TransformBase> transform,
                                              std::string_view tag) const {
  makeResult(std::move(transform), tag, writeWarp);
  return resultPath(tag);
}

Image StageFiles::computeResult(std::shared_ptr<const TransformBase> transform) const {
  return makeResult(std::move(transform), "", computeWarp);
}

void StageFiles::writePyramidImage(const Image& image, Side side, int position, int level) const {
  const InPhase phase(Phase::Writing);
  plan.result.store(image, pyramidPath(side, position, level));
}

void StageFiles::writeIterationInfo(std::string_view table, int level) const {
  writeTextFile(iterationInfoPath(level), table);
}

}  // namespace warpix
