// The rigidity penalty against its definition in double, and against that one's finite differences.

#include <fmt/format.h>

#include "Testing/Support/TestBackends.h"
#include "Testing/Unit/Components/Registrations/TestStage.h"
#include "Testing/Unit/Components/Transforms/TransformTesting.h"

namespace warpix::testing {
namespace {

using Nodes = std::vector<Vector>;
using Taps = std::array<double, 3>;

const std::string penalty = "(Metric TransformRigidityPenalty) (Transform BSplineTransform) ";
const std::string fixedImage = "(FixedRigidityImageName bones) ";
const std::string movingImage = "(MovingRigidityImageName teeth) ";

class ReferenceRigidity {
 public:
  ReferenceRigidity(const TestStage& stage, const Nodes& nodes)
      : keys_(stage.keys),
        grid_(stage.plan.model->transform()->grid()->geometry, [](const Vector&) { return 0; }) {
    const Geometry& grid = grid_.geometry;
    const bool hasImage = keys_.has("FixedRigidityImageName") || keys_.has("MovingRigidityImageName");
    for (int64_t node = 0; node < grid.voxelCount(); ++node) {
      const Vector place = indexToWorld(grid)(grid_.indexOf(node));
      const Vector moved = place + (isWithin(node, 1, 2) ? filtered(nodes, node, -1, -1) : Vector::Zero());
      grid_.values[node] =
          hasImage ? std::max(rigidityAt(stage, "Fixed", place), rigidityAt(stage, "Moving", moved)) : 1;
    }
  }

  // Whether a node is at least so many from the first and the last on every axis.
  bool isWithin(int64_t node, int fromFirst, int fromLast) const {
    const Vector index = grid_.indexOf(node);
    for (int axis = 0; axis < grid_.geometry.dimension; ++axis) {
      if (index[axis] < fromFirst || index[axis] >= grid_.geometry.size[axis] - fromLast) return false;
    }
    return true;
  }

  // elastix's gradient is the derivative of a linearity whose mixed terms are times both spacings.
  Eigen::Array3d conditions(const Nodes& nodes, bool forGradient = false) const {
    const int dimension = grid_.geometry.dimension;
    const PerAxis& h = grid_.geometry.spacing;
    Eigen::Array3d sums = Eigen::Array3d::Zero();
    double total = 0;
    for (int64_t node = 0; node < std::ssize(nodes); ++node) {
      Matrix jacobian = Matrix::Identity();
      for (int a = 0; a < dimension; ++a) jacobian.col(a) += filtered(nodes, node, a, -1) / h[a];
      Eigen::Array3d own(0, 0, std::pow(determinantOf(jacobian) - 1, 2));
      for (int a = 0; a < dimension; ++a) {
        for (int b = a; b < dimension; ++b) {
          const int power = a == b ? 2 : forGradient ? 3 : 4;
          own[0] += filtered(nodes, node, a, b).squaredNorm() / std::pow(h[a] * h[b], power);
          own[1] += std::pow(jacobian.col(a).dot(jacobian.col(b)) - (a == b ? 1 : 0), 2);
        }
      }
      sums += own * grid_.values[node];
      total += grid_.values[node];
    }
    return sums / total;
  }

 private:
  // Derived along axes a and b, of which -1 is none.
  Vector filtered(const Nodes& nodes, int64_t node, int a, int b) const {
    constexpr std::array<Taps, 3> taps{Taps{1.0 / 6, 4.0 / 6, 1.0 / 6}, {-0.5, 0, 0.5}, {0.5, -1, 0.5}};
    const Geometry& grid = grid_.geometry;
    Vector sum = Vector::Zero();
    for (int neighbour = 0; neighbour < (grid.dimension == 2 ? 9 : 27); ++neighbour) {
      double weight = 1;
      int64_t place = 0, stride = 1;
      for (int axis = 0, rest = neighbour; axis < grid.dimension; stride *= grid.size[axis++], rest /= 3) {
        weight *= taps[(a == axis ? 1 : 0) + (b == axis ? 1 : 0)][rest % 3];
        place += stride *
                 std::clamp<int64_t>(node / stride % grid.size[axis] + rest % 3 - 1, 0, grid.size[axis] - 1);
      }
      if (weight != 0) sum += weight * nodes[place];
    }
    return sum;
  }

  double rigidityAt(const TestStage& stage, const std::string& side, const Vector& point) const {
    const auto name = keys_.find<std::string>(side + "RigidityImageName");
    if (!name) return 0;
    const Image& image = stage.inputs.namedImages.at(*name);
    const Index& size = image.geometry().size;
    const Vector nearest = (worldToIndex(image.geometry())(point).array() + 0.500000001).floor();
    if (nearest.minCoeff() < 0 || (nearest - toVector(size)).maxCoeff() >= 0) return 0;
    const double dilation =
        keys_.get("DilateRigidityImages", true) ? keys_.get("DilationRadiusMultiplier", 1.0) : 0;
    const std::span<const float> values = image.values<float>();
    float largest = 0;
    for (int64_t voxel = 0; voxel < std::ssize(values); ++voxel) {
      bool isInBox = true;
      for (int64_t axis = 0, rest = voxel; axis < 3 && isInBox; rest /= size[axis++]) {
        isInBox = std::abs(static_cast<double>(rest % size[axis]) - nearest[axis]) <=
                  dilation * grid_.geometry.spacing[axis];
      }
      if (isInBox) largest = std::max(largest, values[voxel]);
    }
    return largest;
  }

  const ParameterMap& keys_;
  ReferenceImage grid_;  // holds each node's rigidity
};

class Rigidity : public OnBothBackends {
 protected:
  static StageInputs sceneOf(int dimension) {
    RandomTransforms random(dimension);
    const Geometry fixed = random.geometry(dimension, dimension == 2 ? 60 : 12, dimension == 2 ? 70 : 16);
    StageInputs inputs = imagePair(random, fixed);
    const auto specks = [&](const Geometry& grid) {
      return ReferenceImage(grid,
                            [&](const Vector& index) {
                              return 2 * index[1] < grid.size[1] ? std::max(random.uniform(-1, 1), 0.0) : 0;
                            })
          .toImage();
    };
    inputs.namedImages = {{"bones", specks(fixed)}, {"teeth", specks(inputs.moving.geometry())}};
    return inputs;
  }

  // `weights` are those of the conditions that are used.
  static void check(const std::string& entries, int dimension, const Eigen::Array3d& weights = {1, 1, 1}) {
    SCOPED_TRACE(fmt::format("{}-D {}", dimension, entries));
    TestStage stage(backend(), penalty + entries, sceneOf(dimension));
    Nodes nodes;
    for (const math::float4 node : stage.displace(1)) nodes.push_back(toVector(node));
    stage.evaluate();  // whatever this leaves behind would spoil the next
    const auto [row, gradient] = stage.evaluate();
    const ReferenceRigidity reference(stage, nodes);
    const Eigen::Array3d conditions = reference.conditions(nodes);
    EXPECT_NEAR(row.value(), (conditions * weights).sum(), 1e-4 * row.value());
    for (int i = 0; i < 3; ++i) {
      if (weights[i] == 0) continue;
      EXPECT_NEAR(row.terms[0].result.details[i], conditions[i], 1e-4 * conditions[i]);
    }

    // On the outermost nodes elastix's gradient is no derivative; the comparison with elastix covers those.
    constexpr double step = 1e-4;
    RandomTransforms random(2);
    Nodes ahead = nodes, behind = nodes;
    double slope = 0;
    for (size_t node = 0; node < nodes.size(); ++node) {
      if (!reference.isWithin(node, 1, 1)) continue;
      const Vector direction = random.vector(dimension, 1).cwiseSign();
      slope += direction.dot(toVector(gradient[node]));
      ahead[node] += step * direction;
      behind[node] -= step * direction;
    }
    const double rise =
        ((reference.conditions(ahead, true) - reference.conditions(behind, true)) * weights).sum();
    EXPECT_GT(row.gradientNorm, 0);
    EXPECT_NEAR(slope, rise / (2 * step), 1e-4 * row.gradientNorm);
  }
};
WARPIX_ON_BOTH_BACKENDS(Rigidity);

TEST_P(Rigidity, EachConditionAlone) {
  for (const int dimension : {2, 3}) {
    check("(LinearityConditionWeight 30) (UseOrthonormalityCondition false) (UsePropernessCondition false)",
          dimension, {30, 0, 0});
    check(
        "(UseLinearityCondition false) (CalculateOrthonormalityCondition false) (PropernessConditionWeight "
        "0)",
        dimension, {0, 1, 0});
    check("(UseLinearityCondition false) (OrthonormalityConditionWeight 0) (PropernessConditionWeight 2)",
          dimension, {0, 0, 2});
  }
}

TEST_P(Rigidity, FollowsItsImages) {
  for (const int dimension : {2, 3}) {
    check(fixedImage + "(DilateRigidityImages false)", dimension);
    check(movingImage + "(DilationRadiusMultiplier 0.2)", dimension);
    check(fixedImage + movingImage, dimension);
  }
}

TEST_P(Rigidity, IsZeroWithoutRigidTissue) {
  const StageInputs inputs = sceneOf(2);
  std::ranges::fill(inputs.namedImages.at("bones").values<float>(), 0);
  TestStage stage(backend(), penalty + fixedImage, inputs);
  stage.displace(1);
  const IterationRow row = stage.evaluate().row;
  EXPECT_EQ(row.value(), 0);
  EXPECT_EQ(row.gradientNorm, 0);
}

}  // namespace
}  // namespace warpix::testing
