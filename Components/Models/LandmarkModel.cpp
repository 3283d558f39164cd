#include "Components/Models/LandmarkModel.h"

#include <algorithm>

#include "Components/Transforms/KernelKeys.h"

namespace warpix {
namespace {

class LandmarkModel final : public TransformModel {
 public:
  explicit LandmarkModel(const ComponentKeys& keys)
      : keys_(keys.map), dimension_(keys.dimension()), kernel_(readKernel(keys.map, dimension_)) {
    const std::vector<int> iterations = keys_.list<int>("MaximumNumberOfIterations");
    if (!iterations.empty() && std::ranges::max(iterations) == 0) return;
    keys_.reject(
        "Transform",
        "can be placed on its landmarks, but warpix cannot optimise it. Set MaximumNumberOfIterations "
        "to 0, and refine it in a stage with a BSplineTransform.");
  }

  void beginStage(const StageInputs& inputs, Log& /*log*/) override {
    if (!inputs.hasPointPairs()) keys_.reject("Transform", "has no landmarks. List some in both point sets.");
    checkEquations(keys_, "Transform", kernel_, std::ssize(inputs.fixedPoints), dimension_);
    std::vector<Vector> landmarks = inputs.fixedPoints;
    for (Vector& landmark : landmarks) landmark = inputs.argumentAt(landmark);
    spline_ = std::make_shared<SplineKernelTransform>(dimension_, kernel_, landmarks, inputs.movingPoints);
  }

  Basis beginLevel(int /*level*/) override {
    return {.parametrisation = parametrisation(),
            .start = Parameters(math::LinearNodeCount),
            .parameterCount = std::ssize(spline_->parameters())};
  }

  void setParameters(const Parameters& /*parameters*/) override {}
  std::shared_ptr<const TransformBase> transform() const override { return spline_; }
  int order() const override { return 0; }
  int parametrisation() const override { return math::ParametersAreTranslation; }

 private:
  const ParameterMap& keys_;
  int dimension_;
  SplineKernel kernel_;
  std::shared_ptr<const SplineKernelTransform> spline_;
};

}  // namespace

std::unique_ptr<TransformModel> makeLandmarkModel(const ComponentKeys& keys) {
  return std::make_unique<LandmarkModel>(keys);
}

}  // namespace warpix
