// Whole registrations must find a known transform, and describe it so that the original transformix agrees.

#include "Testing/Regression/RegressionTest.h"

namespace warpix::testing {
namespace {

using ::testing::Contains;
using ::testing::Each;

struct Case {
  std::string name;
  Phantom phantom;
  std::vector<Settings> stages;
  bool onDevice = false;
  bool startsAcrossGap = false;  // by -t0
};

const Settings automaticStart{{"AutomaticTransformInitialization", "true"}};
const Settings add{{"HowToCombineTransforms", "Add"}};

Settings sampler(const std::string& name) { return {{"ImageSampler", name}}; }

std::vector<Case> flatCases() {
  return {
      {"TranslationRandom", {}, {stage("Translation", meanSquares) + sampler("Random")}, true},
      {"TranslationGradientDescentShrinking",
       {.mirrored = true},
       {stage("Translation", correlation) + sampler("Full") + pyramids("Shrinking") +
        Settings{{"Optimizer", "StandardGradientDescent"}, {"SP_a", "200"}}}},
      {"EulerGridCubicRecursive",
       {.motion = Motion::Rigid, .oblique = true},
       {stage("Euler", correlation) + sampler("Grid") + bSplineInterpolator(3) + pyramids("Recursive")},
       true},
      {"EulerFromInitialTransform",
       {.motion = Motion::Rigid, .far = true, .gap = 300},
       {stage("Euler", correlation) + bSplineInterpolator(3)},
       true,
       true},
      {"EulerFromCentresOfGravity",
       {.motion = Motion::Rigid, .gap = -150},
       {stage("Euler", meanSquares) + automaticStart +
        Settings{{"AutomaticTransformInitializationMethod", "CenterOfGravity"}}}},
      {"AffineGenericInverted",
       {.motion = Motion::Affine, .mirrored = true, .inverted = true},
       {stage("Affine", mutualInformation) + pyramids("Generic")},
       true},
      {"AffineMaskedGivenScales",
       {.motion = Motion::Affine, .oblique = true, .masked = true},
       {stage("Affine", meanSquares) + bSplineInterpolator(2) +
        Settings{{"AutomaticScalesEstimation", "false"}, {"Scales", "500"}}}},
      {"BSplineFar",
       {.motion = Motion::Smooth, .oblique = true, .far = true},
       {stage("BSpline", mutualInformation) + Settings{{"MaximumNumberOfIterations", "300"}}},
       true},
      {"BSplineSampleRegions",
       {.motion = Motion::Smooth},
       {stage("Affine", mutualInformation),
        stage("BSpline", mutualInformation) + Settings{{"UseRandomSampleRegion", "true"},
                                                       {"SampleRegionSize", "45 45"},
                                                       {"MaximumNumberOfIterations", "300"}}},
       true},
      {"QuadraticBSplineDisplacementDistribution",
       {.motion = Motion::Smooth, .mirrored = true},
       {stage("Affine", correlation),
        stage("BSpline", correlation) +
            Settings{{"BSplineTransformSplineOrder", "2"},
                     {"ASGDParameterEstimationMethod", "DisplacementDistribution"},
                     {"FinalBSplineInterpolationOrder", "1"}}}},
      {"RecursiveBSplineAddedWithBending",
       {.motion = Motion::Smooth, .mirrored = true},
       {stage("Translation", meanSquares),
        stage("RecursiveBSpline", correlation) + withBendingPenalty(correlation, 1) + add},
       true},
  };
}

std::vector<Case> solidCases() {
  return {
      {"TranslationShrinking",
       {.dimension = 3, .far = true, .inverted = true},
       {stage("Translation", mutualInformation) + pyramids("Shrinking") + sampler("Random")}},
      {"EulerSparseMask",
       {.dimension = 3, .motion = Motion::Rigid, .oblique = true, .far = true, .masked = true},
       {stage("Euler", meanSquares) + sampler("RandomSparseMask")},
       true},
      {"AffineOpenCLNames",
       {.dimension = 3, .motion = Motion::Affine, .oblique = true, .mirrored = true, .gap = 200},
       {stage("Affine", mutualInformation) + automaticStart + openclComponents},
       true},
      {"ThreeStagesComposed",
       {.dimension = 3, .motion = Motion::Smooth, .oblique = true, .far = true},
       {stage("Euler", meanSquares), stage("Affine", mutualInformation), stage("BSpline", mutualInformation)},
       true},
      {"BSplineWithBending",
       {.dimension = 3, .motion = Motion::Smooth, .mirrored = true, .gap = 300},
       {stage("Affine", mutualInformation),
        stage("RecursiveBSpline", mutualInformation) + withBendingPenalty(mutualInformation, 1)},
       true,
       true},
      {"BSplineAddedRecursive",
       {.dimension = 3, .motion = Motion::Smooth},
       {stage("Affine", correlation) + pyramids("Recursive"),
        stage("BSpline", correlation) + pyramids("Recursive") + bSplineInterpolator(3) + add +
            Settings{{"ResultImagePixelType", "short"}}}},
  };
}

class Recovery : public JudgedTest, public ::testing::WithParamInterface<OnBackend<Case>> {
 protected:
  Arguments initialTransform(const Phantom& phantom) const {
    const std::string dimension = std::to_string(phantom.dimension);
    const std::string shift = std::to_string(phantom.gap) + (phantom.dimension == 2 ? " 0" : " 0 0");
    return {"-t0", write("initial.txt", parameterText({{"Transform", "TranslationTransform"},
                                                       {"NumberOfParameters", dimension},
                                                       {"TransformParameters", shift},
                                                       {"FixedImageDimension", dimension},
                                                       {"MovingImageDimension", dimension}}))};
  }
};

TEST_P(Recovery, FindsTheKnownTransform) {
  const auto& [test, backend] = GetParam();
  Arguments arguments = images(test.phantom) + parameters(test.stages);
  if (test.startsAcrossGap) arguments = arguments + initialTransform(test.phantom);
  const Outcome outcome = ours("elastix", arguments, on(backend));
  ASSERT_TRUE(succeeded(outcome));
  EXPECT_THAT(outcome.devices(), Contains(deviceName(backend)));
  EXPECT_THAT(outcome.devices(), Each(deviceName(backend)));

  // The error starts above 3 mm, and the voxels measure 1.2 to 2.8 mm.
  const int last = static_cast<int>(test.stages.size()) - 1;
  EXPECT_LT(errorOf(outcome.transform(last), test.phantom),
            test.phantom.motion == Motion::Smooth ? 0.3 : 0.1);
  expectReproduced(outcome.result(last), outcome.transform(last), path("moving.mha"));
}

INSTANTIATE_TEST_SUITE_P(Flat, Recovery, ::testing::ValuesIn(OnBackend<Case>::of(flatCases())),
                         OnBackend<Case>::nameOf);
INSTANTIATE_TEST_SUITE_P(Solid, Recovery, ::testing::ValuesIn(OnBackend<Case>::of(solidCases())),
                         OnBackend<Case>::nameOf);

}  // namespace
}  // namespace warpix::testing
