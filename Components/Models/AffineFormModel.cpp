#include "Components/Models/AffineFormModel.h"

#include <fmt/ranges.h>

#include <Eigen/Geometry>

#include "Common/Compute/Frames.h"
#include "Components/Models/Scales.h"
#include "Components/Transforms/AffineFormTransform.h"
#include "Components/Transforms/AffineForms.h"

namespace warpix {
namespace {

std::vector<Slot> slotsOfFactors(int dimension) {
  std::vector<Slot> slots;
  for (int axis = 3 - EulerTransform::angleCount(dimension); axis < 3; ++axis)
    slots.push_back({math::RotationNode, axis});
  for (const int node : {int{math::ShearNode}, int{math::StretchNode}, int{math::TranslationNode}}) {
    for (int axis = 0; axis < dimension; ++axis) slots.push_back({node, axis});
  }
  return slots;
}

// These two give the parameters of a rotation times a scale.
Parameters logarithmOf(const Matrix& rotation, double scale, int dimension) {
  const Eigen::AngleAxisd turn(Eigen::Matrix3d(rotation.topLeftCorner<3, 3>()));
  Parameters nodes(math::LinearNodeCount);
  for (int column = 0; column < dimension; ++column) {
    Vector own = std::log(scale) * Vector::Unit(column);
    own.head<3>() += turn.angle() * turn.axis().cross(Eigen::Vector3d::Unit(column));
    nodes[column] = toFloat4(own);
  }
  return nodes;
}

Parameters factorsOf(const Matrix& rotation, double scale, int dimension) {
  // The other angles are fitted to what the first leaves, which holds in gimbal lock too.
  const double first = std::atan2(rotation(1, 2), rotation(2, 2));
  const Matrix rest = turn(1, 2, first) * rotation;
  Parameters nodes(math::LinearNodeCount);
  nodes[math::RotationNode] =
      toFloat4(Vector(first, std::atan2(-rest(0, 2), rest(2, 2)), std::atan2(-rest(1, 0), rest(1, 1)), 0));
  for (int axis = 0; axis < dimension; ++axis) nodes[math::StretchNode][axis] = static_cast<float>(scale - 1);
  return nodes;
}

class AffineFormModel final : public TransformModel {
 public:
  AffineFormModel(const ComponentKeys& keys, int parametrisation)
      : keys_(keys.map), dimension_(keys.dimension()), parametrisation_(parametrisation) {
    if (dimension_ > 3)
      keys_.reject("Transform", "needs 2 or 3 dimensions. For a series, use AffineLogStackTransform.");
  }

  void beginStage(const StageInputs& inputs, Log& log) override {
    const Pose pose = initialPose(startKind, keys_, inputs, log);
    const std::vector<double> scales = formScales(parametrisation_, keys_, inputs, pose);
    basis_ = {.parametrisation = parametrisation_,
              .worldToBasis = AffineMap::shift(-pose.centre),
              .startTranslation = pose.translation,
              .start = Parameters(math::LinearNodeCount),
              .offsets = Parameters(math::LinearNodeCount),
              .stepScales = Parameters(math::LinearNodeCount),
              .parameterCount = std::ssize(scales),
              .slots = isLogarithm() ? slotsOf(LinearKind::Affine, dimension_) : slotsOfFactors(dimension_)};
    for (size_t i = 0; i < scales.size(); ++i) {
      const auto [node, lane] = basis_.slots[i];
      basis_.stepScales[node][lane] = static_cast<float>(1 / std::sqrt(scales[i]));
      if (!isLogarithm() && node == math::StretchNode) basis_.offsets[node][lane] = 1;
    }
    seeksStart_ = seeksStart(startKind, keys_, inputs);
    if (!seeksStart_)
      log.detail(fmt::format("Transform parameters are initialized as: {}", transform()->parameters()));
    log.detail(fmt::format("Scales for transform parameters are: {}", scales));
  }

  std::optional<LinearKind> soughtStart() const override {
    return seeksStart_ ? std::optional(startKind) : std::nullopt;
  }

  void startFrom(const AffineMap& found) override {
    const Vector centre = -basis_.worldToBasis.offset;
    basis_.startTranslation = found(centre) - centre;
    const double scale = found.linear.col(0).norm();
    Matrix rotation = found.linear;
    rotation.leftCols(dimension_) /= scale;
    basis_.start = (isLogarithm() ? logarithmOf : factorsOf)(rotation, scale, dimension_);
  }

  Basis beginLevel(int /*level*/) override { return basis_; }
  void setParameters(const Parameters& parameters) override { basis_.start = parameters; }
  int order() const override { return 0; }
  int parametrisation() const override { return parametrisation_; }

  std::shared_ptr<const TransformBase> transform() const override {
    return formTransformOf(basis_, dimension_, widened(basis_.start));
  }

 private:
  // elastix starts them as this kind, and not every affine map that a search might find has a logarithm.
  static constexpr LinearKind startKind = LinearKind::Similarity;

  bool isLogarithm() const { return parametrisation_ == math::ParametersAreLogarithms; }

  const ParameterMap& keys_;
  int dimension_, parametrisation_;
  Basis basis_;
  bool seeksStart_ = false;
};

}  // namespace

std::shared_ptr<const TransformBase> formTransformOf(const Basis& basis, int dimension,
                                                     const LinearParameters& nodes) {
  std::vector<double> leading;
  for (const auto [node, lane] : basis.slots) {
    if (node != math::TranslationNode) leading.push_back(nodes[node][lane] + basis.offsets[node][lane]);
  }
  const bool isLogarithm = basis.parametrisation == math::ParametersAreLogarithms;
  return std::make_shared<AffineFormTransform>(
      isLogarithm ? AffineFormTransform::Logarithm : AffineFormTransform::Factors, dimension, leading,
      basis.startTranslation + nodes[math::TranslationNode], -basis.worldToBasis.offset);
}

std::unique_ptr<TransformModel> makeAffineLogModel(const ComponentKeys& keys) {
  return std::make_unique<AffineFormModel>(keys, math::ParametersAreLogarithms);
}

std::unique_ptr<TransformModel> makeAffineDTIModel(const ComponentKeys& keys) {
  return std::make_unique<AffineFormModel>(
      keys, keys.dimension() == 2 ? math::ParametersArePlaneFactors : math::ParametersAreFactors);
}

}  // namespace warpix
