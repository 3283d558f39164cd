#include "Testing/Unit/Components/Metrics/MetricTesting.h"

#include <gtest/gtest.h>

#include "Components/Transforms/GridTransforms.h"

namespace warpix::testing {
namespace {

using Nodes = std::vector<Vector>;

// The stage's transform, for parameters that float could not tell apart.
std::shared_ptr<const TransformBase> transformAt(const TestStage& stage, const Nodes& nodes) {
  const int dimension = stage.inputs.fixed.geometry().dimension;
  if (stage.basis.order > 0) {
    DisplacementGrid grid{stage.plan.model->transform()->grid()->geometry, stage.basis.order};
    for (const Vector& node : nodes)
      grid.values.insert(grid.values.end(), node.data(), node.data() + dimension);
    return std::make_shared<BSplineTransform>("BSplineTransform", grid);
  }
  const Vector centre = -stage.basis.worldToBasis.offset, shift = stage.basis.startTranslation + nodes[3];
  const Vector turn = dimension == 2 ? Vector(nodes[0][2], 0, 0, 0) : nodes[0];
  const auto name = stage.keys.require<std::string>("Transform");
  if (name == "EulerTransform") return std::make_shared<EulerTransform>(dimension, turn, shift, centre);
  if (name == "SimilarityTransform")
    return std::make_shared<SimilarityTransform>(dimension, 1 + nodes[1][0], turn, shift, centre);
  Matrix matrix = Matrix::Identity();
  for (int column = 0; column < dimension; ++column) matrix.col(column) += nodes[column];
  return std::make_shared<AffineTransform>(dimension, matrix, shift, centre);
}

}  // namespace

StageInputs sceneOf(uint32_t seed, int dimension, int extras) {
  RandomTransforms random(seed);
  Geometry fixed = random.geometry(dimension, dimension == 2 ? 20 : 10, dimension == 2 ? 30 : 14);
  for (int axis = 0; axis < dimension; ++axis) fixed.origin[axis] += std::copysign(1000, fixed.origin[axis]);
  StageInputs inputs = imagePair(random, fixed);
  if ((extras & Masks) != 0) {
    inputs.fixedMask = ballMask(random, fixed);
    inputs.movingMask = ballMask(random, fixed);
  }
  if ((extras & SplineChain) != 0) {
    inputs.initial.links = {
        {random.bspline(fixed, 3)},
        {random.euler(fixed)},
        {random.bspline(fixed, 2), seed % 2 == 0 ? Combination::Add : Combination::Compose}};
  }
  if ((extras & LinearChain) != 0) inputs.initial.links.push_back({random.affine(fixed)});
  for (int i = 0; i < 150; ++i) {
    inputs.fixedPoints.push_back(random.pointIn(fixed, 0.2));
    inputs.movingPoints.push_back(random.pointIn(fixed));
  }
  return inputs;
}

double normOf(const Parameters& gradient) {
  double squares = 0;
  for (const math::float4 node : gradient) squares += toVector(node).squaredNorm();
  return std::sqrt(squares);
}

StageInputs levelInputsOf(const TestStage& stage) {
  StageInputs level = stage.inputs;
  level.fixed = downloadImage(stage.context.backend, stage.level->pyramidImage(Side::Fixed, 0));
  level.moving = downloadImage(stage.context.backend, stage.level->pyramidImage(Side::Moving, 0));
  return level;
}

void expectDerivatives(const TestStage& stage, const ValueNear& valueNear, const Parameters& parameters,
                       const Parameters& scaledGradient, int directions) {
  const double step =
      stage.keys.require<std::string>("Metric") == "TransformBendingEnergyPenalty" ? 1e-2 : 1e-6;
  const int lanes = stage.basis.order == 0 ? 3 : stage.inputs.fixed.geometry().dimension;
  RandomTransforms random(2);
  for (int i = 0; i < directions; ++i) {
    Nodes ahead, behind;
    double slope = 0;
    for (size_t node = 0; node < parameters.size(); ++node) {
      Vector direction = random.vector(lanes, 1).cwiseSign();
      slope += direction.dot(toVector(scaledGradient[node]));
      if (!stage.basis.stepScales.empty())
        direction = direction.cwiseProduct(toVector(stage.basis.stepScales[node]));
      ahead.emplace_back(toVector(parameters[node]) + step * direction);
      behind.emplace_back(toVector(parameters[node]) - step * direction);
    }
    const double value = valueNear(transformAt(stage, ahead)),
                 rise = value - valueNear(transformAt(stage, behind));
    EXPECT_NEAR(slope, rise / (2 * step), 2e-3 * normOf(scaledGradient) + 1e-6 * std::abs(value));
  }
}

}  // namespace warpix::testing
