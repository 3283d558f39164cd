// Each trial of a line search needs the last one's value, so the host steers, and holds the vectors.

#include "Components/Optimizers/LineDescent.h"

#include <cmath>
#include <limits>

#include "Components/Optimizers/InverseHessian.h"
#include "Components/Optimizers/StepLength.h"

namespace warpix {
namespace {

using Eigen::VectorXf;

struct LineKeys {
  LineSearch search;
  int iterations;
  double gradientTolerance;
  bool drawsNewSamples, needsWolfe, logsTrials;
};

// `otherwise` fills the vector if there are no nodes.
VectorXf flattened(const Parameters& nodes, int64_t length, float otherwise = 0) {
  if (nodes.empty()) return VectorXf::Constant(length, otherwise);
  return Eigen::Map<const VectorXf>(reinterpret_cast<const float*>(nodes.data()), length);
}

double normOf(const VectorXf& vector) { return std::sqrt(dotProduct(vector, vector)); }

class LineDescent final : public Descent {
 public:
  LineDescent(const LevelProblem& problem, const LineKeys& keys, std::unique_ptr<SearchDirections> directions)
      : cost_(problem.cost),
        keys_(keys),
        directions_(std::move(directions)),
        nodes_(problem.basis.start),
        parameters_(flattened(nodes_, 4 * std::ssize(nodes_))),
        scales_(flattened(problem.basis.stepScales, parameters_.size(), 1)),
        offsets_(flattened(problem.basis.offsets, parameters_.size())) {}

  Progress advance(int /*count*/) override {
    progress_ = {};
    if (iteration_ == 0) here_ = evaluateAt(parameters_);
    progress_.stop = iteration_ == 0 && hasFlatGradient() ? flatGradient : iterate();
    progress_.value = here_.row.value();
    return std::move(progress_);
  }

 private:
  static constexpr auto flatGradient = "The gradient magnitude has (nearly) vanished.";

  struct Point {
    IterationRow row;
    VectorXf gradient;
  };

  struct Line {
    VectorXf direction;
    double length;
    LinePoint start;
  };

  // Returns the reason to stop, if there is one.
  const char* iterate() {
    Line line{directions_->directionAt(here_.gradient), 0, {}};
    line.length = normOf(line.direction);
    line.start = {0, here_.row.value(), dotProduct(here_.gradient, line.direction)};
    Point latest = here_;
    LinePoint end;
    try {
      end = search(line, latest);
    } catch (const UnusableMetric&) {
      upload(parameters_);
      progress_.isPremature = true;
      return "A line search went where the metric cannot be evaluated, so the resolution ends before it. "
             "Lower StepLength.";
    }

    const char* ownReason =
        directions_->learn({line.direction, latest.gradient - here_.gradient, line.start, end});
    parameters_ = parametersAt(line, end.step);
    here_ = std::move(latest);
    progress_.iterations = 1;
    ++iteration_;
    if (keys_.drawsNewSamples) here_ = evaluateAt(parameters_);
    return reasonToStop(line.start, end, ownReason);
  }

  VectorXf parametersAt(const Line& line, double step) const {
    return parameters_ + static_cast<float>(step) * line.direction.cwiseProduct(scales_);
  }

  // Leaves the evaluation at the line's end in `latest`.
  LinePoint search(const Line& line, Point& latest) {
    if (keys_.logsTrials) log(latest.row, line, line.start, -1);
    int trials = 0;
    LineSearch search = keys_.search;
    search.firstStep = directions_->firstStep(search.firstStep);
    const auto [end, condition] = search.run(line.start, [&](double step) {
      latest = evaluateAt(parametersAt(line, step));
      const LinePoint point{step, latest.row.value(), dotProduct(latest.gradient, line.direction)};
      if (keys_.logsTrials) log(latest.row, line, point, trials);
      ++trials;
      return point;
    });
    log(latest.row, line, end, std::max(trials - 1, 0), condition);
    return end;
  }

  const char* reasonToStop(const LinePoint& start, const LinePoint& end, const char* ownReason) const {
    if (end.step < std::numeric_limits<double>::epsilon()) return "The last step size was (nearly) zero.";
    if (iteration_ == keys_.iterations) return "";
    if (hasFlatGradient()) return flatGradient;
    if (keys_.needsWolfe && !(keys_.search.fallsEnough(start, end) && keys_.search.isFlatEnough(start, end)))
      return "Wolfe conditions are not satisfied.";
    return ownReason;
  }

  bool hasFlatGradient() const {
    const VectorXf scaled = (scales_.array() > 0).select((parameters_ + offsets_).cwiseQuotient(scales_), 0);
    return here_.row.gradientNorm <= keys_.gradientTolerance * std::max(1.0, normOf(scaled));
  }

  void upload(const VectorXf& parameters) {
    Eigen::Map<VectorXf>(reinterpret_cast<float*>(nodes_.data()), parameters.size()) = parameters;
    cost_.stepper().setParameters(nodes_);
  }

  Point evaluateAt(const VectorXf& parameters) {
    upload(parameters);
    CostFunction::Evaluation evaluation = cost_.evaluate(
        [&](const Sampler& sampler) { return sampler.set(keys_.drawsNewSamples ? iteration_ : 0); });
    return {std::move(evaluation.row), flattened(evaluation.scaledGradient, parameters.size())};
  }

  // Trial -1 is the line's start. Only the row that ends a search has a condition.
  void log(IterationRow row, const Line& line, const LinePoint& point, int trial,
           const char* condition = nullptr) {
    const auto verdict = [&](bool holds) { return trial >= 0 && holds ? "true" : "false"; };
    row.state.iteration = rowCount_++;
    cost_.measureExactly(row);
    row.cells = {std::to_string(iteration_),
                 trial < 0 ? "start" : std::to_string(trial),
                 cellOf(point.step),
                 cellOf(row.gradientNorm),
                 cellOf(line.length),
                 cellOf(point.slope),
                 condition != nullptr ? "Main" : "LineOptimizing",
                 verdict(keys_.search.fallsEnough(line.start, point)),
                 verdict(keys_.search.isFlatEnough(line.start, point)),
                 condition != nullptr ? condition : "---"};
    progress_.rows.push_back(std::move(row));
  }

  CostFunction& cost_;
  LineKeys keys_;
  std::unique_ptr<SearchDirections> directions_;
  Parameters nodes_;
  VectorXf parameters_, scales_, offsets_;  // as in Basis
  Point here_;
  Progress progress_;
  int iteration_ = 0, rowCount_ = 0;
};

LineSearch readLineSearch(const ComponentKeys& keys) {
  const LineSearch search{
      readStepLength(keys, "StepLength"), keys.within("MaximumNumberOfLineSearchIterations", 1),
      keys.within("LineSearchValueTolerance", 0.0), keys.within("LineSearchGradientTolerance", 0.0)};
  if (search.slopeTolerance < search.valueTolerance) {
    keys.reject("LineSearchGradientTolerance",
                fmt::format("must be at least LineSearchValueTolerance, {}.", search.valueTolerance));
  }
  return search;
}

}  // namespace

Optimizer lineOptimizer(const ComponentKeys& keys,
                        std::function<std::unique_ptr<SearchDirections>()> makeDirections) {
  Optimizer optimizer(keys);
  const LineKeys own{readLineSearch(keys),
                     optimizer.iterations,
                     keys.within("GradientMagnitudeTolerance", 0.0),
                     optimizer.drawsNewSamples,
                     keys.get<bool>("StopIfWolfeNotSatisfied"),
                     keys.get<bool>("GenerateLineSearchIterations")};
  optimizer.stopsByItself = optimizer.takesStepsBack = true;
  optimizer.columns = {"1a:SrchDirNr",     "1b:LineItNr",           "3:StepLength", "4a:||Gradient||",
                       "4b:||SearchDir||", "4c:DirGradient",        "5:Phase",      "6a:Wolfe1",
                       "6b:Wolfe2",        "7:LinSrchStopCondition"};
  optimizer.start = [own, makeDirections = std::move(makeDirections)](const LevelProblem& problem) {
    return std::make_unique<LineDescent>(problem, own, makeDirections());
  };
  return optimizer;
}

}  // namespace warpix
