// MultiResolutionRegistrationWithFeatures against the original, with exact neighbours.

#include <cmath>

#include "Common/IO/ImageFile.h"
#include "Common/IO/ParameterFile.h"
#include "Testing/Regression/RegressionTest.h"
#include "Testing/Support/ScratchFolder.h"

namespace warpix::testing {
namespace {

using ::testing::HasSubstr;

const Settings twoFeatures =
    stage("BSpline", correlation) +
    Settings{{"Registration", "MultiResolutionRegistrationWithFeatures"},
             {"Metric", "KNNGraphAlphaMutualInformation"},
             {"Alpha", "0.99"},
             {"KNearestNeighbours", "10"},
             {"FixedImagePyramid", "FixedSmoothingImagePyramid FixedSmoothingImagePyramid"},
             {"MovingImagePyramid", "MovingSmoothingImagePyramid MovingSmoothingImagePyramid"},
             {"Interpolator", "BSplineInterpolator BSplineInterpolator"},
             {"Optimizer", "StandardGradientDescent"},
             {"WriteResultImage", "false"},
             {"DefaultOutputPrecision", "12"}};

const Settings oneStep =
    twoFeatures + Settings{{"ImageSampler", "Grid"},           {"SampleGridSpacing", "3 3"},
                           {"NumberOfResolutions", "1"},       {"MaximumNumberOfIterations", "1"},
                           {"BSplineInterpolationOrder", "3"}, {"SP_a", "1"}};

// The difference to the next voxel along x.
Image slopeOf(const Image& image) {
  const std::vector<double> voxels = voxelsOf(image);
  const Image slope({image.geometry()});
  const int64_t width = image.geometry().size[0];
  for (int64_t at = 0; at < std::ssize(voxels); ++at) {
    const int64_t left = at % width + 1 < width ? at : at - 1;
    slope.values<float>()[at] = static_cast<float>(4 * (voxels[left + 1] - voxels[left]));
  }
  return slope;
}

class FeatureImages : public JudgedTest, public ::testing::WithParamInterface<BackendKind> {
 protected:
  Arguments inputs(const Phantom& phantom) const {
    Arguments flags;
    const auto add = [&](const std::string& name, const Image& image) {
      flags = flags + Arguments{"-" + name, path(name + ".mha")};
      writeImage(image, flags.back());
    };
    add("f0", phantom.fixed());
    add("m0", phantom.moving());
    add("f1", slopeOf(phantom.fixed()));
    add("m1", slopeOf(phantom.moving()));
    if (phantom.masked) {
      add("fMask", phantom.fixedMask());
      add("mMask", phantom.movingMask());
    }
    return flags;
  }
};
WARPIX_ON_BOTH_BACKENDS(FeatureImages);

TEST_P(FeatureImages, ValueAndStepAreTheOriginals) {
  for (const bool masked : {false, true}) {
    const Arguments arguments =
        inputs({.motion = Motion::Smooth, .oblique = !masked, .masked = masked}) + parameters({oneStep});
    const std::string name = masked ? "masked" : "whole";
    const Outcome our = ours("elastix", arguments, on(GetParam()), name);
    ASSERT_TRUE(succeeded(our));
    const Outcome their = original("elastix", arguments, "original-" + name);
    EXPECT_NEAR(our.iterationColumn("2:Metric").back(), their.iterationColumn("2:Metric").back(), 1e-3);

    const auto ourStep = readParameterFile(our.transform()).list<double>("TransformParameters");
    const auto theirStep = readParameterFile(their.transform()).list<double>("TransformParameters");
    ASSERT_EQ(ourStep.size(), theirStep.size());
    double difference = 0, length = 0;
    for (size_t i = 0; i < ourStep.size(); ++i) {
      difference = std::hypot(difference, ourStep[i] - theirStep[i]);
      length = std::hypot(length, theirStep[i]);
    }
    EXPECT_LT(difference, 0.01 * length);
  }
}

TEST_P(FeatureImages, FindAKnownMotionAsWellAsTheOriginal) {
  const Phantom phantom{.motion = Motion::Smooth, .inverted = true};
  const Settings settings = twoFeatures + Settings{{"ImageSampler", "MultiInputRandomCoordinate"},
                                                   {"NumberOfSpatialSamples", "600"},
                                                   {"MaximumNumberOfIterations", "40"},
                                                   {"FinalGridSpacingInPhysicalUnits", "30"},
                                                   {"SP_a", "300"}};
  const Arguments arguments = inputs(phantom) + parameters({settings});
  const Outcome our = ours("elastix", arguments, on(GetParam()));
  ASSERT_TRUE(succeeded(our));
  const double theirs = errorOf(original("elastix", arguments, "original").transform(), phantom);
  std::vector<Point> truths = phantom.probes();
  for (Point& point : truths) point = phantom.truth(point);
  EXPECT_LT(theirs, meanDistance(phantom.probes(), truths) / 3);
  EXPECT_LT(errorOf(our.transform(), phantom), 1.2 * theirs);  // the two draw other samples
  if (GetParam() == BackendKind::Native) return;
  EXPECT_THAT(readText(our.folder / "elastix_opencl.log"),
              ::testing::Not(HasSubstr("Nothing has announced")));
}

using FeatureInputs = RegressionTest;

TEST_F(FeatureInputs, ThatAreMissingGetAWarning) {
  const Outcome outcome = ours("elastix", images({}) + parameters({oneStep}), on(BackendKind::Native));
  ASSERT_TRUE(succeeded(outcome));
  EXPECT_THAT(outcome.console, HasSubstr("2 fixed and 2 moving images, but compares only the 1 and 1"));
}

}  // namespace
}  // namespace warpix::testing
