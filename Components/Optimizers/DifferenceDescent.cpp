// Gradient descent with slopes from central differences: along each parameter (Kiefer and Wolfowitz 1952), or
// along random directions that move all of them (Spall 1992).

#include <cmath>

#include "Components/Optimizers/PoseDescent.h"
#include "Components/Optimizers/StepLength.h"

namespace warpix {
namespace {

struct DifferenceKeys {
  math::StepRule gain;
  double firstWidth, widthDecay;
  int perturbations;  // 0: the directions are the axes
  bool drawsNewSamples;
};

class DifferenceDescent final : public PoseDescent {
 public:
  DifferenceDescent(const LevelProblem& problem, const DifferenceKeys& keys)
      : PoseDescent(problem, keys.drawsNewSamples), keys_(keys), stream_(problem.randomStream) {}

 private:
  std::string iterate(int /*count*/) override {
    const bool isRandom = keys_.perturbations > 0;
    const int64_t directions = isRandom ? keys_.perturbations : here.pose.size();
    const double time = iteration() + 1.0, width = keys_.firstWidth / std::pow(time, keys_.widthDecay);
    const double gain = keys_.gain.a / std::pow(keys_.gain.offset + time, keys_.gain.alpha);
    const std::vector<Cost> costs = costsAt(2 * directions + 1, [&](int64_t i) -> Pose {
      return i == 2 * directions ? here.pose : here.pose + (i % 2 == 0 ? width : -width) * directionOf(i / 2);
    });
    for (const Cost& cost : costs) requireUsable(cost);

    Pose uphill = Pose::Zero(here.pose.size()), slopes(directions);
    for (int64_t i = 0; i < directions; ++i) {
      slopes[i] = (costs[2 * i].value - costs[2 * i + 1].value) / (2 * width);
      uphill += slopes[i] * directionOf(i);
    }
    if (isRandom) uphill /= keys_.perturbations;
    here = {costs.back(), here.pose - gain * uphill};
    log({cellOf(gain), cellOf(isRandom ? uphill.norm() : slopes.norm())});
    return "";
  }

  // As in elastix, an axis is divided by the root of its scale, and a perturbation by the whole scales.
  Pose directionOf(int64_t i) const {
    if (keys_.perturbations == 0) return Pose::Unit(here.pose.size(), i) / std::sqrt(order.scales()[i]);
    const uint64_t stream = subStream(subStream(stream_, iteration()), i);
    Pose direction = order.scales().cwiseInverse();
    for (Eigen::Index j = 0; j < direction.size(); ++j)
      direction[j] *= subStream(stream, j) % 2 == 0 ? 1 : -1;
    return direction;
  }

  DifferenceKeys keys_;
  uint64_t stream_;
};

Optimizer differenceOptimizer(const ComponentKeys& keys, int perturbations) {
  Optimizer optimizer = poseOptimizer(keys);
  DifferenceKeys own{{},
                     readStepLength(keys, "SP_c"),
                     keys.within("SP_gamma", 0.0, 1.0),
                     perturbations,
                     optimizer.drawsNewSamples};
  readGain(keys, own.gain);
  optimizer.evaluationsPerIteration = 1 + 2 * (perturbations > 0 ? perturbations : 6);
  optimizer.columns = {"3:Gain a_k", "4:||Gradient||"};
  optimizer.start = [own](const LevelProblem& problem) {
    return std::make_unique<DifferenceDescent>(problem, own);
  };
  return optimizer;
}

}  // namespace

Optimizer finiteDifferenceGradientDescent(const ComponentKeys& keys) { return differenceOptimizer(keys, 0); }

Optimizer simultaneousPerturbation(const ComponentKeys& keys) {
  return differenceOptimizer(keys, keys.within("NumberOfPerturbations", 1, 10'000));
}

}  // namespace warpix
