#include "Components/Optimizers/PoseDescent.h"

#include <algorithm>
#include <limits>

#include "Common/Base/MemoryNeed.h"
#include "OpenCL/Queue.h"

namespace warpix {
namespace {

// With so few samples a device's time is that of the wait, whatever the number of poses.
bool hasRoomToSpare(CostFunction& cost) {
  const opencl::Queue* queue = cost.stepper().backend().queue();
  if (queue == nullptr) return false;
  const int64_t fewSamples = queue->device().isGpu ? 1 << 16 : 1 << 12;
  return std::ranges::all_of(cost.terms(),
                             [&](const CostTerm& own) { return own.sampler->set(0).count < fewSamples; });
}

}  // namespace

PoseDescent::PoseDescent(const LevelProblem& problem, bool drawsNewSamples)
    : order(problem.basis, problem.dimension),
      here{{}, order.start()},
      cost_(problem.cost),
      drawsNewSamples_(drawsNewSamples),
      looksAhead_(hasRoomToSpare(cost_)) {}

Descent::Progress PoseDescent::advance(int count) {
  progress_ = {};
  progress_.stop = iterate(count);
  progress_.value = here.value;
  moveTo(here.pose);
  return std::move(progress_);
}

std::vector<PoseDescent::Cost> PoseDescent::costsAt(int64_t count,
                                                    const std::function<Pose(int64_t)>& poseAt) {
  const int64_t nodeCount = cost_.stepper().nodeCount();
  std::vector<Cost> costs;
  for (int64_t first = 0; first < count; first += cost_.mostPoses()) {
    const int64_t batch = std::min<int64_t>(cost_.mostPoses(), count - first);
    Parameters nodes(batch * nodeCount);
    for (int64_t i = 0; i < batch; ++i)
      order.toNodes(poseAt(first + i), std::span(nodes).subspan(i * nodeCount, nodeCount));
    for (IterationRow& row : cost_.evaluatePoses(nodes, drawsNewSamples_ ? iteration_ : 0)) {
      const double value = row.state.isStopped != 0 ? std::numeric_limits<double>::infinity() : row.value();
      costs.push_back({value, std::move(row)});
    }
  }
  return costs;
}

PoseDescent::Trial PoseDescent::tryPose(const Pose& pose, const std::vector<Pose>& likely) {
  const auto known = std::ranges::find(kept_, pose, &Trial::pose);
  if (known != kept_.end()) return *known;
  const auto poseAt = [&](int64_t i) { return i == 0 ? pose : likely[i - 1]; };
  std::vector<Cost> costs = costsAt(looksAhead_ ? 1 + std::ssize(likely) : 1, poseAt);
  kept_.clear();
  for (int64_t i = 0; i < std::ssize(costs); ++i) kept_.push_back({std::move(costs[i]), poseAt(i)});
  return kept_.front();
}

void PoseDescent::requireUsable(const Cost& cost) {
  if (cost.row.state.isStopped != 0) throw UnusableMetric(cost.row);
}

void PoseDescent::log(const Trial& shown, std::vector<std::string> cells) {
  IterationRow row = shown.row;
  row.state.iteration = iteration_++;
  row.cells = std::move(cells);
  if (std::ranges::any_of(cost_.terms(), [](const CostTerm& own) { return own.exactSamples.has_value(); })) {
    moveTo(shown.pose);
    cost_.measureExactly(row);
  }
  progress_.rows.push_back(std::move(row));
  ++progress_.iterations;
  if (drawsNewSamples_) kept_.clear();
}

void PoseDescent::moveTo(const Pose& pose) {
  Parameters nodes(cost_.stepper().nodeCount());
  order.toNodes(pose, nodes);
  cost_.stepper().setParameters(nodes);
}

Optimizer poseOptimizer(const ComponentKeys& keys) {
  Optimizer optimizer(keys);
  optimizer.triesPoses = optimizer.takesStepsBack = true;
  return optimizer;
}

void requireMemory(const ParameterMap& keys, int64_t parameters, double bytes) {
  if (const std::optional<std::string> shortage = memoryShortage(bytes)) {
    keys.reject("Optimizer",
                R"({}, for {} parameters. Use a coarser grid, or "AdaptiveStochasticGradientDescent".)",
                *shortage, parameters);
  }
}

}  // namespace warpix
