// The simplex of Nelder and Mead (1965), with the rules of Lagarias et al. (1998). As in ITK, its edges are
// divided by the whole scales, not by their roots.

#include <algorithm>
#include <cmath>

#include "Components/Optimizers/PoseDescent.h"
#include "Components/Optimizers/StepLength.h"

namespace warpix {
namespace {

struct SimplexKeys {
  bool isAutomatic;
  std::vector<double> edges;  // those beyond are 1
  double valueTolerance;
};

class SimplexDescent final : public PoseDescent {
 public:
  SimplexDescent(const LevelProblem& problem, SimplexKeys keys)
      : PoseDescent(problem), keys_(std::move(keys)) {}

 private:
  std::string iterate(int /*count*/) override {
    if (iteration() == 0) begin();
    replaceWorst();
    sortCorners();
    log({"", ""});
    return hasCollapsed() ? "The simplex has shrunk to a point." : "";
  }

  double firstEdge(Eigen::Index i) const {
    const double scale = order.scales()[i], scaled = order.start()[i] * scale;
    if (!keys_.isAutomatic) return (i < std::ssize(keys_.edges) ? keys_.edges[i] : 1) / scale;
    constexpr double share = 0.05, least = 0.00025;
    return (std::abs(share * scaled) > least ? share * scaled : least) / scale;
  }

  void begin() {
    corners_.assign(here.pose.size() + 1, here);
    for (Eigen::Index i = 0; i < here.pose.size(); ++i) corners_[i + 1].pose[i] += firstEdge(i);
    evaluateFrom(0);
    requireUsable(corners_.front());
    sortCorners();
  }

  void replaceWorst() {
    Trial& worst = corners_.back();
    Pose centre = Pose::Zero(here.pose.size());
    for (const Trial& corner : std::span(corners_).first(corners_.size() - 1)) centre += corner.pose;
    centre /= static_cast<double>(corners_.size() - 1);
    const auto beyond = [&](double factor) { return Pose(centre + factor * (centre - worst.pose)); };

    const Trial reflected = tryPose(beyond(1), {beyond(2), beyond(0.5), beyond(-0.5)});
    if (reflected.value < corners_.front().value) {
      const Trial expanded = tryPose(beyond(2));
      worst = expanded.value < reflected.value ? expanded : reflected;
    } else if (reflected.value < corners_[corners_.size() - 2].value) {
      worst = reflected;
    } else if (const Trial contracted = tryPose(beyond(reflected.value < worst.value ? 0.5 : -0.5));
               contracted.value <= reflected.value && contracted.value < worst.value) {
      worst = contracted;
    } else {
      for (Trial& corner : corners_) corner.pose = (corner.pose + here.pose) / 2;
      evaluateFrom(1);
    }
  }

  void evaluateFrom(int64_t first) {
    std::vector<Cost> costs =
        costsAt(std::ssize(corners_) - first, [&](int64_t i) { return corners_[first + i].pose; });
    for (size_t i = 0; i < costs.size(); ++i) static_cast<Cost&>(corners_[first + i]) = std::move(costs[i]);
  }

  void sortCorners() {
    std::ranges::stable_sort(corners_, {}, &Trial::value);
    here = corners_.front();
  }

  bool hasCollapsed() const {
    constexpr double leastEdge = 1e-6;  // a back end's floats resolve no less
    const auto isNear = [&](const Trial& corner) {
      return (corner.pose - here.pose).cwiseProduct(order.scales()).cwiseAbs().maxCoeff() < leastEdge;
    };
    return corners_.back().value - here.value <= keys_.valueTolerance &&
           std::ranges::all_of(corners_, isNear);
  }

  SimplexKeys keys_;
  std::vector<Trial> corners_;  // the best first
};

}  // namespace

Optimizer simplex(const ComponentKeys& keys) {
  Optimizer optimizer = poseOptimizer(keys);
  SimplexKeys own{keys.get<bool>("AutomaticInitialSimplex"), {}, keys.within("ValueTolerance", 0.0)};
  if (!own.isAutomatic) own.edges = keys.map.list<double>("InitialSimplexDelta");
  optimizer.evaluationsPerIteration = 2;
  optimizer.stopsByItself = true;
  optimizer.columns = {"3:StepSize", "4:||Gradient||"};
  optimizer.start = [own, keys = &keys.map,
                     iterates = optimizer.iterations > 0](const LevelProblem& problem) {
    const int64_t count = problem.basis.parameterCount;
    if (iterates) requireMemory(*keys, count, 8 * std::pow(count, 2));
    if (iterates && std::ssize(own.edges) >= count &&
        std::ranges::count(own.edges, 0) == std::ssize(own.edges))
      keys->reject("InitialSimplexDelta",
                   "must not be all 0, or the transform never moves. Remove it to get 1.");
    return std::make_unique<SimplexDescent>(problem, own);
  };
  return optimizer;
}

}  // namespace warpix
