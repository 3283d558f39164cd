// Values against ReferenceMetric, and gradients against its finite differences.

#include <fmt/format.h>

#include "Common/Base/Specialise.h"
#include "OpenCL/Context.h"
#include "OpenCL/Logger.h"
#include "Testing/Support/Environment.h"
#include "Testing/Support/ReferenceMetric.h"
#include "Testing/Support/TestBackends.h"
#include "Testing/Unit/Components/Metrics/MetricTesting.h"
#include "Testing/Unit/Components/Transforms/TransformTesting.h"

namespace warpix::testing {
namespace {

using ::testing::HasSubstr;

const std::string information = "(Metric AdvancedMattesMutualInformation) ";
const std::string meanSquares = "(Metric AdvancedMeanSquares) ";
const std::string correlation = "(Metric AdvancedNormalizedCorrelation) ";
const std::string bending = "(Metric TransformBendingEnergyPenalty) ";
const std::string normalized = "(Metric NormalizedMutualInformation) ";
const std::string tissue = "(Metric SumSquaredTissueVolumeDifference) ";
const std::string magnitude = "(Metric DisplacementMagnitudePenalty) ";
const std::string pointPairs = "(Metric CorrespondingPointsEuclideanDistanceMetric) ";
const std::string translation = "(Transform TranslationTransform) ";
const std::string euler = "(Transform EulerTransform) ";
const std::string similarity = "(Transform SimilarityTransform) ";
const std::string affine = "(Transform AffineTransform) ";
const std::string coordinates = "(ImageSampler RandomCoordinate) ";
const std::string added = "(HowToCombineTransforms Add) ";

std::string spline(int order) {
  return fmt::format("(Transform BSplineTransform) (BSplineTransformSplineOrder {}) ", order);
}
std::string movingOrder(int order) { return fmt::format("(BSplineInterpolationOrder {}) ", order); }
std::string fixedOrder(int order) {
  return coordinates + fmt::format("(FixedImageBSplineInterpolationOrder {}) ", order);
}
std::string parzenOrders(int fixed, int moving) {
  return fmt::format("(FixedKernelBSplineOrder {}) (MovingKernelBSplineOrder {}) ", fixed, moving);
}

void expectReferenceResults(Backend& backend, const std::string& entries, const StageInputs& inputs) {
  SCOPED_TRACE(inputs.fixed.geometry().sizeText() + " " + entries);
  TestStage stage(backend, entries, inputs);
  const Parameters parameters = stage.displace(1);
  stage.evaluate();  // whatever this leaves behind would spoil the next
  const auto [row, gradient] = stage.evaluate();

  const StageInputs level = levelInputsOf(stage);
  const Sampler& sampler = *stage.level->cost().terms()[0].sampler;
  const auto samples = drawAll(sampler, sampler.set(0), level.fixed.geometry(), level.fixedMask);
  const ReferenceMetric reference(stage.keys, level, samples, stage.plan.model->transform());

  EXPECT_EQ(row.terms[0].result.drawn, reference.drawnCount());
  EXPECT_EQ(row.terms[0].result.valid, reference.validCount());
  // Mutual information is a difference of entropies, so a small value is less precise.
  const double noise = entries.starts_with(information) ? 2e-6 : 1e-12;
  EXPECT_NEAR(row.value(), reference.value(), 5e-5 * std::abs(reference.value()) + noise);
  EXPECT_NEAR(row.gradientNorm, normOf(gradient), 1e-5 * normOf(gradient));
  expectDerivatives(stage, std::bind_front(&ReferenceMetric::valueNear, &reference), parameters, gradient,
                    samples.size() < 10000 ? 3 : 1);
}

std::string randomSettings(RandomTransforms& random, int dimension, bool avoidsVoxels) {
  const std::vector<std::string> samplers{"(ImageSampler Random) ", "(ImageSampler RandomSparseMask) ",
                                          "(ImageSampler Full) ", fixedOrder(random.integer(0, 5))};
  std::string entries = samplers[avoidsVoxels ? 3 : random.integer(0, 3)];
  entries += movingOrder(random.integer(1, 5));
  const int fixedKernel = random.integer(0, 3);
  entries += parzenOrders(fixedKernel, random.integer(0, 3));
  entries += fmt::format("(NumberOfFixedHistogramBins {}) ", random.integer(6, 20));
  entries += fmt::format("(NumberOfMovingHistogramBins {}) ", random.integer(6, 20));
  const auto sometimes = [&](const std::string& more) { entries += random.integer(0, 2) == 0 ? more : ""; };
  sometimes("(UseNormalization true) (FixedLimitRangeRatio 0.1) (MovingLimitRangeRatio 0.05) ");
  sometimes(dimension == 2 ? "(MovingImageDerivativeScales 0.5 2) "
                           : "(MovingImageDerivativeScales 0.5 2 0) ");
  sometimes("(ScaleGradientWithRespectToMovingImageOrientation true) ");
  sometimes("(AutomaticTransformInitialization true) (PassiveEdgeWidth 1) ");
  sometimes(
      "(ImagePyramidSchedule 2 1 1) (FixedImagePyramid FixedGenericImagePyramid) "
      "(MovingImagePyramid MovingRecursiveImagePyramid) ");
  return entries;
}

void expectReferenceResultsForEveryTransform(const std::string& metric, int dimension) {
  RandomTransforms random(metric.size() + dimension);
  for (const std::string& transform :
       {translation, euler, similarity, affine, spline(1), spline(2), spline(3)}) {
    if (metric == bending && transform == spline(1)) continue;
    for (const std::string& combination : {std::string(), added}) {
      for (const int chain : {0, LinearChain | SplineChain}) {
        const int extras = chain | random.integer(Plain, Masks);
        const StageInputs inputs = sceneOf(random.integer(0, 9999), dimension, extras);
        // Voxels can lie on knots, where the last derivative of a spline jumps.
        const bool jumps =
            transform == spline(metric == bending ? 2 : 1) && (metric == bending || metric == tissue);
        const std::string settings = randomSettings(random, dimension, jumps);
        expectReferenceResults(nativeBackend(),
                               fmt::format("{}{}{}{}", metric, transform, combination, settings), inputs);
      }
    }
  }
}

class NativeMetrics : public ::testing::TestWithParam<int> {};
INSTANTIATE_TEST_SUITE_P(Dimension, NativeMetrics, ::testing::Values(2, 3),
                         ::testing::PrintToStringParamName());

TEST_P(NativeMetrics, MutualInformation) { expectReferenceResultsForEveryTransform(information, GetParam()); }
TEST_P(NativeMetrics, MeanSquares) { expectReferenceResultsForEveryTransform(meanSquares, GetParam()); }
TEST_P(NativeMetrics, Correlation) { expectReferenceResultsForEveryTransform(correlation, GetParam()); }
TEST_P(NativeMetrics, BendingEnergy) { expectReferenceResultsForEveryTransform(bending, GetParam()); }
TEST_P(NativeMetrics, NormalizedInformation) {
  expectReferenceResultsForEveryTransform(normalized, GetParam());
}
TEST_P(NativeMetrics, DisplacementMagnitude) {
  expectReferenceResultsForEveryTransform(magnitude, GetParam());
}
TEST_P(NativeMetrics, TissueVolume) { expectReferenceResultsForEveryTransform(tissue, GetParam()); }
TEST_P(NativeMetrics, PointPairs) { expectReferenceResultsForEveryTransform(pointPairs, GetParam()); }

TEST_P(NativeMetrics, NeedNoAvx2) {
  if (!isInFreshProcess({{"WARPIX_HIDE_FEATURES", "avx2"}})) return;
  ASSERT_EQ(instructionSet(), InstructionSet::Baseline);
  expectReferenceResultsForEveryTransform(GetParam() == 2 ? correlation : information, GetParam());
  expectReferenceResults(nativeBackend(), bending + spline(3), sceneOf(1, GetParam(), SplineChain));
}

// A device compiles a program for each metric, dimension, set of orders and kind of chain. These tests
// keep to few programs.
class Metrics : public OnBothBackends {
 protected:
  static void check(const std::string& entries, int dimension, int extras = Plain) {
    expectReferenceResults(backend(), entries, sceneOf(entries.size(), dimension, extras));
  }
};
WARPIX_ON_BOTH_BACKENDS(Metrics);

TEST_P(Metrics, MutualInformationWithCubicSplines) {
  check(information + spline(3) + coordinates, 3, LinearChain);
  check(information + spline(3) + coordinates + "(UseRandomSampleRegion true)", 3, Masks);
}

TEST_P(Metrics, MutualInformationAfterSplines) {
  for (const std::string& transform : {translation, euler, affine})
    check(information + transform + movingOrder(3) + "(ImageSampler RandomSparseMask) ", 3,
          Masks | SplineChain);
  check(information + spline(2) + movingOrder(5) + added, 2, Masks | SplineChain);
}

TEST_P(Metrics, MutualInformationWithEveryParzenWindow) {
  const std::string common = information + affine + fixedOrder(3) + movingOrder(2);
  for (int orders = 0; orders < 16; ++orders) check(common + parzenOrders(orders / 4, orders % 4), 2);
  check(common + "(NumberOfHistogramBins 4) " + parzenOrders(3, 3), 2);
  check(common + "(NumberOfFixedHistogramBins 700) (NumberOfMovingHistogramBins 12)", 2);
  check(common + "(FixedLimitRangeRatio 0) (MovingLimitRangeRatio 0)", 2, Masks);
}

TEST_P(Metrics, MeanSquares) {
  check(meanSquares + spline(1) + movingOrder(4) + "(ImageSampler Grid) (UseNormalization true)", 2, Masks);
  check(meanSquares + affine + added + "(MovingImageDerivativeScales 2 0 0.5)", 3, SplineChain | LinearChain);
}

TEST_P(Metrics, Correlation) {
  check(correlation + euler + "(Interpolator LinearInterpolator) (AutomaticTransformInitialization true)", 2);
  check(correlation + spline(2) + coordinates + movingOrder(3) + "(PassiveEdgeWidth 1)", 3, SplineChain);
}

TEST_P(Metrics, BendingEnergy) {
  check(bending + spline(3), 3, Masks | LinearChain);
  check(bending + spline(2) + coordinates, 2, SplineChain | LinearChain);
  check(bending + euler, 3, SplineChain);
  check(bending + affine, 3, SplineChain);
}

TEST_P(Metrics, TissueVolume) {
  check(tissue + spline(3) + coordinates + "(AirValue 20) (TissueValue -80)", 3,
        Masks | SplineChain | LinearChain);
}

TEST_P(Metrics, NormalizedInformation) {
  for (const char* bins : {"(NumberOfHistogramBins 12)", "(NumberOfFixedHistogramBins 700)"})
    check(normalized + similarity + parzenOrders(1, 3) + bins, 3, Masks);
}

TEST_P(Metrics, Distances) {
  check(magnitude + similarity + "(AutomaticTransformInitialization true)", 2);
  check(pointPairs + spline(3), 3, Masks | SplineChain | LinearChain);
}

TEST_P(Metrics, PointPairsOutsideTheMovingMaskCountForNothing) {
  StageInputs inputs = sceneOf(1, 3, Masks | SplineChain);
  for (Vector& point : inputs.fixedPoints) point.x() += 1000;
  const IterationRow row = TestStage(backend(), pointPairs + spline(3), inputs).evaluate().row;
  EXPECT_EQ(row.value(), 0);
  EXPECT_EQ(row.gradientNorm, 0);
}

TEST_P(Metrics, CorrelationIgnoresALargeOffset) {
  const StageInputs inputs = sceneOf(3, 2, Plain);
  for (float& value : inputs.fixed.values<float>()) value += 30000;
  for (float& value : inputs.moving.values<float>()) value -= 30000;
  expectReferenceResults(backend(), correlation + euler, inputs);
}

TEST_P(Metrics, KeepTheirPrecisionAtAnyIntensityScale) {
  for (const float scale : {1e-6F, 1e6F}) {
    const StageInputs inputs = sceneOf(4, 2, Plain);
    for (const Image& image : {inputs.fixed, inputs.moving}) {
      for (float& value : image.values<float>()) value *= scale;
    }
    expectReferenceResults(backend(), meanSquares + spline(1) + movingOrder(4) + "(UseNormalization true)",
                           inputs);
    expectReferenceResults(backend(), correlation + euler, inputs);
    expectReferenceResults(backend(), information + affine + fixedOrder(3) + movingOrder(2), inputs);
  }
}

TEST_P(Metrics, TakeThinImages) {
  const std::string entries = information + spline(3) + coordinates;
  for (const int64_t slices : {1, 2}) {
    RandomTransforms random(5);
    Geometry grid = random.geometry(3, 14, 20);
    grid.size[2] = slices;
    grid.spacing[2] = 6;
    const StageInputs inputs{imagePair(random, grid).fixed, imagePair(random, grid).fixed};
    expectReferenceResults(backend(), entries, inputs);
  }
}

TEST_P(Metrics, TakeSetsOfSeveralBatches) {
  // The size of a device's batches follows from its memory.
  const auto small = GetParam() == BackendKind::Native
                         ? makeNativeBackend()
                         : makeOpenCLBackend(opencl::Context::shared(openclDevice()),
                                             std::make_shared<opencl::Logger>(), size_t{1} << 20);
  const std::string many =
      fmt::format("(NumberOfSpatialSamples {})", small->queue() != nullptr ? 12001 : 132001);
  expectReferenceResults(*small, correlation + euler + many, sceneOf(6, 2, Masks));
  expectReferenceResults(*small, bending + spline(2) + coordinates + many, sceneOf(6, 2, SplineChain));
  expectReferenceResults(*small,
                         information + spline(2) + movingOrder(5) + "(NumberOfHistogramBins 8) " + many,
                         sceneOf(6, 2, SplineChain));
}

TEST(ForeseenSets, GiveTheBitsOfOthers) {
  const std::string keys = meanSquares + euler + coordinates + "(NumberOfSpatialSamples 30001)";
  for (const auto& [dimension, side] : {std::pair(2, 520), std::pair(3, 66)}) {
    RandomTransforms random(dimension);
    const Geometry grid = random.geometry(dimension, side, side + 2);
    const Image noise({grid});
    std::ranges::generate(noise.values<float>(),
                          [bits = std::minstd_rand()]() mutable { return static_cast<float>(bits() % 100); });
    // Two rounds of reading ahead, and then too few sets for a third.
    constexpr int iterations = 37;
    const auto valuesBy = [&](int batch) {
      TestStage stage(nativeBackend(), keys, {.fixed = noise, .moving = noise});
      stage.displace(1);
      std::vector<double> values;
      while (values.size() < iterations) {
        for (const IterationRow& row : stage.level->cost().iterate({math::StepRule{}, true, 0}, batch))
          values.push_back(row.value());
      }
      return values;
    };
    EXPECT_EQ(valuesBy(iterations), valuesBy(1));
  }
}

class WeightedMetrics : public OnBothBackends {
 protected:
  static CostFunction::Evaluation evaluate(const std::string& entries) {
    TestStage stage(backend(), spline(3) + coordinates + entries, sceneOf(7, 3, Plain));
    stage.displace(1);
    return stage.evaluate();
  }

  // The passive edge gives the parameters scales, which the weights must not see.
  static void expectWeights(const std::string& entries, double first, double second) {
    const std::string edge = "(PassiveEdgeWidth 1) ";
    const auto a = evaluate(edge + information), b = evaluate(edge + bending);
    auto sum =
        evaluate(edge + "(Metric AdvancedMattesMutualInformation TransformBendingEnergyPenalty) " + entries);
    EXPECT_NEAR(sum.row.value(), first * a.row.value() + second * b.row.value(), 1e-5);
    for (size_t node = 0; node < sum.scaledGradient.size(); ++node) {
      sum.scaledGradient[node] -= a.scaledGradient[node] * static_cast<float>(first) +
                                  b.scaledGradient[node] * static_cast<float>(second);
    }
    EXPECT_LT(normOf(sum.scaledGradient), 1e-5 * sum.row.gradientNorm);
  }
};
WARPIX_ON_BOTH_BACKENDS(WeightedMetrics);

TEST_P(WeightedMetrics, AddUpByAbsoluteWeights) {
  expectWeights("", 0.5, 0.5);
  expectWeights("(Metric0Weight 2) (Metric1Weight 30)", 2, 30);
  expectWeights("(Metric0Use false) (Metric1Weight 3)", 0, 3);
}

TEST_P(WeightedMetrics, AddUpByRelativeWeights) {
  const double ratio =
      normOf(evaluate(information).scaledGradient) / normOf(evaluate(bending).scaledGradient);
  expectWeights("(UseRelativeWeights true) (Metric0RelativeWeight 2) (Metric1RelativeWeight 0.3)", 2,
                0.3 * ratio);
}

class BadScenes : public OnBothBackends {
 protected:
  static math::TermResult refusalOf(TestStage& stage) {
    try {
      stage.evaluate();
    } catch (const UnusableMetric& problem) {
      return problem.result();
    }
    ADD_FAILURE() << "The metric was evaluated.";
    return {};
  }

  const std::string everyday_ = information + spline(3) + coordinates;
};
WARPIX_ON_BOTH_BACKENDS(BadScenes);

TEST_P(BadScenes, NeedTheRequiredShareOfValidSamples) {
  const StageInputs inputs = sceneOf(8, 3, Masks);
  const auto result = TestStage(backend(), everyday_, inputs).evaluate().row.terms[0].result;
  const auto requiring = [&](double more) {
    return everyday_ +
           fmt::format("(RequiredRatioOfValidSamples {}) ",
                       (static_cast<double>(result.valid) + more) / static_cast<double>(result.drawn));
  };
  EXPECT_NO_THROW(TestStage(backend(), requiring(-0.5), inputs).evaluate());
  EXPECT_NO_THROW(TestStage(backend(), requiring(0.5) + "(CheckNumberOfSamples false)", inputs).evaluate());
  TestStage strict(backend(), requiring(0.5), inputs);
  EXPECT_EQ(refusalOf(strict).valid, result.valid);
}

TEST_P(BadScenes, WildParametersLeaveNoValidSampleAndNoTrace) {
  TestStage stage(backend(), everyday_ + "(CheckNumberOfSamples false)", sceneOf(9, 3, Masks));
  const auto before = stage.evaluate();
  for (const float wild : {1e4F, -1e30F, INFINITY, NAN}) {
    stage.level->cost().stepper().setParameters(Parameters(stage.basis.start.size(), math::splat(wild)));
    EXPECT_EQ(refusalOf(stage).valid, 0);
  }
  stage.level->cost().stepper().setParameters(stage.basis.start);
  EXPECT_EQ(stage.evaluate().row.gradientNorm, before.row.gradientNorm);
}

TEST_P(BadScenes, BlankImagesExertNoForce) {
  const StageInputs inputs = sceneOf(10, 2, Plain);
  std::ranges::fill(inputs.moving.values<float>(), 0);
  for (const std::string& entries :
       {correlation + euler, information + affine + fixedOrder(3) + movingOrder(2)}) {
    const auto [row, gradient] = TestStage(backend(), entries, inputs).evaluate();
    EXPECT_NEAR(row.value(), 0, 1e-5) << entries;
    EXPECT_LT(normOf(gradient), 1e-12) << entries;
  }
}

TEST_P(BadScenes, NanInAnImageIsNamed) {
  const StageInputs inputs = sceneOf(11, 3, Plain);
  inputs.moving.values<float>()[77] = NAN;
  EXPECT_THAT(errorOf([&] { TestStage(backend(), everyday_, inputs); }), HasSubstr("moving image holds NaN"));
}

// Interpolation reaches beyond a mask that is not eroded.
TEST_P(BadScenes, NanJustOutsideTheMaskIsRefused) {
  StageInputs inputs = sceneOf(12, 3, Plain);
  const std::span<float> values = inputs.moving.values<float>();
  std::ranges::fill(values.last(values.size() / 2), NAN);
  inputs.movingMask = Mask(inputs.moving);
  TestStage stage(backend(), everyday_, inputs);
  const math::TermResult result = refusalOf(stage);
  EXPECT_GT(result.valid, result.drawn / 5);
  EXPECT_TRUE(std::isnan(result.value));
}

}  // namespace
}  // namespace warpix::testing
