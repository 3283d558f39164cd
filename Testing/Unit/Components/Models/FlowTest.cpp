#include "Components/Models/Flow.h"

#include "Components/Samplers/SampleGrid.h"
#include "Testing/Support/TestBackends.h"
#include "Testing/Unit/Components/Metrics/MetricTesting.h"

namespace warpix::testing {
namespace {

class Flows : public OnBothBackends {
 protected:
  void start(int dimension, const std::string& entries) {
    stage_.emplace(nativeBackend(),
                   "(Transform DiffeomorphicTransform) (FinalGridSpacingInVoxels 1.5) " + entries,
                   sceneOf(dimension, dimension, LinearChain));
    grid_ = stage_->plan.model->transform()->grid()->geometry;
    nodes_ = backend().upload(stage_->basis.start);
    flow_.emplace(backend(), stage_->basis, stage_->basis.flow.value(), nodes_);
  }

  // Gives each node's vector from its point.
  void fill(const Buffer& buffer, const std::function<Vector(const Vector&)>& vectorAt) {
    Parameters vectors;
    for (int64_t node = 0; node < grid_.voxelCount(); ++node)
      vectors.push_back(
          toFloat4(vectorAt(indexToWorld(grid_)(toVector(SampleGrid{.count = grid_.size}.indexOf(node))))));
    backend().write(buffer, std::as_bytes(std::span(vectors)));
  }

  std::shared_ptr<const TransformBase> transform() {
    stage_->plan.model->setParameters(backend().download<math::float4>(nodes_, grid_.voxelCount()));
    return stage_->plan.model->transform();
  }

  double leastDeterminant() {
    const auto own = transform();
    double least = INFINITY;
    for (int i = 0; i < 2000; ++i)
      least = std::min(least, determinantOf(own->spatialJacobian(random_.pointIn(grid_, -0.1))));
    return least;
  }

  double cell() const { return finestSpacingOf(grid_); }

  RandomTransforms random_{1};
  std::optional<TestStage> stage_;
  Geometry grid_;
  Buffer nodes_;
  std::optional<Flow> flow_;
};
WARPIX_ON_BOTH_BACKENDS(Flows);

// Interpolation and smoothing leave a linear field as it is, away from the border.
TEST_P(Flows, ComposeTheTransformWithTheStepThatItsJacobianTurns) {
  for (const int dimension : {2, 3}) {
    start(dimension, "(UpdateSmoothingInCells 0.5)");
    Matrix jacobian = Matrix::Identity();
    for (int axis = 0; axis < dimension; ++axis) jacobian.col(axis) += random_.vector(dimension, 0.2);
    const Vector centre = centreOf(grid_), step = random_.vector(dimension, cell() / 5);
    fill(nodes_,
         [&](const Vector& point) { return Vector((jacobian - Matrix::Identity()) * (point - centre)); });
    fill(flow_->step(), [&](const Vector& /*point*/) { return Vector(step); });
    flow_->advance();
    const Vector expected = centre + jacobian * (jacobian.transpose() * step).normalized() * step.norm();
    EXPECT_LT((transform()->map(centre) - expected).norm(), 1e-3 * step.norm());

    flow_->advance();  // with the step cleared
    EXPECT_LT((transform()->map(centre) - expected).norm(), 1e-3 * step.norm());
  }
}

// From the identity, the nodes become the smoothed step. The widest Gaussian exceeds any local memory.
TEST_P(Flows, SmoothTheStepWithRepeatedEdges) {
  for (const auto& [dimension, sigma] : {std::pair{3, 0.7}, {3, 2.0}, {2, 0.4}, {2, 100.0}}) {
    start(dimension, fmt::format("(UpdateSmoothingInCells {})", sigma));
    std::vector<Vector> expected;
    fill(flow_->step(), [&, own = dimension](const Vector& /*point*/) {
      return expected.emplace_back(random_.vector(own, cell() / 5));
    });
    const int reach = static_cast<int>(std::lround(3 * sigma));
    for (int64_t axis = 0, stride = 1; axis < dimension; stride *= grid_.size[axis++]) {
      const std::vector<Vector> before = expected;
      for (int64_t node = 0; node < grid_.voxelCount(); ++node) {
        const int64_t place = node / stride % grid_.size[axis];
        Vector sum = Vector::Zero();
        double weights = 0;
        for (int i = -reach; i <= reach; ++i) {
          const double weight = std::exp(-0.5 * i * i / (sigma * sigma));
          sum += weight *
                 before[node + (std::clamp<int64_t>(place + i, 0, grid_.size[axis] - 1) - place) * stride];
          weights += weight;
        }
        expected[node] = sum / weights;
      }
    }
    flow_->advance();
    const auto nodes = backend().download<math::float4>(nodes_, grid_.voxelCount());
    double worst = 0;
    for (size_t node = 0; node < nodes.size(); ++node)
      worst = std::max(worst, (toVector(nodes[node]) - expected[node]).norm());
    EXPECT_LT(worst, 1e-5 * cell()) << dimension << "-D, sigma " << sigma;
  }
}

TEST_P(Flows, KeepTheLeastDeterminantUnderWildSteps) {
  for (const int dimension : {2, 3}) {
    start(dimension, "(UpdateSmoothingInCells 0) (MinimumJacobianDeterminant 0.2)");
    for (int i = 0; i < 20; ++i) {
      fill(flow_->step(), [&](const Vector& /*point*/) { return random_.vector(dimension, 100); });
      flow_->advance();
    }
    flow_->removeFolds();
    EXPECT_GT(leastDeterminant(), 0.2);
    EXPECT_LT(leastDeterminant(), 0.8);
  }
}

TEST_P(Flows, RemoveFoldsThatAreThere) {
  for (const int dimension : {2, 3}) {
    start(dimension, "");
    fill(nodes_, [&](const Vector& /*point*/) { return random_.vector(dimension, 5 * cell()); });
    ASSERT_LT(leastDeterminant(), 0);
    flow_->removeFolds();
    EXPECT_GT(leastDeterminant(), 0.01);
  }
}

}  // namespace
}  // namespace warpix::testing
