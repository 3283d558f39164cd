#include "Components/Registrations/Stage.h"

#include <fmt/format.h>

#include <algorithm>

#include "Common/Base/Error.h"
#include "Common/Base/Parallel.h"
#include "Common/Base/Phases.h"
#include "Common/Base/Stopwatch.h"
#include "Components/Registrations/Level.h"
#include "Components/Registrations/MetricAdvice.h"
#include "Components/Starts/RobustStart.h"
#include "Components/Transforms/SampledChain.h"
#include "Jobs/Register/IterationLines.h"
#include "Jobs/Register/IterationTable.h"
#include "Jobs/TransformFiles/TransformFile.h"

namespace warpix {
namespace {

// Enough samples between two looks at the device to make the wait negligible, and few enough for progress to
// show.
constexpr int64_t samplesPerBatch = 20'000'000;

std::string describeRules(std::span<const math::StepRule> rules) {
  using Rule = math::StepRule;
  std::string text;
  for (const auto& [key, member] : {std::pair{"SP_a", &Rule::a},
                                    {"SP_A", &Rule::offset},
                                    {"SP_alpha", &Rule::alpha},
                                    {"SigmoidMax", &Rule::sigmoidMax},
                                    {"SigmoidMin", &Rule::sigmoidMin},
                                    {"SigmoidScale", &Rule::sigmoidScale}}) {
    text += fmt::format("\n( {}", key);
    for (const Rule& rule : rules) text += fmt::format(" {}", rule.*member);
    text += " )";
  }
  return text;
}

class StageRun {
 public:
  StageRun(Backend& backend, const StageFiles& files, ImageStores& images)
      : files_(files),
        plan_(files.plan),
        log_(files.log),
        context_{backend,
                 plan_,
                 files.inputs,
                 images,
                 DeviceChain(initialForBackends(files.inputs.initial, files.inputs.fixedGrids())),
                 {}} {
    if (!context_.initial.nodes().empty()) context_.initialNodes = backend.upload(context_.initial.nodes());
    for (const LevelPlan& level : plan_.levels) plannedIterations_ += level.optimizer.iterations;
    plan_.model->beginStage(files.inputs, log_);
    if (const std::optional<LinearKind> kind = plan_.model->soughtStart()) {
      plan_.model->startFrom(findStart(backend, images, files.inputs, *kind, log_));
    }
  }

  void runLevel(int number) {
    const LevelPlan& plan = plan_.levels[number];
    const Stopwatch stopwatch;
    log_.detail(fmt::format("\nResolution: {}", number));
    Basis basis = plan_.model->beginLevel(number);
    if (number == 0) outcome_.start = plan_.model->transform();
    if (number == 0 && basis.order == math::LinearBasis) linearStart_ = basis.start;
    const InPhase preparing(Phase::Pyramids);
    Level level(context_, number, std::move(basis));
    if (plan.writesPyramids) writePyramids(level, number);
    const double prepared = stopwatch.seconds();
    double estimated = 0;
    std::string stop;
    IterationTable table(plan, plan_.kind);
    try {
      withThreadsAwake([&] {
        const InPhase estimating(Phase::StepEstimation);
        const std::unique_ptr<Descent> descent = start(plan.optimizer, level);
        estimated = stopwatch.seconds();
        const InPhase iterating(Phase::Iterations);
        stop = iterate(*descent, level.cost(), number, table);
      });
    } catch (const UnusableMetric& problem) {
      log_.detail(table.text());
      throw Error("{}, resolution {}: {}", plan_.keys.source(), number,
                  adviceOn(problem.result(), files_.inputs, doneIterations_ > 0));
    }
    const InPhase writing(Phase::Writing);
    const Parameters parameters = takeParameters(level.cost(), number);
    if (&plan == &plan_.levels.back())
      outcome_.cost = inPhase(Phase::Iterations,
                              [&] { return measureCostChange(level.cost(), linearStart_, parameters); });

    log_.detail(table.text());
    log_.detail(
        fmt::format("Images and masks took {:.4f} s, the step size {:.4f} s and the iterations {:.4f} s.",
                    prepared, estimated - prepared, stopwatch.seconds() - estimated));
    log_.detail(fmt::format("Time spent in resolution {} (ITK initialization and iterating): {:.3f}", number,
                            stopwatch.seconds()));
    log_.detail("Stopping condition: " + stop);
    if (plan.optimizer.hasAdaptiveTime) {
      log_.detail(fmt::format("Settings of AdaptiveStochasticGradientDescent in resolution {}:{}", number,
                              describeRules({&rules_.back(), 1})));
    }
    if (plan_.writesIterationInfo) files_.writeIterationInfo(table.text(), number);
    writeState(fmt::format(".R{}", number), plan_.writesTransformEachLevel, plan.writesResult);
  }

  OptimisedStage finish() {
    if (finalValue_) log_.info(fmt::format("Final metric value  = {:.6g}", *finalValue_));
    if (plan_.levels.back().optimizer.hasAdaptiveTime) {
      log_.detail(fmt::format("Settings of AdaptiveStochasticGradientDescent for all resolutions:{}",
                              describeRules(rules_)));
    }
    outcome_.end = plan_.model->transform();
    return outcome_;
  }

 private:
  std::unique_ptr<Descent> start(const Optimizer& optimizer, Level& level) {
    const bool hasRule = optimizer.chooseRule && optimizer.iterations > 0;
    rules_.push_back(hasRule ? optimizer.chooseRule(level.problem()) : math::StepRule{});
    if (optimizer.start) return optimizer.start(level.problem());
    return std::make_unique<GainDescent>(
        level.cost(),
        CostFunction::Schedule{rules_.back(), optimizer.drawsNewSamples, optimizer.samplingAttempts});
  }

  // Returns why it stopped.
  std::string iterate(Descent& descent, CostFunction& cost, int number, IterationTable& table) {
    const LevelPlan& plan = plan_.levels[number];
    const Optimizer& optimizer = plan.optimizer;
    const bool writesEach = plan_.writesTransformEachIteration || plan.writesResultEachIteration;
    const int64_t batch = writesEach ? 1 : 1 + samplesPerBatch / cost.terms().front().sampler->set(0).count;
    const std::string label = fmt::format("Resolution {} of {}", number + 1, plan_.levels.size());
    for (int done = 0; done < optimizer.iterations;) {
      const Stopwatch stopwatch;
      const Descent::Progress progress =
          descent.advance(static_cast<int>(std::min<int64_t>(batch, optimizer.iterations - done)));
      table.add(progress.rows, stopwatch.seconds());
      doneIterations_ += progress.stop.empty() ? progress.iterations : optimizer.iterations - done;
      if (progress.iterations > 0)
        offerIterationLine(number, done + progress.iterations - 1, progress.value, done == 0);
      done += progress.iterations;
      finalValue_ = progress.value;
      const double ofStage = static_cast<double>(doneIterations_) / static_cast<double>(plannedIterations_);
      log_.progress(label, (files_.number + ofStage) / files_.stageCount);
      if (writesEach && progress.iterations > 0) {
        takeParameters(cost, number);
        writeState(fmt::format(".R{}.It{:07}", number, progress.rows.back().state.iteration),
                   plan_.writesTransformEachIteration, plan.writesResultEachIteration);
      }
      if (progress.isPremature)
        log_.warning(fmt::format("{}, resolution {}: {}", plan_.keys.source(), number, progress.stop));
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

  void writeState(const std::string& tag, bool writesTransform, bool writesResult) const {
    if (writesTransform) files_.writeTransform(*plan_.model->transform(), tag);
    if (writesResult) files_.writeResult(plan_.model->transform(), tag);
  }

  void writePyramids(const Level& level, int number) const {
    for (const Side side : {Side::Fixed, Side::Moving}) {
      for (int i = 0; i < std::ssize(side == Side::Fixed ? plan_.fixedPyramids : plan_.movingPyramids); ++i) {
        files_.writePyramidImage(downloadImage(context_.backend, level.pyramidImage(side, i)), side, i,
                                 number);
      }
    }
  }

  const StageFiles& files_;
  const StagePlan& plan_;
  Log& log_;
  StageContext context_;
  std::vector<math::StepRule> rules_;
  Parameters linearStart_;  // grids start from zeros
  int64_t plannedIterations_ = 0, doneIterations_ = 0;
  std::optional<double> finalValue_;
  OptimisedStage outcome_;
};

}  // namespace

OptimisedStage optimiseStage(Backend& backend, const StageFiles& files, ImageStores& images,
                             bool isLastStage) {
  if (files.plan.writesTransform && !files.folder.empty())
    checkPredecessorName(files.initialFileName, files.folder);
  Stepper::prepare(backend);
  StageRun run(backend, files, images);
  for (int level = 0; level < std::ssize(files.plan.levels); ++level) {
    run.runLevel(level);
    images.trim(!isLastStage);
  }
  return run.finish();
}

}  // namespace warpix
