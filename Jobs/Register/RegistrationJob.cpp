#include "Jobs/Register/RegistrationJob.h"

#include "Common/Base/Error.h"
#include "Common/Base/Parallel.h"
#include "Common/Base/Phases.h"
#include "Common/IO/Files.h"
#include "Components/Metrics/Meshes/MeshSet.h"
#include "Components/Registrations/ApplyTransform.h"
#include "Jobs/Common/JobFolder.h"
#include "Jobs/Common/LogFrame.h"
#include "Jobs/Common/OutputPlaces.h"
#include "Jobs/Register/BlockFile.h"
#include "Jobs/Register/JobInputs.h"
#include "Jobs/Register/RemoteTasks.h"
#include "Jobs/Register/ResultFiles.h"
#include "Jobs/Register/RunFiles.h"
#include "Jobs/TransformFiles/SavedTransform.h"
#include "OpenCL/Logger.h"

namespace warpix {
namespace {

namespace fs = std::filesystem;

std::string nameOf(const FileOr<Source>& image) {
  return image.index() == 0 ? std::get<0>(image).string() : std::get<1>(image).name();
}

std::string nameOf(const FileOr<PointSet>& points) {
  return points.index() == 0 ? std::get<0>(points).string() : std::get<1>(points).name;
}

void logImages(Log& log, const std::string& flag, const std::vector<FileOr<Source>>& images) {
  if (images.empty()) logOption(log, flag, std::nullopt);
  for (size_t number = 0; number < images.size(); ++number)
    logOption(log, images.size() > 1 ? flag + std::to_string(number) : flag, nameOf(images[number]));
}

void logOptions(Log& log, const RegistrationJob& job, const std::optional<fs::path>& initial,
                const std::vector<ParameterMap>& stages) {
  logWorkingFolder(log);
  log.detail("Command line options:");
  logImages(log, "-f", job.fixed.images);
  logImages(log, "-m", job.moving.images);
  logImages(log, "-fMask", job.fixed.masks);
  logImages(log, "-mMask", job.moving.masks);
  if (job.fixed.points) logOption(log, "-fp", nameOf(*job.fixed.points));
  if (job.moving.points) logOption(log, "-mp", nameOf(*job.moving.points));
  for (const auto& [flag, file] : job.fileFlags) logOption(log, flag, file);
  logOption(log, "-t0", initial);
  for (const ParameterMap& keys : stages) logOption(log, "-p", keys.source());
  logSharedOptions(log, job.outputFolder, job.threads, job.device);
  for (const ParameterMap& keys : stages) {
    log.detail(
        fmt::format("=============== start of ParameterFile: {0} ===============\n{1}\n"
                    "=============== end of ParameterFile: {0} ===============\n",
                    keys.source(), keys.text()));
  }
}

RegistrationOutcome run(const RegistrationJob& job, JobInputs& given, std::vector<ParameterMap> stages,
                        Log& jobLog) {
  WarningList log(&jobLog);
  const fs::path& folder = job.outputFolder;
  std::optional<RunFiles> runFiles;
  if (!folder.empty()) runFiles.emplace(folder, log);
  std::optional<StoredTransform> initial;
  std::optional<fs::path> initialFile;
  if (const auto* held = job.initial ? std::get_if<StoredTransform>(&*job.initial) : nullptr) {
    initial = {forwardFormOf(*held, log), held->files};
    // The stages' files must name their predecessor.
    if (runFiles) initialFile = runFiles->saveInitial(*initial);
  } else if (job.initial && !given.startsAtHeaders()) {
    initialFile = std::get<fs::path>(*job.initial);
  }
  if (!folder.empty()) logOptions(log, job, initialFile, stages);
  applyFileFlags(job.fileFlags, stages, log);

  std::optional<InPhase> reading(std::in_place, Phase::Reading);
  Inputs inputs = given.inputs(log);
  log.warnings(given.placing().warnings());
  for (const auto& [side, flag] : {std::pair{Side::Fixed, "-fChannel"}, {Side::Moving, "-mChannel"}}) {
    if (const auto channel = given.readingOf(side).channel) logOption(log, flag, std::to_string(*channel));
  }
  std::vector<fs::path> files = given.files();
  if (initial) {
    inputs.initial = initialChainOf(*initial, dimensionOf(inputs), usesDirectionCosines(stages));
  } else if (initialFile) {
    initial = readTransformFile(*initialFile, {dimensionOf(inputs), usesDirectionCosines(stages),
                                               job.actsAsElastix, inputs.coordinates});
    log.warnings(initial->warnings);
    inputs.initial = initial->chain;
    files.insert(files.end(), initial->files.begin(), initial->files.end());
  }
  for (const ParameterMap& keys : stages) {
    StoredSubTransforms listed;
    if (keys.get<std::string>("Transform", "") == WeightedCombination::name) {
      listed = readSubTransforms(
          keys, {dimensionOf(inputs), usesDirectionCosines(stages), job.actsAsElastix, inputs.coordinates});
    }
    log.warnings(listed.warnings);
    inputs.subTransforms.push_back(std::move(listed.parts));
    files.insert(files.end(), listed.files.begin(), listed.files.end());
  }
  reading.reset();
  const auto noteFiles = [&files](auto& named) {
    named = [&files, open = named](const std::string& name, auto... how) {
      files.emplace_back(name);
      return open(name, how...);
    };
  };
  noteFiles(inputs.imageNamed);
  noteFiles(inputs.meshNamed);
  noteFiles(inputs.numbersNamed);
  noteFiles(inputs.labelsNamed);

  const auto blocks = std::make_shared<BlockFile>(folder.empty() ? folder : folder / "blocks.unfinished");
  inputs.blockStore = blocks;
  std::optional<RemoteTasks> remote;
  if (job.workers) inputs.workers = remote.emplace(job, inputs, log).workersFor(RemoteTasks::Kind::Block);

  DeviceRequest request{job.device};
  if (!folder.empty()) request.logger = std::make_shared<opencl::Logger>("elastix", folder);
  ResultFiles results(job, inputs, files, initialFile.value_or(""), log);
  if (remote) results.sendTilesTo(remote->workersFor(RemoteTasks::Kind::Tile));
  RegistrationOutcome outcome{registerPair(inputs, std::move(stages), request, results), results.outputs()};
  outcome.history = results.history();
  if (runFiles) runFiles->commit();
  if (remote && !remote->hasSentAny())
    log.info("The workers had nothing to do: only presets on large pairs work in blocks and tiles.");
  if (!job.actsAsElastix) blocks->unlink();
  if (runFiles && job.actsAsElastix) {
    runFiles->warnOfEarlierReport();
  } else if (runFiles) {
    if (request.logger->hasFile()) files.push_back(request.logger->path());
    runFiles->removeLeftovers(outcome.verdicts.size(), files);
  }
  if (outcome.transformFile) warnOfLaterStage(folder, outcome.verdicts.size(), log);
  outcome.record.warnings = log.texts();
  return outcome;
}

// Calls `begin` once the stages are known to be readable.
RegistrationOutcome runAfter(const RegistrationJob& job, Log& log,
                             const std::function<void(const JobInputs&)>& begin) {
  const Stopwatch stopwatch;
  RegistrationOutcome outcome;
  log.progress("Reading", 0);
  withThreadLimit(job.threads, [&] {
    JobInputs given(job);
    std::vector<ParameterMap> stages = given.stages();
    begin(given);
    outcome = run(job, given, std::move(stages), log);
  });
  outcome.record.seconds = stopwatch.seconds();
  log.progress("Done", 1);
  return outcome;
}

}  // namespace

std::string verdictLine(std::string_view verdict) { return fmt::format("Verdict:      {}", verdict); }

RegistrationOutcome runWithinLog(const RegistrationJob& job, Log& log) {
  return runAfter(job, log, [](const JobInputs& /*given*/) {});
}

RegistrationOutcome runRegistration(const RegistrationJob& job, JobLog& log) {
  if (job.outputFolder.empty()) return runWithinLog(job, log);
  std::optional<JobFolder> held;
  const auto begin = [&](const JobInputs& given) {
    if (held) return;
    makeFolder(job.outputFolder);
    held.emplace(log, "elastix", job.outputFolder, given.files());
  };
  // Stages that cannot be read leave no new folder behind, but neither may an earlier log pass for theirs.
  if (isThere(job.outputFolder / "elastix.log")) begin(JobInputs(job));
  RegistrationOutcome outcome = runAfter(job, log, begin);
  log.detail(verdictLine(outcome.record.verdict));
  held->finish(outcome.record.seconds);
  return outcome;
}

}  // namespace warpix
