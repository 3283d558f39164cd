#include "Jobs/Register/ResultFiles.h"
#include "Jobs/Register/ResultFormat.h"

#include "Common/Base/Error.h"
#include "Common/Base/Phases.h"
#include "Common/IO/ImageFile.h"
#include "Common/IO/ItkTransformFile.h"
#include "Common/IO/OutputChecks.h"
#include "Common/IO/ParameterFile.h"
#include "Common/Image/LabelMaps.h"
#include "Common/Image/PixelConversion.h"
#include "Common/Parameters/ParameterText.h"
#include "Components/Transforms/CoordinateKeys.h"
#include "Jobs/Apply/WarpFiles.h"
#include "Jobs/Register/MeshFiles.h"
#include "Jobs/Register/RemoteTiles.h"
#include "Jobs/TransformFiles/ChainChecksum.h"
#include "Jobs/TransformFiles/ItkExport.h"
#include "Jobs/TransformFiles/StageFile.h"

namespace warpix {

namespace fs = std::filesystem;

ResultFiles::ResultFiles(const RegistrationJob& job, const Inputs& inputs, std::vector<fs::path> inputFiles,
                         std::string initialFileName, Log& log)
    : ElastixLog(log, !job.outputFolder.empty()),
      job_(job),
      headerGrid_(inputs.fixed.images.front().info().geometry),
      movingGrid_(inputs.moving.images.front().info().geometry),
      coordinates_(inputs.coordinates),
      results_(job, headerGrid_, inputs.moving.images.front()),
      inputFiles_(std::move(inputFiles)),
      predecessor_(std::move(initialFileName)) {}

void ResultFiles::planned(std::span<const StagePlan> plans) {
  plans_ = plans;
  if (!hasFolder()) return;
  std::vector<fs::path> outputs;
  std::string predecessor = predecessor_;
  for (int number = 0; number < std::ssize(plans); ++number) {
    const StagePaths paths{plans[number], number, job_.outputFolder};
    results_.checkFormat(paths);
    if (paths.plan.writesTransform) checkPredecessorName(predecessor, job_.outputFolder);
    predecessor = paths.transform();
    std::ranges::copy(paths.planned(), std::back_inserter(outputs));
    if (const std::string labels = paths.plan.model->slidingLabelsFile().value_or(""); !labels.empty())
      inputFiles_.emplace_back(labels);
    for (const TermPlan& term : paths.plan.levels.front().terms) {
      for (const NamedImage& image : term.metric.namedImages) inputFiles_.emplace_back(image.path);
      if (term.metric.meshes)
        std::ranges::copy(filesOf(*term.metric.meshes), std::back_inserter(inputFiles_));
    }
  }
  checkOutputs(inputFiles_, outputs);
}

void ResultFiles::stageBegins(const RunningStage& stage) {
  if (stage.number == 0) results_.settle(plans_, stage, *this);
  ElastixLog::stageBegins(stage);
}

void ResultFiles::pyramidMade(const RunningStage& stage, Side side, int position, const Image& image) {
  if (!hasFolder()) return;
  const InPhase phase(Phase::Writing);
  writeImage(convertPixels(image, results_.settingsOf(stage.number).settings().pixelType),
             pathsOf(stage).pyramid(side, position, stage.level()), stage.plan.result.compresses());
}

void ResultFiles::iterated(const RunningStage& stage, const Descent::Progress& batch, double seconds) {
  ElastixLog::iterated(stage, batch, seconds);
  if (!hasFolder() || batch.iterations == 0 || batch.rows.empty()) return;
  const std::string tag = fmt::format(".R{}.It{:07}", stage.level(), batch.rows.back().state.iteration);
  writeMeshes(stage, tag, false);
  writeState(stage, tag, stage.plan.writesTransformEachIteration,
             stage.plan.levels[stage.level()].writesResultEachIteration);
}

void ResultFiles::levelEnds(const RunningStage& stage, const math::StepRule& rule) {
  ElastixLog::levelEnds(stage, rule);
  if (!hasFolder()) return;
  if (stage.plan.writesIterationInfo) writeTextFile(pathsOf(stage).iterationInfo(stage.level()), table());
  if (const std::optional<Geometry>& grid = stage.plan.levels[stage.level()].optimizer.surface) {
    const Image surface({*grid, PixelType::Float32});
    std::ranges::transform(history().back().levels.back().metric, surface.values<float>().begin(),
                           [](double value) { return static_cast<float>(value); });
    writeImage(surface, pathsOf(stage).surface(stage.level()), stage.plan.result.compresses());
  }
  const std::string tag = fmt::format(".R{}", stage.level());
  writeMeshes(stage, tag, true);
  writeState(stage, tag, stage.plan.writesTransformEachLevel, stage.plan.levels[stage.level()].writesResult);
}

void ResultFiles::stageEnds(const RunningStage& stage, const std::shared_ptr<const TransformBase>& transform,
                            const StageVerdict& verdict) {
  ElastixLog::stageEnds(stage, transform, verdict);
  const StagePlan& plan = stage.plan;
  const TransformChain chain = stage.inputs.initial.then(transform, stage.inputs.combination);
  KeptImage kept = stage.number + 1 == stage.count ? job_.keptImage : KeptImage::Never;
  if (kept == KeptImage::IfSmall)
    kept = isSmallResult(headerGrid_, stage.devices.native().availableMemory()) ? KeptImage::Always
                                                                                : KeptImage::Never;
  outputs_ = {};
  outputs_.settings = results_.settingsOf(stage.number);
  if (hasFolder() && plan.writesTransform) {
    writeTransform(stage, *transform, "");
    if (!plan.itkTransformEnding.empty()) writeItkTransforms(stage, chain);
    outputs_.transformFile = pathsOf(stage).transform();
  }
  if (hasFolder() && plan.writesResult) {
    outputs_.image = writeResult(stage, chain, "", kept != KeptImage::Never);
    outputs_.resultImage = pathsOf(stage).result("");
  }
  if (!outputs_.image && (kept == KeptImage::Always || (kept == KeptImage::IfWritten && plan.writesResult))) {
    const Output output{pathsOf(stage).result("").filename(), headerGrid_, plan.result.mayUseDevice()};
    outputs_.image = computeWarp(results_.planOf(stage).warp(chain), output, stage.devices, *this);
  }
  predecessor_ = pathsOf(stage).transform();
}

void ResultFiles::writeState(const RunningStage& stage, const std::string& tag, bool writesTransform,
                             bool writesResult) {
  const StagePlan& plan = stage.plan;
  if (writesTransform) writeTransform(stage, *plan.model->transform(), tag);
  if (writesResult)
    writeResult(stage, stage.inputs.initial.then(plan.model->transform(), plan.combination), tag, false);
}

void ResultFiles::writeMeshes(const RunningStage& stage, const std::string& tag, bool endsLevel) const {
  for (const TermPlan& term : stage.plan.levels[stage.level()].terms) {
    const MeshKeys* keys = term.metric.meshes.get();
    if (keys == nullptr || !(endsLevel ? keys->writesEachLevel : keys->writesEachIteration)) continue;
    const InPhase phase(Phase::Writing);
    const TransformChain chain =
        stage.inputs.initial.then(stage.plan.model->transform(), stage.plan.combination);
    const std::vector<Mesh>& meshes = stage.inputs.meshSets.at(keys->label)->meshes;
    for (size_t i = 0; i < meshes.size(); ++i)
      writeMovedMesh(meshes[i], chain, pathsOf(stage).mesh(keys->number, i, tag));
  }
}

void ResultFiles::writeTransform(const RunningStage& stage, const TransformBase& transform,
                                 std::string_view tag) const {
  const InPhase phase(Phase::Writing);
  const StagePlan& plan = stage.plan;
  // Programs that call elastix warn of keys that it does not write.
  ParameterMap unseen;
  if (job_.actsAsElastix) writeCoordinateKeys(unseen, coordinates_, headerGrid_, movingGrid_);
  const TransformFileHeader header{headerGrid_,
                                   predecessor_,
                                   stage.inputs.combination,
                                   stage.inputs.usesDirectionCosines,
                                   plan.fixedInternalType,
                                   plan.movingInternalType,
                                   job_.outputFolder,
                                   job_.actsAsElastix ? Coordinates::Itk52 : coordinates_,
                                   movingGrid_};
  const fs::path path = pathsOf(stage).transform(tag);
  writeParameterFile(
      path, formatParameters(storeTransform(transform, header, path)) + formatAsComments(unseen) +
                results_.settingsOf(stage.number).transformFileBlocks() + checksumLine(stage.inputs.initial));
}

void ResultFiles::writeItkTransforms(const RunningStage& stage, const TransformChain& chain) {
  const InPhase phase(Phase::Writing);
  const StagePaths paths = pathsOf(stage);
  const auto write = [&](const TransformChain& links, const char* tag, const auto& recordsOf) {
    if (const std::optional<std::string> obstacle = obstacleToItk(links)) {
      warning(fmt::format(R"({} is not written: {}. "transformix -def all" writes the chain as a field.)",
                          paths.itkTransform(tag).filename().string(), *obstacle));
    } else {
      writeItkTransformFile(recordsOf(links, headerGrid_.dimension), paths.itkTransform(tag));
    }
  };
  write({{{chain.links.back().transform}}}, "", itkTransformsOf);
  if (stage.plan.writesItkComposite) write(chain, "-Composite", itkCompositeOf);
}

std::optional<Image> ResultFiles::writeResult(const RunningStage& stage, const TransformChain& chain,
                                              std::string_view tag, bool isKept) {
  WarpFile file{results_.planOf(stage), pathsOf(stage).result(tag), stage.plan.result.compresses()};
  const PixelType type = results_.settingsOf(stage.number).settings().pixelType;
  const bool hasOtherType = std::exchange(file.plan.settings.pixelType, type) != type;
  if (hasOtherType && file.plan.keepsLabels) file.plan.source = labelsInType(file.plan.source.value(), type);
  // What the format changes must not reach the caller's image.
  const bool isGrey = fitColoursToFormat(file, *this);
  file.isKept = !isGrey && !hasOtherType && isKept;
  if (workers_ && !isGrey && results_.readsGivenImage(file.plan))
    file.stream = std::bind_front(streamWarpOn, std::ref(*workers_));
  return writeWarp(file, chain, stage.plan.result.mayUseDevice(), stage.devices, *this);
}

}  // namespace warpix
