#include "Components/Registrations/StageFiles.h"

#include "Common/IO/ItkTransformFile.h"
#include "Common/OutputFile.h"
#include "Common/ParameterFile.h"
#include "Components/Transforms/ItkExport.h"
#include "Components/Transforms/TransformFile.h"

namespace warpix {

std::filesystem::path StageFiles::transformPath(std::string_view tag) const {
  return folder / fmt::format("TransformParameters.{}{}.txt", number, tag);
}

void StageFiles::writeTransform(const Transform& transform, std::string_view tag) const {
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

std::filesystem::path StageFiles::writeResult(std::shared_ptr<const Transform> transform,
                                              std::string_view tag) const {
  auto path = folder / plan.result.fileName(fmt::format(".{}{}", number, tag));
  const TransformChain chain = inputs.initial.then(std::move(transform), plan.combination);
  const ImageSource moving(inputs.moving);
  writeWarp({chain, inputs.fixed.geometry(), plan.result.settings(), &moving},
            plan.result.outputTo(path, headerGrid), devices, log);
  return path;
}

void StageFiles::writePyramidImage(const Image& image, Side side, int position, int level) const {
  const std::string stem = fmt::format("{}ImagePyramid{}", nameOf(side), position);
  plan.result.store(image, folder / plan.result.named(stem, fmt::format(".{}.R{}", number, level)));
}

void StageFiles::writeIterationInfo(std::string_view table, int level) const {
  writeTextFile(folder / fmt::format("IterationInfo.{}.R{}.txt", number, level), table);
}

}  // namespace warpix
