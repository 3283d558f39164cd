#include "Jobs/Series/SeriesJob.h"

#include "Common/Base/Error.h"
#include "Common/Base/Phases.h"
#include "Common/Base/ProgressWithin.h"
#include "Common/Base/Words.h"
#include "Common/Compute/CappedMemory.h"
#include "Common/Compute/JobSize.h"
#include "Common/IO/Files.h"
#include "Common/IO/OutputChecks.h"
#include "Common/IO/TextFile.h"
#include "Jobs/Common/JobFolder.h"
#include "Jobs/Common/LogFrame.h"
#include "Jobs/Common/OutputPlaces.h"
#include "Jobs/Register/CohortLayout.h"
#include "Jobs/Register/RunFiles.h"
#include "Jobs/Series/AlignedSeries.h"
#include "Jobs/TransformFiles/SavedTransform.h"
#include "OpenCL/Queue.h"

namespace warpix {
namespace {

namespace fs = std::filesystem;

void logOptions(Log& log, const SeriesJob& job, const OpenSeries& open) {
  logWorkingFolder(log);
  log.detail("Command line options:");
  logOption(log, seriesFlag, open.stack.whole.name());
  if (const auto* image = std::get_if<Source>(&open.inputs.reference)) logOption(log, "-ref", image->name());
  if (const auto* frame = std::get_if<ToFrame>(&job.reference))
    logOption(log, "-ref", fmt::format("frame {}", frame->number));
  if (std::holds_alternative<ToMean>(job.reference)) logOption(log, "-ref", "mean");
  if (std::holds_alternative<ToNeighbours>(job.reference)) logOption(log, "-ref", "neighbour");
  if (open.inputs.mask) logOption(log, "-mask", open.inputs.mask->name());
  logOption(log, "-preset", job.preset);
  logSharedOptions(log, job.outputFolder, job.result.threads, job.result.device);
}

SeriesOutcome align(const SeriesJob& job, OpenSeries& open, const AlignedSeries& aligned, Log& log) {
  SeriesInputs& inputs = open.inputs;
  Devices devices(log, {.device = job.result.device, .isSmallJob = isSmallJob(coreSecondsFor(inputs))});
  // This overlaps the device's start.
  if (open.stack.whole.info().byteCount() < cappedHostMemory() / 4) {
    open.stack = inPhase(Phase::Reading, [&] { return loaded(open.stack); });
    inputs.frames = open.stack.frames;
  }
  const opencl::Queue* queue = devices.preferred().queue();
  // Unless a device is asked for, each pair takes the one that suits its size.
  inputs.device = queue != nullptr ? job.result.device : "native";
  const bool isOnGpu = queue != nullptr && queue->device().isGpu;
  inputs.jobsAtOnce = usualJobsAtOnce(isOnGpu, threadCount() * (isOnGpu ? 1 : 2), cappedHostMemory());

  ProgressWithin fitting(log, 0, 0.8), resampling(log, 0.8, 1);
  const SeriesResult result = registerSeries(inputs, devices, fitting);
  SeriesOutcome outcome{.table = {motionOf(result, inputs.grid, job.radius)},
                        .verdict = result.isAligned ? Verdict::Ok : Verdict::Unmatched};
  for (size_t i = 0; i < result.frames.size(); ++i) {
    outcome.table.verdicts.emplace_back(nameOf(result.frames[i].verdict));
    if (open.stack.hasFrameNames)
      outcome.table.files.push_back(fs::path(open.stack.frames[i].name()).filename());
    if (result.frames[i].verdict == FrameVerdict::Folded)
      outcome.verdict = std::max(outcome.verdict, Verdict::Folded);
  }
  aligned.make(result, outcome, devices, resampling);
  outcome.device = devices.used();
  return outcome;
}

SeriesOutcome run(const SeriesJob& job, JobLog& log) {
  const Stopwatch stopwatch;
  if (job.radius && !(*job.radius >= 0 && std::isfinite(*job.radius)))
    throw Error("The radius {} is impossible. Give a length, in mm for images that state their units.",
                *job.radius);
  log.progress("Reading", 0);
  WarningList early;
  OpenSeries open = openSeries(job, early);
  const AlignedSeries aligned(job, open, early);
  const fs::path& folder = job.outputFolder;
  const std::vector<fs::path> inputs = filesOf(job);
  std::optional<JobFolder> held;
  std::optional<RunFiles> written;
  if (!folder.empty()) {
    std::vector<fs::path> outputs = aligned.files();
    outputs.push_back(folder / motionTableName);
    checkInputsSurvive(inputs, outputs);
    makeFolder(folder);
    held.emplace(log, "elastix", folder, inputs);
    written.emplace(folder, log);
    logOptions(log, job, open);
  }
  log.warnings(early.texts());
  log.info(fmt::format("Aligning {} frames of {} voxels.", open.stack.frames.size(),
                       open.stack.frames.front().info().geometry.sizeText()));

  SeriesOutcome outcome = align(job, open, aligned, log);
  if (written) {
    const InPhase writing(Phase::Writing);
    outcome.transformFile = writeTransformFiles(outcome.transform, folder);
    writeTextFile(*(outcome.tableFile = folder / motionTableName), textOf(outcome.table));
    written->commit();
    written->removeLeftovers(outcome.transform.chain.links.size(), inputs);
    log.detail(verdictLine(nameOf(outcome.verdict)));
    held->finish(stopwatch.seconds());
  }
  log.progress("Writing", 1);
  outcome.seconds = stopwatch.seconds();
  return outcome;
}

}  // namespace

SeriesReference referenceCalled(std::string_view word) {
  const std::string name = lowerCase(word);
  if (name == "mean") return ToMean{};
  if (name == "neighbour" || name == "neighbor") return ToNeighbours{};
  if (const auto number = plainNumberIn<int64_t>(word)) return ToFrame{*number};
  if (isThere(word)) return FileOr<Source>(word);
  throw Error("The reference {} is no file. Give mean, neighbour, a frame's number or an image.",
              quotedWord(word));
}

void setAnchor(SeriesJob& job, int64_t anchor) {
  auto* stack = std::get_if<ToNeighbours>(&job.reference);
  if (stack == nullptr)
    throw Error(
        R"(Only a stack of neighbours has an anchor. Leave it out, or choose the reference "neighbour".)");
  stack->anchor = anchor;
}

SeriesOutcome runSeries(const SeriesJob& job, JobLog& log) {
  std::optional<SeriesOutcome> outcome;
  withThreadLimit(job.result.threads, [&] { outcome = run(job, log); });
  return std::move(outcome).value();
}

}  // namespace warpix
