#include "Components/Registrations/StageFiles.h"

#include "Common/IO/ItkTransformFile.h"
#include "Common/OutputFile.h"
#include "Common/ParameterFile.h"
#include "Common/Phases.h"
#include "Components/Transforms/ItkExport.h"
#include "Components/Transforms/TransformFile.h"

namespace warpix {

std::filesystem::path StageFiles::transformPath(std::string_view tag) const {
  return folder / fmt::format("TransformParameters.{}{}.txt", number, tag);
}

void StageFiles::writeTransform(const Transform& transform, std::string_view tag) const {
  const InPhase phase(Phase::Writing);
  const TransformFileHeader header{headerGrid,
                                   initialFileName,
                                   plan.combination,
                                   usesDirectionCosines,
                                   plan.fixedInternalType,
                                   plan.movingInternalType,
                                   folder};
  writeTextFile(transformPath(tag),
                formatParameters(transformFileKeys(transform, header)) + plan.result.transformFileBlocks());
}

void StageFiles::writeItkTransforms(const std::shared_ptr<const Transform>& transform) const {
  if (plan.itkTransformEnding.empty()) return;
  const InPhase phase(Phase::Writing);
  const auto path = [&](std::string_view tag) {
    return transformPath(tag).replace_extension(plan.itkTransformEnding);
  };
  writeItkTransformFile(itkTransformsOf({{{transform}}}, headerGrid.dimension), path(""));
  if (!plan.writesItkComposite) return;
  const TransformChain chain = inputs.initial.then(transform, plan.combination);
  if (const std::optional<std::string> obstacle = obstacleToItk(chain)) {
    log.warning(fmt::format(R"({} is not written: {}. "transformix -def all" writes the chain as a field.)",
                            path("-Composite").filename().string(), *obstacle));
  } else {
    writeItkTransformFile(itkCompositeOf(chain, headerGrid.dimension), path("-Composite"));
  }
}

template <class Make>
auto StageFiles::makeResult(std::shared_ptr<const Transform> transform, std::string_view tag,
                            Make make) const {
  const TransformChain chain = inputs.initial.then(std::move(transform), plan.combination);
  const ImageSource moving(inputs.moving);
  return make({chain, inputs.fixed.geometry(), plan.result.settings(), &moving},
              plan.result.outputTo(resultPath(tag), headerGrid), devices, log);
}

std::filesystem::path StageFiles::resultPath(std::string_view tag) const {
  return folder / plan.result.fileName(fmt::format(".{}{}", number, tag));
}

std::filesystem::path StageFiles::writeResult(std::shared_ptr<const Transform> transform,
                                              std::string_view tag) const {
  makeResult(std::move(transform), tag, writeWarp);
  return resultPath(tag);
}

Image StageFiles::computeResult(std::shared_ptr<const Transform> transform) const {
  return makeResult(std::move(transform), "", computeWarp);
}

void StageFiles::writePyramidImage(const Image& image, Side side, int position, int level) const {
  const InPhase phase(Phase::Writing);
  const std::string stem = fmt::format("{}ImagePyramid{}", nameOf(side), position);
  plan.result.store(image, folder / plan.result.named(stem, fmt::format(".{}.R{}", number, level)));
}

void StageFiles::writeIterationInfo(std::string_view table, int level) const {
  writeTextFile(folder / fmt::format("IterationInfo.{}.R{}.txt", number, level), table);
}

}  // namespace warpix
