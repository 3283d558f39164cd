#include "Components/Optimizers/InverseHessian.h"
#include "Components/Optimizers/LineDescent.h"

namespace warpix {
namespace {

class QuasiNewtonDirections final : public SearchDirections {
 public:
  explicit QuasiNewtonDirections(int memory) : inverseHessian_(memory) {}

  Eigen::VectorXf directionAt(const Eigen::VectorXf& gradient) override {
    return inverseHessian_.searchDirection(gradient);
  }

  const char* learn(const Lesson& line) override {
    const bool curves =
        inverseHessian_.learn(static_cast<float>(line.end.step) * line.direction, line.gradientChange);
    return curves ? "" : "The cost does not curve upwards along the last step.";
  }

 private:
  InverseHessian inverseHessian_;
};

}  // namespace

Optimizer quasiNewtonLBFGS(const ComponentKeys& keys) {
  return lineOptimizer(keys, [memory = keys.within("LBFGSUpdateAccuracy", 0)] {
    return std::make_unique<QuasiNewtonDirections>(memory);
  });
}

}  // namespace warpix
