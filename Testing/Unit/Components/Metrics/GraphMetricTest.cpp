// Values against ReferenceGraphMetric, and gradients against its finite differences.

#include <fmt/format.h>

#include "Common/Base/Specialise.h"
#include "Testing/Support/Environment.h"
#include "Testing/Support/ReferenceGraphMetric.h"
#include "Testing/Support/TestBackends.h"
#include "Testing/Unit/Components/Metrics/MetricTesting.h"
#include "Testing/Unit/Components/Transforms/TransformTesting.h"

namespace warpix::testing {
namespace {

const std::string metric = "(Metric KNNGraphAlphaMutualInformation) ";
const std::string features = metric + "(Registration MultiResolutionRegistrationWithFeatures) ";
const std::string coordinates = "(ImageSampler MultiInputRandomCoordinate) (NumberOfSpatialSamples 300) ";
const std::string spline = "(Transform BSplineTransform) ";
const std::string affine = "(Transform AffineTransform) ";

// Further features are noise: the last of each side on a grid of its own.
StageInputs sceneWith(int fixedFeatures, int movingFeatures, int dimension, int extras = Plain) {
  StageInputs inputs = sceneOf(3, dimension, extras);
  RandomTransforms random(5);
  const auto add = [&](int count, const Image& first, MoreInputs& more) {
    for (int i = 1; i < count; ++i) {
      const Geometry grid =
          i + 1 < count ? first.geometry() : imagePair(random, inputs.fixed.geometry()).moving.geometry();
      more.images.push_back(
          ReferenceImage(grid, [&](const Vector& /*index*/) { return random.uniform(-90, 90); }).toImage());
    }
  };
  add(fixedFeatures, inputs.fixed, inputs.moreFixed);
  add(movingFeatures, inputs.moving, inputs.moreMoving);
  return inputs;
}

// Where `orders` has none for an image, it is 1.
struct Orders {
  std::vector<int> fixed{}, moving{};
};

void expectReferenceResults(Backend& backend, const std::string& entries, const StageInputs& inputs,
                            const Orders& orders = {}) {
  SCOPED_TRACE(entries);
  TestStage stage(backend, entries, inputs);
  const Parameters parameters = stage.displace(1);
  stage.evaluate();  // whatever this leaves behind would spoil the next
  const auto [row, gradient] = stage.evaluate();

  const auto featuresOf = [&](Side side, const std::vector<int>& own) {
    std::vector<ReferenceGraphMetric::Feature> all;
    for (int i = 0; i < std::ssize(stage.plan.pyramidsOf(side)); ++i) {
      const int order = i < std::ssize(own) ? own[i] : 1;
      const ReferenceImage image(downloadImage(backend, stage.level->pyramidImage(side, i)));
      all.push_back({image.prefiltered(order), order});
    }
    return all;
  };
  const Sampler& sampler = *stage.level->cost().terms()[0].sampler;
  const ReferenceGraphMetric reference(
      stage.keys, stage.inputs, featuresOf(Side::Fixed, orders.fixed),
      featuresOf(Side::Moving, orders.moving),
      drawAll(sampler, sampler.set(0), inputs.fixed.geometry(), inputs.fixedMask),
      stage.plan.model->transform());

  EXPECT_EQ(row.terms[0].result.drawn, reference.drawnCount());
  EXPECT_EQ(row.terms[0].result.valid, reference.validCount());
  const double value = reference.valueNear(stage.plan.model->transform());
  EXPECT_NEAR(row.value(), value, 5e-5 * std::abs(value));
  EXPECT_GT(normOf(gradient), 0);
  expectDerivatives(stage, std::bind_front(&ReferenceGraphMetric::valueNear, &reference), parameters,
                    gradient);
}

// A device compiles programs for each dimension, order and kind of chain. These tests keep to few.
class GraphMetric : public OnBothBackends {};
WARPIX_ON_BOTH_BACKENDS(GraphMetric);

TEST_P(GraphMetric, FeaturesWithSplines) {
  expectReferenceResults(backend(), features + spline + coordinates + "(Alpha 0.99)",
                         sceneWith(3, 4, 3, Masks | LinearChain));
}

TEST_P(GraphMetric, AnyNumberOfNeighbours) {
  // 150 are more than a device has buckets, and 400 more than there are samples.
  for (const int neighbours : {1, 50, 150, 400}) {
    expectReferenceResults(
        backend(), fmt::format("{}{}{}(KNearestNeighbours {})", features, spline, coordinates, neighbours),
        sceneWith(3, 2, 3));
  }
}

TEST_P(GraphMetric, WeightsBeyondTheRangeOfAFloat) {
  StageInputs inputs = sceneWith(15, 15, 3);
  for (float& value : inputs.fixed.values<float>()) value *= 1e7F;
  expectReferenceResults(backend(), features + spline + coordinates + "(Alpha 0)", inputs);
}

TEST_P(GraphMetric, EqualSamplesAreNoNeighboursAndTheFirstWinsATie) {
  StageInputs inputs = sceneWith(1, 2, 3);
  for (float& value : inputs.fixed.values<float>()) value = 64 * std::round(value / 64);
  expectReferenceResults(backend(), features + spline + "(ImageSampler Random)", inputs, {.fixed = {0}});
}

TEST_P(GraphMetric, OnePairNeedsNoRegistrationOfItsOwn) {
  expectReferenceResults(backend(), metric + affine + coordinates + "(KNearestNeighbours 8)",
                         sceneWith(1, 1, 3));
}

TEST_P(GraphMetric, AValueAloneIsTheSame) {
  TestStage stage(backend(),
                  features + spline +
                      "(ImageSampler Grid) (ShowExactMetricValue true) "
                      "(ExactMetricSampleGridSpacing 2 2 2)",
                  sceneWith(2, 2, 3));
  IterationRow row = stage.evaluate().row;
  stage.level->cost().measureExactly(row);
  EXPECT_GT(row.value(), 1);
  EXPECT_EQ(row.terms[0].exact.value, row.terms[0].result.value);
}

TEST(NativeGraphMetric, EveryTransformAndEachImagesOwnInterpolator) {
  const std::string orders =
      "(FixedImageBSplineInterpolationOrder 2) (FixedImageInterpolatorBSplineOrder 1 3 0) "
      "(Interpolator BSplineInterpolator LinearInterpolator BSplineInterpolator) (BSplineInterpolationOrder "
      "3) "
      "(Interpolator2BSplineInterpolationOrder 5) ";
  for (const auto& [transform, dimension] :
       {std::pair{"Translation", 2}, {"Euler", 3}, {"Similarity", 2}, {"Affine", 2}, {"BSpline", 2}}) {
    expectReferenceResults(
        nativeBackend(),
        fmt::format("{}{}{}(Transform {}Transform)", features, coordinates, orders, transform),
        sceneWith(3, 3, dimension, SplineChain), {{2, 3, 0}, {3, 1, 5}});
  }
}

TEST(NativeGraphMetric, NeedsNoAvx2) {
  if (!isInFreshProcess({{"WARPIX_HIDE_FEATURES", "avx2"}})) return;
  ASSERT_EQ(instructionSet(), InstructionSet::Baseline);
  expectReferenceResults(nativeBackend(), features + affine + coordinates, sceneWith(2, 3, 2));
}

TEST(NativeGraphMetric, RefusesWhatItCannotDo) {
  for (const auto& [entries, problem] : std::vector<std::pair<std::string, std::string>>{
           {features + "(Alpha 1)", "below 1"},
           {features + "(KNearestNeighbours 0)", "from 1 to 1000"},
           {features + "(TreeSearchType Quick)", "\"Priority\""},
           {features + "(Interpolator BSplineInterpolator NearestNeighborInterpolator)", "no gradient"},
           {features + "(NumberOfSpatialSamples 2000000)", "compares all pairs"},
           {"(Registration MultiResolutionRegistrationWithFeatures)", "cannot compare feature images"}}) {
    const auto evaluate = [&, &own = entries] {
      TestStage(nativeBackend(), own, sceneWith(2, 2, 2)).evaluate();
    };
    EXPECT_THAT(evaluate, ::testing::ThrowsMessage<Error>(::testing::HasSubstr(problem)));
  }
}

}  // namespace
}  // namespace warpix::testing
