// Values against plain references, and gradients against their finite differences.

#include "Common/Base/Specialise.h"
#include "Testing/Support/Environment.h"
#include "Testing/Support/ReferenceDenseMetric.h"
#include "Testing/Support/TestBackends.h"
#include "Testing/Unit/Components/Metrics/MetricTesting.h"

namespace warpix::testing {
namespace {

const std::string correlation = "(Metric LocalNormalizedCorrelation) ";
const std::string mind = "(Metric MIND) ";
// The nodes of a field or a linear transform gather their forces. For a spline the voxels scatter them, with
// mirrored derivatives in the moving image's outer half voxel. Masks keep those out.
const std::string field = "(Transform DiffeomorphicTransform) (FinalGridSpacingInVoxels 2.3) ";
const std::string spline = "(Transform BSplineTransform) ";
const std::string euler = "(Transform EulerTransform) ";

void expectReferenceResults(Backend& backend, const std::string& entries, const StageInputs& inputs) {
  SCOPED_TRACE(inputs.fixed.geometry().sizeText() + " " + entries);
  TestStage stage(backend, entries, inputs);
  const auto start = stage.plan.model->transform();
  const Parameters parameters = stage.displace(1);
  stage.evaluate();  // whatever this leaves behind would spoil the next
  const auto [row, gradient] = stage.evaluate();
  const auto present = stage.plan.model->transform();
  const ReferenceDenseMetric reference(stage.keys, levelInputsOf(stage), start, present);

  EXPECT_EQ(row.terms[0].result.drawn, reference.sharedCount());
  EXPECT_EQ(row.terms[0].result.valid, reference.validCount());
  EXPECT_NEAR(row.value() / reference.valueNear(present), 1, 1e-4);
  expectDerivatives(stage, std::bind_front(&ReferenceDenseMetric::valueNear, &reference), parameters,
                    gradient, 2);
}

// A device compiles a program for each metric, dimension, set of orders and kind of chain.
class DenseMetrics : public OnBothBackends {
 protected:
  static void check(const std::string& entries, int dimension, int extras = Plain) {
    expectReferenceResults(backend(), entries, sceneOf(entries.size(), dimension, extras));
  }
};
WARPIX_ON_BOTH_BACKENDS(DenseMetrics);

TEST_P(DenseMetrics, LocalCorrelationOnAField) {
  check(correlation + field, 3, LinearChain);
  check(correlation + field + "(LocalCorrelationEmphasis 0.8) (LocalCorrelationRadius 1)", 3, Masks);
  check(correlation + field + "(LocalCorrelationRadius 9) (LocalContrastFloor 0.5)", 2, Masks);
  check(correlation + field +
            "(InverseCorrelationWeight 0.2) (ScaleToWholeImage true) (LocalContrastFloor 0.5)",
        2, Masks);
}

TEST_P(DenseMetrics, LocalCorrelationOnWideCells) {
  check(correlation + "(Transform DiffeomorphicTransform) (FinalGridSpacingInVoxels 4.4)", 3, LinearChain);
  check(correlation + "(Transform DiffeomorphicTransform) (FinalGridSpacingInVoxels 8)", 2, Masks);
}

TEST_P(DenseMetrics, LocalCorrelationOnOtherTransforms) {
  check(correlation + euler, 3, Masks);
  check(correlation + "(Transform AffineTransform) ", 3, LinearChain);
  check(correlation + spline + "(BSplineInterpolationOrder 3)", 2, Masks | SplineChain);
}

// Work is cut into tiles of 32 x 16 voxels, or into runs of 128 and bands of 40 rows.
TEST_P(DenseMetrics, LocalCorrelationAcrossTheSeamsOfItsWork) {
  for (const auto& [size, radius] : {std::pair{Index{35, 43, 7, 1, 1}, 3}, {Index{131, 42, 1, 1, 1}, 4}}) {
    RandomTransforms random(radius);
    Geometry grid = random.geometry(size[2] > 1 ? 3 : 2, 10, 14);
    grid.size = size;
    expectReferenceResults(backend(),
                           fmt::format("{}{}(LocalCorrelationRadius {}) (ImagePyramidSchedule 1 1 1)",
                                       correlation, field, radius),
                           imagePair(random, grid));
  }
}

TEST_P(DenseMetrics, SelfSimilarity) {
  check(mind + field + "(MINDSigma 0.6)", 3, Masks | LinearChain);
  check(mind + field, 2);
  check(mind + euler + "(MINDDistance 3) (MINDSigma 1.5)", 2, Masks);
}

TEST_P(DenseMetrics, IgnoreTheScaleAndOffsetOfIntensities) {
  const StageInputs inputs = sceneOf(1, 2, Plain);
  for (float& value : inputs.fixed.values<float>()) value += 30000;
  for (float& value : inputs.moving.values<float>()) value *= -1e-6F;
  expectReferenceResults(backend(), correlation + field, inputs);
  expectReferenceResults(backend(), mind + field, inputs);
}

TEST_P(DenseMetrics, BlankImagesExertNoForce) {
  const StageInputs inputs = sceneOf(2, 2, Plain);
  std::ranges::fill(inputs.moving.values<float>(), 0);
  for (const std::string& entries : {correlation + field, mind + field})
    EXPECT_EQ(TestStage(backend(), entries, inputs).evaluate().row.gradientNorm, 0) << entries;
}

TEST_P(DenseMetrics, WildParametersAreRefusedAndLeaveNoTrace) {
  TestStage stage(backend(), correlation + field, sceneOf(3, 3, Masks));
  const double before = stage.evaluate().row.gradientNorm;
  Stepper& stepper = stage.level->cost().stepper();
  for (const float wild : {1e4F, -1e30F, INFINITY, NAN}) {
    stepper.setParameters(Parameters(stage.basis.start.size(), math::splat(wild)));
    EXPECT_THROW(stage.evaluate(), UnusableMetric);
  }
  stepper.setParameters(stage.basis.start);
  EXPECT_EQ(stage.evaluate().row.gradientNorm, before);
}

double diffusionOf(const std::shared_ptr<const TransformBase>& transform) {
  const DisplacementGrid& grid = *transform->grid();
  const Geometry& nodes = grid.geometry;
  double sum = 0;
  for (int64_t axis = 0, stride = nodes.dimension; axis < nodes.dimension; stride *= nodes.size[axis++]) {
    for (int64_t at = 0; at < std::ssize(grid.values); ++at) {
      if (at / stride % nodes.size[axis] + 1 < nodes.size[axis])
        sum += std::pow((grid.values[at + stride] - grid.values[at]) / nodes.spacing[axis], 2);
    }
  }
  return sum / static_cast<double>(nodes.voxelCount());
}

TEST_P(DenseMetrics, Diffusion) {
  for (const auto& [transform, dimension] : {std::pair{field, 3}, {spline, 2}}) {
    TestStage stage(backend(), "(Metric TransformDiffusionPenalty) " + transform,
                    sceneOf(4, dimension, LinearChain));
    const Parameters parameters = stage.displace(1);
    const auto [row, gradient] = stage.evaluate();
    EXPECT_NEAR(row.value() / diffusionOf(stage.plan.model->transform()), 1, 1e-5);
    expectDerivatives(stage, diffusionOf, parameters, gradient);
  }
}

TEST_P(DenseMetrics, DiffusionCountsFromTheRest) {
  TestStage stage(backend(), "(Metric TransformDiffusionPenalty) " + field, sceneOf(4, 3, LinearChain));
  Parameters nodes = stage.displace(1);
  const auto [plain, plainGradient] = stage.evaluate();
  stage.basis.rest = stage.displace(2);
  std::ranges::transform(nodes, stage.basis.rest, nodes.begin(), std::plus());
  stage.level.emplace(stage.context, 0, stage.basis).cost().stepper().setParameters(nodes);
  const auto [row, gradient] = stage.evaluate();
  EXPECT_NEAR(row.value() / plain.value(), 1, 1e-4);
  EXPECT_NEAR(row.gradientNorm / plain.gradientNorm, 1, 1e-4);
}

TEST(NativeDenseMetrics, NeedNoAvx2) {
  if (!isInFreshProcess({{"WARPIX_HIDE_FEATURES", "avx2"}})) return;
  ASSERT_EQ(instructionSet(), InstructionSet::Baseline);
  expectReferenceResults(nativeBackend(), correlation + field, sceneOf(5, 3, Masks));
  expectReferenceResults(nativeBackend(), mind + field, sceneOf(5, 2, Masks | SplineChain));
}

}  // namespace
}  // namespace warpix::testing
