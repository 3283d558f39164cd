#include "Components/Registrations/Stage.h"

#include <fmt/format.h>

#include <algorithm>

#include "Common/Base/Error.h"
#include "Common/Base/Parallel.h"
#include "Common/Base/Phases.h"
#include "Common/Base/Stopwatch.h"
#include "Components/Metrics/Meshes/MeshSet.h"
#include "Components/Registrations/LevelDescent.h"
#include "Components/Registrations/LevelNeeds.h"
#include "Components/Registrations/MetricAdvice.h"
#include "Components/Registrations/Rivalry.h"
#include "Components/Registrations/StageProgress.h"
#include "Components/Registrations/StageVariant.h"
#include "Components/Starts/RobustStart.h"
#include "Components/Transforms/SampledChain.h"
#include "OpenCL/Error.h"
#include "OpenCL/Queue.h"

namespace warpix {
namespace {

class StageRun {
 public:
  StageRun(Backend& backend, const RunningStage& stage, ImageStores& images, Observer& observer, Log& log)
      : stage_(stage),
        plan_(stage.plan),
        observer_(observer),
        log_(log),
        progress_({plan_, stage.inputs.fixed.geometry(), stage.inputs.moving.geometry()}, log),
        context_{backend,
                 plan_,
                 stage.inputs,
                 images,
                 DeviceChain(initialForBackends(stage.inputs.initial, stage.inputs.fixedGrids())),
                 {}},
        backend_(&backend) {
    makeRoom(0);
    uploadInitial();
    plan_.model->beginStage(stage.inputs, log_);
    if (const std::optional<LinearKind> kind = plan_.model->soughtStart()) {
      ProgressWithin searching = progress_.ofSearch();
      const Start start = findStart(*backend_, images, stage.inputs, *kind, searching);
      plan_.model->startFrom(start.map.after(stage.inputs.initial.affine().value_or(AffineMap{}).inverse()));
      outcome_.search = start.scores;
    } else {
      progress_.skipSearch();
    }
  }

  void runLevel(int number, LevelRecord& record) {
    const Stopwatch stopwatch;
    if (number > 0) makeRoom(number);
    observer_.levelBegins(stage_);
    Basis basis = plan_.model->beginLevel(number);
    if (number == 0) outcome_.start = plan_.model->transform();
    if (number == 0 && basis.order == math::LinearBasis) linearStart_ = basis.start;
    if (number == plan_.rivalLevels) adapt(basis, number);
    const StageContext context = contextFor(adapted_ ? adapted_->plan() : plan_);
    const LevelPlan& plan = context.plan.levels[number];
    const bool isLast = number + 1 == std::ssize(plan_.levels);
    basis.flow = context.plan.model->flowAt(number);
    const InPhase preparing(Phase::Pyramids);
    Level level(context, number, std::move(basis));
    if (plan.writesPyramids) showPyramids(level);
    record.pyramidSeconds = stopwatch.seconds();
    progress_.pyramidsMade(number);
    math::StepRule rule{};
    try {
      withThreadsAwake([&] {
        const InPhase estimating(Phase::StepEstimation);
        rule = ruleOf(plan.optimizer, level);
        const std::unique_ptr<Descent> descent = startDescent(plan.optimizer, rule, level);
        record.stepSizeSeconds = stopwatch.seconds() - record.pyramidSeconds;
        const InPhase iterating(Phase::Iterations);
        record.stop = iterate(*descent, level.cost(), number, record);
      });
    } catch (const UnusableMetric& problem) {
      throw Error("{}, resolution {}: {}", plan_.keys.source(), number,
                  adviceOn(problem.result(), stage_.inputs, hasIterated_));
    }
    const InPhase writing(Phase::Writing);
    const Parameters parameters = takeParameters(level.cost(), number);
    inPhase(Phase::Iterations, [&] { plan_.model->endLevel(number); });
    if (isLast)
      outcome_.cost = inPhase(Phase::Iterations,
                              [&] { return measureCostChange(level.cost(), linearStart_, parameters); });
    record.seconds = stopwatch.seconds();
    if (isLast && plan_.keepsBetterStart && outcome_.cost.isLoss()) returnToStart(parameters.size());
    observer_.levelEnds(stage_, rule);
  }

  const Backend& backend() const { return *backend_; }

  OptimisedStage finish() {
    outcome_.end = plan_.model->transform();
    return outcome_;
  }

 private:
  StageContext contextFor(const StagePlan& plan) const {
    return {*backend_,       plan, context_.inputs, context_.images, context_.initial, context_.initialNodes,
            context_.carried};
  }

  void uploadInitial() {
    if (!context_.initial.nodes().empty()) context_.initialNodes = backend_->upload(context_.initial.nodes());
  }

  // The pyramids leave a device that is short of memory first, and then the levels that do not fit.
  void makeRoom(int number) {
    if (backend_->queue() == nullptr) return;
    const LevelNeeds needs = needsOf(plan_, number, stage_.inputs, context_.images, *backend_);
    if (needs.allowMaking(*backend_)) return;
    context_.images.keepOnHost(*backend_);
    if (needs.allowIterating(*backend_))
      return log_.detail("The device has room for this resolution, but not for the whole images beside it.");
    const auto goOnNatively = [&](Backend& backend) {
      if (backend.queue() != nullptr)
        throw opencl::Error(opencl::Error::Cause::Memory, needs.shortageOn(backend));
      backend_ = &backend;
    };
    // If the device has no share in the stage, the whole is the part that it gives up.
    if (number == 0 && !isDeviceOfHelpToBlur()) goOnNatively(*backend_);
    stage_.devices.run(fmt::format("Stage {} from resolution {} on", stage_.number, number), goOnNatively);
    if (number > 0) uploadInitial();
  }

  // The same levels under the Rival keys, on the grid of the next. Nothing if that loses the overlap.
  std::optional<Parameters> fitRival() try {
    const StageVariant rival(plan_, stage_.inputs, {.rival = 1});
    const StageContext context = contextFor(rival.plan());
    TransformModel& model = *context.plan.model;
    model.beginStage(stage_.inputs, log_);
    for (int number = 0; number < plan_.rivalLevels; ++number) {
      Level level(context, number, model.beginLevel(number));
      watch(level.cost(), number);
      model.setParameters(
          descend(level, context.plan.levels[number].optimizer, [&](int count) { progress_.reach(count); }));
    }
    return model.beginLevel(plan_.rivalLevels).start;
  } catch (const UnusableMetric&) {
    return std::nullopt;
  }

  // Takes from a rival what the images bear out, and fits the settings of the remaining levels to them.
  void adapt(Basis& basis, int number) {
    const InPhase iterating(Phase::Iterations);
    StageVariant::Leaning leaning;
    if (const std::optional<Parameters> rival = number > 0 ? fitRival() : std::nullopt) {
      const StageVariant judge(plan_, stage_.inputs, StageVariant::Judge{});
      RivalryOutcome outcome = chooseBetween(basis, *rival, contextFor(judge.plan()), number);
      log_.detail(fmt::format("The rival fit is taken at {:.1f}% of the nodes.", 100 * outcome.takenShare));
      basis.start = std::move(outcome.nodes);
      leaning.rival = outcome.lead;
    }
    // Much smoothing would undo what the rival has found.
    leaning.noisy = (1 - 0.8 * leaning.rival) * noisinessOf(plan_, stage_.inputs);
    if (leaning.rival == 0 && leaning.noisy == 0) return;
    log_.detail(fmt::format("From here on the Rival keys count {:.0f}%, and the Noisy keys {:.0f}%.",
                            100 * leaning.rival, 100 * leaning.noisy));
    adapted_.emplace(plan_, stage_.inputs, leaning);
  }

  void watch(CostFunction& cost, int number) {
    progress_.beginDescent(number);
    cost.watch([this](int iterations) { progress_.pass(iterations); });
  }

  // On a device only the end of a batch shows. That of a series would be long, for all its frames.
  int64_t batchAt(const CostFunction& cost, int number) const {
    const opencl::Queue* queue = backend_->queue();
    if (queue == nullptr) return batchOf(cost);
    const double coreSeconds = queue->device().isGpu ? 4 : 0.05;
    return static_cast<int64_t>(std::min(static_cast<double>(batchOf(cost)),
                                         1 + coreSeconds / progress_.work().levels[number].iteration));
  }

  // Returns why it stopped.
  std::string iterate(Descent& descent, CostFunction& cost, int number, LevelRecord& record) {
    const LevelPlan& plan = plan_.levels[number];
    const auto writesMeshes = [](const TermPlan& term) {
      return term.metric.meshes && term.metric.meshes->writesEachIteration;
    };
    const bool writesEach = plan_.writesTransformEachIteration || plan.writesResultEachIteration ||
                            std::ranges::any_of(plan.terms, writesMeshes);
    const int64_t batch = writesEach ? 1 : batchAt(cost, number);
    watch(cost, number);
    while (record.iterations < plan.optimizer.iterations) {
      const int left = plan.optimizer.iterations - record.iterations;
      const Stopwatch stopwatch;
      const Descent::Progress progress = descent.advance(static_cast<int>(std::min<int64_t>(batch, left)));
      const double seconds = stopwatch.seconds();
      hasIterated_ = true;
      record.iterations += progress.iterations;
      record.metric = progress.value;
      if (writesEach && progress.iterations > 0) takeParameters(cost, number);
      observer_.iterated(stage_, progress, seconds);
      progress_.reach(progress.stop.empty() ? record.iterations : plan.optimizer.iterations);
      if (progress.isPremature)
        log_.warning("{}, resolution {}: {}", plan_.keys.source(), number, progress.stop);
      if (!progress.stop.empty()) return progress.stop;
    }
    return "Maximum number of iterations has been reached.";
  }

  Parameters takeParameters(CostFunction& cost, int number) {
    cost.stepper().removeFolds();
    Parameters parameters = cost.stepper().parameters();
    if (!std::ranges::all_of(parameters,
                             [](math::float4 node) { return std::isfinite(math::sumOfLanes(node, 4)); })) {
      throw Error("{}, resolution {}: the transform grew without bound. Lower SP_a or MaximumStepLength.",
                  plan_.keys.source(), number);
    }
    plan_.model->setParameters(parameters);
    return parameters;
  }

  // A coarse level can lead away from a start that was right.
  void returnToStart(size_t nodes) {
    log_.info("The stage did not improve on its start, and keeps that.");
    plan_.model->setParameters(linearStart_.empty() ? Parameters(nodes) : linearStart_);
    outcome_.cost = {outcome_.cost.start, outcome_.cost.start};
  }

  void showPyramids(const Level& level) const {
    for (const Side side : {Side::Fixed, Side::Moving}) {
      for (int i = 0; i < std::ssize(plan_.pyramidsOf(side)); ++i)
        observer_.pyramidMade(stage_, side, i, downloadImage(*backend_, level.pyramidImage(side, i)));
    }
  }

  const RunningStage& stage_;
  const StagePlan& plan_;
  Observer& observer_;
  Log& log_;
  StageProgress progress_;
  StageContext context_;
  Backend* backend_;                     // of the level at work
  std::optional<StageVariant> adapted_;  // for the levels after the rival's
  Parameters linearStart_;               // grids start from zeros
  bool hasIterated_ = false;
  OptimisedStage outcome_;
};

}  // namespace

OptimisedStage optimiseStage(Backend& backend, const RunningStage& stage, StageRecord& record,
                             ImageStores& images, Observer& observer, Log& log) {
  record = {stage.plan.keys.source(), backend.name(), {}};
  StageRun run(backend, stage, images, observer, log);
  for (int level = 0; level < std::ssize(stage.plan.levels); ++level) {
    run.runLevel(level, record.levels.emplace_back());
    record.device = run.backend().name();
    images.trim(stage.number + 1 < stage.count);
  }
  return run.finish();
}

}  // namespace warpix
