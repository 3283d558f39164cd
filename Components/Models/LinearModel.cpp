#include <fmt/ranges.h>

#include <Eigen/Geometry>
#include <cmath>

#include "Common/Compute/Frames.h"
#include "Components/Models/AffineFormModel.h"
#include "Components/Models/Scales.h"
#include "Components/Models/TransformModel.h"
#include "Components/Transforms/AffineForms.h"

namespace warpix {

std::vector<Slot> slotsOf(LinearKind kind, int dimension) {
  std::vector<Slot> slots;
  if (kind == LinearKind::Affine) {
    for (int row = 0; row < dimension; ++row) {
      for (int column = 0; column < dimension; ++column) slots.push_back({column, row});
    }
  } else if (kind != LinearKind::Translation) {
    for (int axis = 3 - EulerTransform::angleCount(dimension); axis < 3; ++axis)
      slots.push_back({math::RotationNode, axis});
  }
  for (int axis = 0; axis < dimension; ++axis) slots.push_back({math::TranslationNode, axis});
  if (kind == LinearKind::Similarity)
    slots.insert(dimension == 2 ? slots.begin() : slots.end(), {math::ScaleNode, 0});
  return slots;
}

namespace {

int parametrisationOf(LinearKind kind, int dimension) {
  if (kind == LinearKind::Similarity)
    return dimension == 2 ? math::ParametersAreScaledEuler : math::ParametersAreScaledVersor;
  if (kind == LinearKind::Translation) return math::ParametersAreTranslation;
  return kind == LinearKind::Euler ? math::ParametersAreEuler : math::ParametersAreNodes;
}

// The parameters for a matrix that a transform of this kind can have.
Parameters nodesOf(const Matrix& matrix, LinearKind kind, int dimension) {
  Parameters nodes(math::LinearNodeCount);
  if (kind == LinearKind::Translation) return nodes;
  if (kind == LinearKind::Affine) {
    for (int column = 0; column < dimension; ++column)
      nodes[column] = toFloat4(Vector(matrix.col(column) - Vector::Unit(column)));
    return nodes;
  }
  const double scale = matrix.col(0).norm();
  Vector turn(0, 0, std::atan2(matrix(1, 0), matrix(0, 0)), 0);
  if (dimension == 3 && kind == LinearKind::Similarity) {
    const Eigen::Quaterniond versor(Eigen::Matrix3d(matrix.topLeftCorner<3, 3>() / scale));
    turn.head<3>() = versor.vec() * std::copysign(1.0, versor.w());
  } else if (dimension == 3) {
    // The last angle is fitted to what the first leaves, which holds in gimbal lock too.
    turn[2] = std::atan2(-matrix(0, 1), matrix(1, 1));
    const Matrix rest = warpix::turn(1, 0, turn[2]) * matrix;
    turn[0] = std::atan2(rest(2, 1), rest(1, 1));
    turn[1] = std::atan2(rest(0, 2), rest(0, 0));
  }
  nodes[math::RotationNode] = toFloat4(turn);
  if (kind == LinearKind::Similarity) nodes[math::ScaleNode][0] = static_cast<float>(scale - 1);
  return nodes;
}

class LinearModel final : public TransformModel {
 public:
  LinearModel(const ComponentKeys& keys, LinearKind kind)
      : keys_(keys.map), kind_(kind), dimension_(keys.dimension()) {}

  void beginStage(const StageInputs& inputs, Log& log) override {
    pose_ = initialPose(kind_, keys_, inputs, log);
    const std::vector<double> scales = parameterScales(kind_, keys_, inputs, pose_);
    const std::vector<Slot> slots = slotsOf(kind_, dimension_);
    basis_ = {.parametrisation = parametrisation(),
              .worldToBasis = AffineMap::shift(-pose_.centre),
              .start = Parameters(math::LinearNodeCount),
              .offsets = Parameters(math::LinearNodeCount),
              .stepScales = Parameters(math::LinearNodeCount),
              .parameterCount = std::ssize(slots)};
    for (size_t i = 0; i < slots.size(); ++i)
      basis_.stepScales[slots[i].node][slots[i].lane] = static_cast<float>(1 / std::sqrt(scales[i]));
    translateBy(pose_.translation);
    seeksStart_ = seeksStart(kind_, keys_, inputs);
    if (!seeksStart_)
      log.detail(fmt::format("Transform parameters are initialized as: {}", transform()->parameters()));
    log.detail(fmt::format("Scales for transform parameters are: {}", scales));
  }

  std::optional<LinearKind> soughtStart() const override {
    return seeksStart_ ? std::optional(kind_) : std::nullopt;
  }

  void startFrom(const AffineMap& found) override {
    translateBy(found(pose_.centre) - pose_.centre);
    basis_.start = nodesOf(found.linear, kind_, dimension_);
  }

  Basis beginLevel(int /*level*/) override { return basis_; }
  void setParameters(const Parameters& parameters) override { basis_.start = parameters; }
  int order() const override { return 0; }
  int parametrisation() const override { return parametrisationOf(kind_, dimension_); }

  std::shared_ptr<const TransformBase> transform() const override {
    return linearTransformOf(basis_, dimension_, widened(basis_.start));
  }

 private:
  // While the parameters are zero.
  void translateBy(const Vector& translation) {
    basis_.startTranslation = pose_.translation = translation;
    const std::vector<Slot> slots = slotsOf(kind_, dimension_);
    const std::vector<double> first = transform()->parameters();
    for (size_t i = 0; i < slots.size(); ++i)
      basis_.offsets[slots[i].node][slots[i].lane] = static_cast<float>(first[i]);
  }

  const ParameterMap& keys_;
  LinearKind kind_;
  int dimension_;
  Pose pose_;
  Basis basis_;
  bool seeksStart_ = false;
};

}  // namespace

LinearParameters widened(std::span<const math::float4> nodes) {
  LinearParameters wide;
  for (size_t node = 0; node < wide.size(); ++node) wide[node] = toVector(nodes[node]);
  return wide;
}

std::shared_ptr<const TransformBase> linearTransformOf(const Basis& basis, int dimension,
                                                       const LinearParameters& nodes) {
  if (math::isForm(basis.parametrisation)) return formTransformOf(basis, dimension, nodes);
  const Vector translation = basis.startTranslation + nodes[math::TranslationNode];
  const Vector centre = -basis.worldToBasis.offset;
  if (basis.parametrisation == math::ParametersAreTranslation)
    return std::make_shared<TranslationTransform>(dimension, translation);
  if (basis.parametrisation != math::ParametersAreNodes) {
    const Vector& rotation = nodes[math::RotationNode];
    const Vector turn = dimension == 2 ? Vector(rotation[2], 0, 0, 0) : rotation;
    if (basis.parametrisation == math::ParametersAreEuler)
      return std::make_shared<EulerTransform>(dimension, turn, translation, centre);
    return std::make_shared<SimilarityTransform>(dimension, 1 + nodes[math::ScaleNode][0], turn, translation,
                                                 centre);
  }
  Matrix matrix = Matrix::Identity();
  for (int column = 0; column < dimension; ++column) matrix.col(column) += nodes[column];
  return std::make_shared<AffineTransform>(dimension, matrix, translation, centre);
}

std::unique_ptr<TransformModel> makeLinearModel(const ComponentKeys& keys, LinearKind kind) {
  return std::make_unique<LinearModel>(keys, kind);
}

}  // namespace warpix
