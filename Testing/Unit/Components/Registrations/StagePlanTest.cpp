#include "Components/Factory/KnownKeys.h"
#include "Testing/Unit/Components/Registrations/TestStage.h"
#include "Testing/Unit/Components/Transforms/TransformTesting.h"

namespace warpix::testing {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;

class StagePlans : public ::testing::Test {
 protected:
  std::string problemWith(const ParameterMap& keys) {
    return errorOf([&] { StagePlan(keys, grid_, grid_, log_); });
  }

  Log log_;
  RandomTransforms random_{1};
  Geometry grid_ = random_.geometry(3, 12, 14);
  StageInputs inputs_ = imagePair(random_, grid_);
};

TEST_F(StagePlans, NameTheNearestComponent) {
  for (const auto& [key, name] :
       {std::pair<std::string, std::string>{"Registration", "MultiResolutionRegistration"},
        {"FixedImagePyramid", "FixedRecursiveImagePyramid"},
        {"MovingImagePyramid", "OpenCLMovingGenericImagePyramid"},
        {"ImageSampler", "RandomCoordinate"},
        {"Interpolator", "LinearInterpolator"},
        {"Metric", "AdvancedNormalizedCorrelation"},
        {"Optimizer", "StandardGradientDescent"},
        {"Transform", "EulerTransform"},
        {"ResampleInterpolator", "FinalLinearInterpolator"},
        {"Resampler", "OpenCLResampler"}}) {
    EXPECT_EQ(problemWith(stageKeys(fmt::format("({} {})", key, name))), "nothing was thrown");
    EXPECT_THAT(problemWith(stageKeys(fmt::format("({} {}x)", key, name))),
                AllOf(HasSubstr("p.txt:1: (" + key), HasSubstr("unknown component \"" + name + "x\""),
                      HasSubstr("The nearest that warpix has: " + name)));
  }
}

TEST_F(StagePlans, ListTheChoicesForAMissingOrStrangeComponent) {
  for (const auto& [key, choice] : {std::pair{"Metric", "AdvancedMeanSquares"},
                                    {"Optimizer", "StandardGradientDescent"},
                                    {"Transform", "AffineTransform"}}) {
    ParameterMap keys = stageKeys("");
    keys.set(key, "Q");
    EXPECT_THAT(problemWith(keys), AllOf(HasSubstr("\"Q\""), HasSubstr(choice)));
    keys.erase(key);
    EXPECT_THAT(problemWith(keys), AllOf(HasSubstr(key), HasSubstr("is needed"), HasSubstr(choice)));
  }
}

TEST_F(StagePlans, RefuseBadValuesByKeyAndLine) {
  const std::string information = " (Metric AdvancedMattesMutualInformation)";
  const std::string spline = " (Transform BSplineTransform)";
  const std::string field = " (Transform DiffeomorphicTransform)";
  for (const auto& [entries, remedy] : std::vector<std::pair<std::string, std::string>>{
           {"(NumberOfResolutions 0)", "from 1 to 16"},
           {"(FixedImageDimension 2)", "which is 3-D"},
           {"(NumberOfSpatialSamples 0)", "from 1 to"},
           {"(SampleGridSpacing 0) (ImageSampler Grid)", "1 voxel or more"},
           {"(SampleRegionSize NaN) (ImageSampler RandomCoordinate)", "above 0"},
           {"(BSplineInterpolationOrder 0)", "no gradient"},
           {"(Metric0NumberOfHistogramBins 3)" + information, "from 4 to"},
           {"(MovingKernelBSplineOrder 4)" + information, "from 0 to 3"},
           {"(MovingImageDerivativeScales 1 NaN 1)", "finite"},
           {"(RequiredRatioOfValidSamples NaN)", "from 0 to 1"},
           {"(RelaxationFactor 1) (Optimizer RegularStepGradientDescent)", "below 1"},
           {"(LineSearchGradientTolerance 0) (Optimizer QuasiNewtonLBFGS)",
            "at least LineSearchValueTolerance"},
           {"(Transform EulerTransform) (Metric TransformRigidityPenalty)", "Use \"BSplineTransform\""},
           {"(BSplineTransformSplineOrder 2) (Metric TransformRigidityPenalty)" + spline, "Use order 3"},
           {"(LocalCorrelationRadius 0) (Metric LocalNormalizedCorrelation)", "from 1 to 100"},
           {"(Interpolator NearestNeighborInterpolator) (Metric MIND)", "LinearInterpolator"},
           {"(Transform EulerTransform) (Metric TransformDiffusionPenalty)", "DiffeomorphicTransform"},
           {"(MaximumStepLength 0) (Optimizer Adam)", "above 0"},
           {"(AdamBeta2 1) (Optimizer Adam)", "to 0.9999"},
           {"(Optimizer QuasiNewtonLBFGS)" + field, "Use \"Adam\""},
           {"(Metric TransformBendingEnergyPenalty)" + field, "TransformDiffusionPenalty"},
           {"(HowToCombineTransforms Add)" + field, "Compose"},
           {"(MinimumJacobianDeterminant 0)" + field, "from 0.001"},
           {"(MaximumNumberOfIterations -1)", "at least 0"},
           {"(ASGDParameterEstimationMethod Guess)", "DisplacementDistribution"},
           {"(Metric1Weight Infinity) (Metric AdvancedMeanSquares AdvancedMeanSquares)", "finite"},
           {"(Metric AdvancedMeanSquares AdvancedMeanSquares) (Registration MultiResolutionRegistration)",
            "MultiMetric"},
           {"(BSplineTransformSplineOrder 1) (Metric TransformBendingEnergyPenalty)" + spline,
            "order 2 or 3"}}) {
    EXPECT_THAT(problemWith(stageKeys(entries)),
                AllOf(HasSubstr("p.txt:1: " + entries.substr(0, entries.find(' '))), HasSubstr(remedy)));
  }
}

TEST_F(StagePlans, AskOnlyForKnownKeys) {
  for (const std::string entries :
       {"(Metric AdvancedMattesMutualInformation AdvancedMeanSquares AdvancedNormalizedCorrelation "
        "TransformBendingEnergyPenalty) (ImageSampler RandomCoordinate Grid RandomSparseMask Full) "
        "(Transform BSplineTransform) (ShowExactMetricValue true) "
        "(FixedImagePyramid FixedGenericImagePyramid FixedRecursiveImagePyramid) "
        "(MovingImagePyramid MovingShrinkingImagePyramid OpenCLMovingGenericImagePyramid)",
        "(Metric AdvancedMeanSquares AdvancedMeanSquares) (UseRelativeWeights true) (Transform "
        "AffineTransform) "
        "(AutomaticTransformInitialization true) (AutomaticTransformInitializationMethod CenterOfGravity) "
        "(CenterOfGravityUsesLowerThreshold true) (LowerThresholdForCenterGravity 300) "
        "(AutomaticParameterEstimation false)",
        "(Transform EulerTransform) (AutomaticScalesEstimation false) (Optimizer StandardGradientDescent) "
        "(ImagePyramidSchedule 1)",
        "(Metric LocalNormalizedCorrelation MIND TransformDiffusionPenalty) (Optimizer Adam) "
        "(Transform DiffeomorphicTransform)",
        "(Transform TranslationTransform) (AutomaticTransformInitialization true)"}) {
    const std::vector<std::string> asked = TestStage(nativeBackend(), entries, inputs_).keys.requestedKeys();
    EXPECT_GT(asked.size(), 50U);
    for (const std::string& key : asked) EXPECT_TRUE(isKnownKey(key)) << key;
  }
  for (const char* key : {"", "7", "Metric1", "NumberOfResolution", "Metric1Wait", "Metrik1Weight"})
    EXPECT_FALSE(isKnownKey(key)) << key;
}

TEST_F(StagePlans, ErodeEachMaskByItsPyramidFactor) {
  const auto isInCube = [](const Vector& at) { return at.head<3>().minCoeff() >= 1 && at.maxCoeff() <= 10; };
  inputs_.moving = inputs_.fixed;
  inputs_.fixedMask = inputs_.movingMask = Mask(ReferenceImage(grid_, isInCube).toImage());
  const auto resultOf = [&](const std::string& entries) {
    TestStage stage(nativeBackend(), "(ImageSampler Full) (CheckNumberOfSamples false) " + entries, inputs_);
    return stage.evaluate().row.terms[0].result;
  };
  const std::string schedule = "(ImagePyramidSchedule 1 1 0) ";
  EXPECT_EQ(resultOf(schedule + "(ErodeMask true)").drawn, 6 * 6 * 8);
  EXPECT_EQ(resultOf(schedule + "(ErodeMask true)").valid, 4 * 4 * 8);
  EXPECT_EQ(resultOf(schedule + "(ErodeMovingMask true)").drawn, 1000);
  EXPECT_THAT(errorOf([&] { resultOf("(ImagePyramidSchedule 2 2 2) (ErodeMask true)"); }),
              HasSubstr("leaves nothing of the moving mask"));
}

}  // namespace
}  // namespace warpix::testing
