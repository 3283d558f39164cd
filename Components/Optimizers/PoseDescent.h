#pragma once

// The base of the optimizers that take values alone. The host steers, in elastix's parameters and in double.

#include "Components/Optimizers/Optimizer.h"
#include "Components/Optimizers/ParameterOrder.h"

namespace warpix {

class PoseDescent : public Descent {
 public:
  Progress advance(int count) final;

 protected:
  using Pose = Eigen::VectorXd;

  // The cost at a pose. It is infinite where a metric is unusable, so a search turns back from there.
  struct Cost {
    double value = 0;
    IterationRow row{};
  };

  struct Trial : Cost {
    Pose pose;
  };

  // Those that compare the values of different iterations must keep their samples.
  explicit PoseDescent(const LevelProblem& problem, bool drawsNewSamples = false);

  // One iteration, or up to `count`. Each calls log(). Returns why the level ends, if it does.
  virtual std::string iterate(int count) = 0;

  std::vector<Cost> costsAt(int64_t count, const std::function<Pose(int64_t)>& poseAt);
  // A device with room to spare evaluates the `likely` poses in the same launches, and keeps them for the
  // next calls. They never change a result.
  Trial tryPose(const Pose& pose, const std::vector<Pose>& likely = {});
  // Throws UnusableMetric.
  static void requireUsable(const Cost& cost);

  // Ends an iteration, which has led to `here`.
  void log(std::vector<std::string> cells) { log(here, std::move(cells)); }
  void log(const Trial& shown, std::vector<std::string> cells);

  int iteration() const { return iteration_; }

  const ParameterOrder order;
  Trial here;  // where the level would end; not evaluated before the first iteration

 private:
  void moveTo(const Pose& pose);

  CostFunction& cost_;
  bool drawsNewSamples_, looksAhead_;
  std::vector<Trial> kept_;
  Progress progress_;
  int iteration_ = 0;
};

// With the keys that all of them share read.
Optimizer poseOptimizer(const ComponentKeys& keys);

// For one whose memory grows with the square of the parameters. Throws Error.
void requireMemory(const ParameterMap& keys, int64_t parameters, double bytes);

}  // namespace warpix
