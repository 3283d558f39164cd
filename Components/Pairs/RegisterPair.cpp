#include "Components/Pairs/RegisterPair.h"

#include <future>
#include <numeric>

#include "Common/Base/Error.h"
#include "Common/Base/Parallel.h"
#include "Common/Base/Phases.h"
#include "Common/Compute/Compilers.h"
#include "Common/Compute/JobSize.h"
#include "Components/Blocks/Refinement.h"
#include "Components/Factory/KnownKeys.h"
#include "Components/Factory/RetiredNames.h"
#include "Components/Pairs/Overview.h"
#include "Components/Pairs/Workload.h"
#include "Components/Quality/Correspondence.h"
#include "Components/Registrations/DeviceKeys.h"
#include "Components/Registrations/Forecast.h"
#include "Components/Registrations/JobImages.h"
#include "Components/Registrations/JobNeeds.h"
#include "Components/Registrations/Stage.h"
#include "Components/Registrations/StageReview.h"
#include "Components/Registrations/StageWork.h"
#include "OpenCL/Queue.h"

namespace warpix {
namespace {

const Geometry& gridOf(const SideInputs& side) { return side.images.at(0).info().geometry; }

std::vector<StagePlan> planStages(std::vector<ParameterMap>& stages, const Inputs& inputs, Log& log) {
  const GivenInputs given{.hasFixedMask = !inputs.fixed.masks.empty(),
                          .hasPointSets = inputs.fixed.points && inputs.moving.points,
                          .hasFixedPoints = inputs.fixed.points.has_value(),
                          .hasAllImages = true};
  const bool usesDirections = usesDirectionCosines(stages);
  std::vector<StagePlan> plans;
  for (ParameterMap& keys : stages) {
    replaceRetiredNames(keys, log);
    if (keys.get("UseDirectionCosines", usesDirections) != usesDirections) {
      log.warning(
          "{}: UseDirectionCosines differs from the first parameter file, whose setting holds for all.",
          keys.source());
    }
    warnOfUnknownKeys(keys, log);
    reviewStage(plans.emplace_back(planOn(inputs, keys, log)), gridOf(inputs.fixed), given, log);
  }
  return plans;
}

// A job has one device, which the first file with device keys chooses.
void addDeviceKeys(DeviceRequest& request, const std::vector<StagePlan>& plans, Log& log) {
  for (const StagePlan& plan : plans) {
    const DeviceRequest own = withDeviceKeys(request, plan.keys);
    if (!request.type && !request.id) request = own;
    if ((own.type && own.type != request.type) || (own.id && own.id != request.id)) {
      log.warning("{}: an earlier parameter file has already chosen the OpenCL device.", plan.keys.source());
    }
  }
}

// Shares a job's progress out by the work of its parts: the reading, and of each stage the levels, the blocks
// and the result. The end is left to the caller.
class JobParts {
 public:
  JobParts(std::span<const StagePlan> plans, const Inputs& inputs, const Inputs& full, double blocks,
           Observer& observer)
      : observer_(observer), work_{coreSecondsToRead(inputs, full)} {
    const double result = coreSecondsToResample(gridOf(full.fixed).voxelCount());
    for (const StagePlan& plan : plans) {
      const bool isLast = &plan == &plans.back();
      work_.insert(work_.end(), {StageWork(plan, gridOf(inputs.fixed), gridOf(inputs.moving)).total,
                                 isLast ? blocks : 0, isLast || plan.writesResult ? result : 0});
    }
    total_ = 1.01 * std::accumulate(work_.begin(), work_.end(), 0.0);
    beginNext();
  }

  void beginNext() { observer_.beginPart(work_.at(next_++) / total_); }

 private:
  Observer& observer_;
  std::vector<double> work_;
  double total_;
  size_t next_ = 0;
};

std::unique_ptr<Compilers> startCompilers(opencl::Queue* queue, const Inputs& inputs,
                                          const std::vector<StagePlan>& plans, const JobImages& given) {
  if (queue == nullptr) return nullptr;
  Forecast forecast(queue->device(), inputs.initial);
  const ImageInfo& moving = inputs.moving.images.at(0).info();
  for (int number = 0; number < std::ssize(plans); ++number) {
    const StagePlan& plan = plans[number];
    forecast.addStage(plan, given.ofStage(number));
    WarpSettings result = plan.result.settings();
    if (plan.result.leavesType()) result.pixelType = moving.pixelType;
    if (plan.writesResult) forecast.addResult(result, moving.geometry.dimension, moving.channels);
  }
  return std::make_unique<Compilers>(queue->context(), queue->logger(), forecast.programs(),
                                     roomForCompilers(*queue));
}

// Other stages follow points, penalties or projections, or align the frames of one series.
bool matchesImages(const StagePlan& plan) {
  const LevelPlan& last = plan.levels.back();
  const auto readsImages = [&](const TermPlan& term) {
    return !term.metric.isPenalty && !term.metric.comparesProjections &&
           last.weights.values[term.number] != 0;
  };
  const auto iterates = [](const LevelPlan& level) { return level.optimizer.iterations > 0; };
  return !plan.isSeries && std::ranges::any_of(last.terms, readsImages) &&
         (std::ranges::any_of(plan.levels, iterates) || plan.model->soughtStart());
}

// With threads to spare it begins at once, beside the observer's work on the result.
std::future<Correspondence> compareSoon(const StageInputs& inputs, const TransformChain& chain,
                                        SearchScores search) {
  const int ownThreads = std::min(threadCount() / 2, 8);
  const auto compare = [&, search] { return correspondenceOf(inputs, chain, search); };
  if (ownThreads < 4) return std::async(std::launch::deferred, compare);
  return std::async([compare, ownThreads] {
    Correspondence found;
    withThreadLimit(ownThreads, [&] { found = compare(); });
    return found;
  });
}

void heed(const Correspondence& comparison, PairResult& result, Log& log) {
  if (!comparison.figures.empty()) log.detail(comparison.figures);
  if (comparison.warning.empty()) return;
  log.warning(comparison.warning);
  result.verdict = Verdict::Unmatched;
}

OptimisedStage optimise(const RunningStage& stage, StageRecord& record, ImageStores& images,
                        size_t deviceBytes, Observer& observer, Log& log) {
  OptimisedStage optimised;
  stage.devices.run(fmt::format("The registration of stage {}", stage.number), [&](Backend& backend) {
    try {
      if (opencl::Queue* queue = backend.queue()) queue->joinCompany(deviceBytes);
      optimised = optimiseStage(backend, stage, record, images, observer, log);
    } catch (...) {
      images.clear();  // what is on the device may be spoilt, and later parts may need its memory
      throw;
    }
  });
  for (const Side side : {Side::Fixed, Side::Moving}) {
    const bool isNative = !stage.plan.pyramidsOf(side).front().mayUseDevice;
    stage.devices.noteWork(fmt::format("{} pyramid", nameOf(side)),
                           isNative ? stage.devices.native().name() : record.device);
  }
  if (stage.number + 1 == stage.count) images.keepOnly(stage.givenMoving);
  return optimised;
}

}  // namespace

bool usesDirectionCosines(std::span<const ParameterMap> stages) {
  if (stages.empty()) throw Error("A registration needs at least one parameter file.");
  return setting<bool>(stages.front(), "UseDirectionCosines");
}

PairResult registerPair(const Inputs& full, std::vector<ParameterMap> stages, DeviceRequest request,
                        Observer& observer) {
  const Stopwatch stopwatch;
  WarningList log(&observer);
  warnOfHeaders(full, log);
  dimensionOf(full);
  const Inputs inputs = overviewOf(full, stages, usesDirectionCosines(stages), log);
  std::vector<StagePlan> plans = planStages(stages, inputs, log);
  const std::vector<BlockLevel> blocks =
      planBlocks(plans, full.fixed.images[0], usesDirectionCosines(stages));
  warnOfUnusedInputs(plans, inputs, log);
  addDeviceKeys(request, plans, log);
  const Workload workload =
      workloadOf(plans, gridOf(inputs.fixed), gridOf(inputs.moving), gridOf(full.fixed), blocks);
  request.isSmallJob = isSmallJob(workload.stages + workload.blocks + workload.results);
  JobParts parts(plans, inputs, full, workload.blocks, observer);
  observer.planned(plans);

  const opencl::MemoryGate::Pass admitted = awaitHostMemory(inputs);
  Devices devices(log, request);  // opens while the pixels are fetched
  std::optional<InPhase> reading(std::in_place, Phase::Reading);
  const JobImages given(inputs, plans, usesDirectionCosines(stages), log);
  reading.reset();
  log.progress("Reading", 1);
  log.detail(fmt::format("Reading images took {:.0f} ms.", 1000 * stopwatch.seconds()));
  const auto compilers = startCompilers(devices.preferred().queue(), inputs, plans, given);
  log.detail(
      fmt::format("The images and the device were ready after {:.0f} ms.", 1000 * stopwatch.seconds()));

  ImageStores images(devices.native());
  given.leaveOutGaps(images);
  PairResult result;
  SearchScores search;
  TransformChain chain = inputs.initial;
  bool isSought = false;
  for (int number = 0; number < std::ssize(plans); ++number) {
    const StagePlan& plan = plans[number];
    StageInputs loaded = given.ofStage(number);
    loaded.initial = chain;
    loaded.combination = plan.combination;
    loaded.isInitialSought = isSought;
    if (number < std::ssize(full.subTransforms)) loaded.subTransforms = full.subTransforms[number];
    StageRecord& record = result.record.stages.emplace_back();
    const RunningStage stage{
        plan, number, static_cast<int>(plans.size()), loaded, given.givenMoving(), devices, record, images};
    observer.stageBegins(stage);
    parts.beginNext();
    OptimisedStage optimised = optimise(stage, record, images, expectedDeviceBytes(inputs), observer, log);
    StageVerdict& verdict = result.verdicts.emplace_back(judgeStage(optimised, loaded, record.name));
    parts.beginNext();
    if (number + 1 == stage.count && !blocks.empty() &&
        std::max(result.verdict, verdict.gravest()) != Verdict::Diverged) {
      images.clear();
      const TransformChain::Link refined = refineInBlocks({full, stage, given.channels(), request, blocks},
                                                          {optimised.end, plan.combination}, log);
      optimised.end = refined.transform;
      loaded.combination = refined.combination;
      verdict = judgeStage(optimised, loaded, record.name);
    }
    log.warnings(verdict.warnings);
    result.verdict = std::max(result.verdict, verdict.gravest());
    if (plan.model->soughtStart()) {
      search = optimised.search;
      isSought = true;
    }
    chain = loaded.initial.then(optimised.end, loaded.combination);
    const bool compares = number + 1 == stage.count && result.verdict != Verdict::Diverged &&
                          std::ranges::any_of(plans, matchesImages);
    std::future<Correspondence> comparison =
        compares ? compareSoon(loaded, chain, search) : std::future<Correspondence>{};
    parts.beginNext();
    observer.stageEnds(stage, optimised.end, verdict);
    if (compares) heed(comparison.get(), result, log);
  }
  result.transform = transformOn(gridOf(full.fixed), chain, usesDirectionCosines(stages), plans.back().result,
                                 inputs.coordinates, gridOf(full.moving));
  result.record = {nameOf(result.verdict), log.texts(), devices.used(), std::move(result.record.stages),
                   stopwatch.seconds()};
  return result;
}

}  // namespace warpix
