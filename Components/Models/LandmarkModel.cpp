#include "Components/Models/LandmarkModel.h"

#include <algorithm>

#include "Common/Compute/Frames.h"
#include "Common/Image/Bounds.h"
#include "Components/Models/Modes.h"
#include "Components/Transforms/KernelKeys.h"

namespace warpix {
namespace {

// Into the unit ball, where no kernel is large.
AffineMap normalising(const std::vector<Vector>& points, int dimension) {
  Bounds box;
  for (const Vector& point : points) box.include(point);
  const double radius = (box.high - box.low).norm() / 2;
  AffineMap scaling;
  scaling.linear.diagonal().head(dimension).setConstant(radius > 0 ? 1 / radius : 1);
  return scaling.after(AffineMap::shift(-box.centre()));
}

math::ModeShape shapeOf(const SplineKernel& kernel, int count) {
  const int kind = kernel.power() == 2   ? math::ModesAreLogarithmic
                   : kernel.power() == 1 ? math::ModesOfFirstPower
                                         : math::ModesOfThirdPower;
  return {kind, count, 0, 0, static_cast<float>(kernel.even()), static_cast<float>(kernel.outer()), 1, 0};
}

// The spline through these landmarks, which lie in the basis's frame, starts with these displacements.
Modes modesOf(const SplineKernel& kernel, const std::vector<Vector>& landmarks,
              const std::vector<Vector>& displacements, int dimension) {
  const auto count = static_cast<int>(landmarks.size());
  math::ModeShape shape = shapeOf(kernel, count);
  Modes modes(shape);
  std::vector<math::float4> places(count);
  std::ranges::transform(landmarks, places.begin(), toFloat4);
  shape.placesAt = modes.append(places);
  modes.put(0, shape);

  const int block = modes.block = kernel.blockIn(dimension);
  const Eigen::MatrixXd response = splineResponse(kernel, landmarks, dimension);
  modes.response.resize(response.size());
  for (int64_t row = 0; row < response.rows(); ++row) {
    Vector rest = Vector::Zero();
    for (int64_t column = 0; column < response.cols(); ++column) {
      modes.response[row * response.cols() + column] = static_cast<float>(response(row, column));
      const Vector& moved = displacements[column / block];
      rest += response(row, column) *
              (block == 1 ? moved : Vector(Vector::Unit(row % block) * moved[column % block]));
    }
    modes.table[math::FirstAmplitude + row / block] += toFloat4(rest);
  }
  return modes;
}

class LandmarkModel final : public TransformModel {
 public:
  explicit LandmarkModel(const ComponentKeys& keys)
      : keys_(keys.map),
        dimension_(keys.dimension()),
        kernel_(readKernel(keys.map, setting<std::string>(keys.map, "SplineKernelType"), dimension_)) {
    // elastix always fits this kernel with that ratio.
    if (kernel_.type == SplineKernel::ElasticBodyReciprocal && !keys_.has("SplinePoissonRatio"))
      kernel_.poissonRatio = 0.25;
    const std::vector<int> iterations = keys_.list<int>("MaximumNumberOfIterations");
    isOnlyPlaced_ = !iterations.empty() && std::ranges::max(iterations) == 0;
  }

  void beginStage(const StageInputs& inputs, Log& /*log*/) override {
    if (inputs.fixedPoints.empty()) keys_.reject("Transform", "has no landmarks. Give them as fixed points.");
    const int64_t count = std::ssize(inputs.fixedPoints);
    checkEquations(keys_, "Transform", kernel_, count, dimension_, isOnlyPlaced_ ? 2 : 5);
    landmarks_ = inputs.fixedPoints;
    for (Vector& landmark : landmarks_) landmark = inputs.argumentAt(landmark);
    targets_ = inputs.movingPoints.empty() ? landmarks_ : inputs.movingPoints;
    spline_ = nullptr;
    basis_ = {.parametrisation = parametrisation(),
              .start = Parameters(math::LinearNodeCount),
              .parameterCount = count * dimension_};
    if (!isOnlyPlaced_) makeBasis(inputs);
  }

  Basis beginLevel(int /*level*/) override { return basis_; }

  void setParameters(const Parameters& parameters) override {
    if (isOnlyPlaced_) return;
    basis_.start = parameters;
    spline_ = nullptr;
  }

  std::shared_ptr<const TransformBase> transform() const override {
    if (spline_) return spline_;
    std::vector<Vector> targets = targets_;
    for (size_t i = 0; !isOnlyPlaced_ && i < targets.size(); ++i) targets[i] += toVector(basis_.start[i]);
    return spline_ = std::make_shared<SplineKernelTransform>(dimension_, kernel_, landmarks_, targets);
  }

  int order() const override { return isOnlyPlaced_ ? 0 : math::ModeBasis; }
  int parametrisation() const override {
    return isOnlyPlaced_ ? math::ParametersAreTranslation : math::ParametersAreNodes;
  }

 private:
  void makeBasis(const StageInputs& inputs) {
    const auto count = static_cast<int>(landmarks_.size());
    std::vector<Vector> reached = argumentsOver(inputs);
    reached.insert(reached.end(), landmarks_.begin(), landmarks_.end());
    basis_.order = math::ModeBasis;
    basis_.worldToBasis = normalising(reached, dimension_);
    for (int i = 0; i < count; ++i) basis_.startTranslation += (targets_[i] - landmarks_[i]) / count;
    basis_.start = Parameters(count);
    basis_.stepScales.assign(count, math::float4{1, 1, dimension_ > 2 ? 1.0F : 0.0F, 0});
    std::vector<Vector> places, displacements;
    for (int i = 0; i < count; ++i) {
      places.push_back(basis_.worldToBasis(landmarks_[i]));
      displacements.emplace_back(targets_[i] - landmarks_[i] - basis_.startTranslation);
      basis_.offsets.push_back(toFloat4(targets_[i]));
      for (int axis = 0; axis < dimension_; ++axis) basis_.slots.push_back({i, axis});
    }
    SplineKernel scaled = kernel_;
    scaled.relaxation *= std::pow(basis_.worldToBasis.linear(0, 0), kernel_.power());
    basis_.modes = std::make_shared<Modes>(modesOf(scaled, places, displacements, dimension_));
  }

  const ParameterMap& keys_;
  int dimension_;
  SplineKernel kernel_;
  // Without iterations the dearer response is spared, and the levels measure the start of the stage.
  bool isOnlyPlaced_;
  std::vector<Vector> landmarks_, targets_;  // at the start
  Basis basis_;
  mutable std::shared_ptr<const SplineKernelTransform>
      spline_;  // of the present parameters, once it is solved
};

}  // namespace

std::unique_ptr<TransformModel> makeLandmarkModel(const ComponentKeys& keys) {
  return std::make_unique<LandmarkModel>(keys);
}

}  // namespace warpix
