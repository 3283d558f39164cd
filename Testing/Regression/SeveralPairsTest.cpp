// Metrics with images, masks and components of their own, against the original on the Full and Grid samplers.

#include <fmt/format.h>

#include <cmath>

#include "Common/IO/ImageFile.h"
#include "Common/IO/ParameterFile.h"
#include "Common/Parameters/ParameterText.h"
#include "Testing/Regression/RegressionTest.h"
#include "Testing/Support/ScratchFolder.h"

namespace warpix::testing {
namespace {

using ::testing::HasSubstr;

const Settings twoMetrics =
    stage("BSpline", correlation) +
    Settings{{"Registration", "MultiMetricMultiResolutionRegistration"},
             {"Metric", "AdvancedNormalizedCorrelation AdvancedMattesMutualInformation"},
             {"Metric0Weight", "0.7"},
             {"Metric1Weight", "0.4"},
             {"FixedImagePyramid", "FixedSmoothingImagePyramid FixedGenericImagePyramid"},
             {"MovingImagePyramid", "MovingGenericImagePyramid MovingSmoothingImagePyramid"},
             {"ImagePyramidSchedule", "3 3"},  // an even factor puts samples on the edges of mask voxels
             {"Interpolator", "BSplineInterpolator LinearInterpolator"},
             {"BSplineInterpolationOrder", "3"},
             {"ImageSampler", "Grid Full"},
             {"NumberOfResolutions", "1"},
             {"MaximumNumberOfIterations", "1"},
             {"Optimizer", "StandardGradientDescent"},
             {"SP_a", "200"},
             {"SP_A", "0"},
             {"DefaultOutputPrecision", "12"}};

struct Case {
  std::string name;
  std::vector<std::string> flags;  // each takes the file of its name
  Settings settings{};
  bool onDevice = false;
};

const std::vector<Case> cases{
    {"TwoPairs", {"-f0", "-f1", "-m0", "-m1"}},
    {"TwoPairsAndFourMasks",
     {"-f0", "-f1", "-m0", "-m1", "-fMask0", "-fMask1", "-mMask0", "-mMask1"},
     {{"ErodeFixedMask1", "false"}, {"ErodeMovingMask0", "false"}},
     true},
    {"MasksForTheFirstPairOnly", {"-f0", "-f1", "-m0", "-m1", "-fMask0", "-mMask0"}},
    {"OneFixedImageAndItsMask", {"-f0", "-m0", "-m1", "-fMask0"}},
    {"OnePairOnTwoPyramids", {"-f0", "-m0", "-fMask0", "-mMask0"}, {{"FixedImagePyramid1Schedule", "4 3"}}},
    {"RelativeWeights",
     {"-f0", "-f1", "-m0", "-m1"},
     {{"UseRelativeWeights", "true"}, {"Metric1RelativeWeight", "0.8"}}},
};

class PairsTest : public JudgedTest {
 protected:
  // The second pair lies on other grids, and shows another motion.
  Arguments inputs(const std::vector<std::string>& flags) const {
    const Phantom first{.motion = Motion::Smooth, .masked = true, .roundNumbers = true};
    const Phantom second{.motion = Motion::Rigid, .oblique = true, .masked = true, .inverted = true};
    Arguments arguments;
    for (const std::string& flag : flags) {
      const Phantom& phantom = flag.back() == '0' ? first : second;
      const bool isFixed = flag[1] == 'f';
      const std::string file = path(flag.substr(1) + ".mha");
      if (flag.size() > 3) {
        writeImage(isFixed ? phantom.fixedMask() : phantom.movingMask(), file);
      } else {
        writeImage(isFixed ? phantom.fixed() : phantom.moving(), file);
      }
      arguments = arguments + Arguments{flag, file};
    }
    return arguments;
  }
};

class SeveralPairs : public PairsTest, public ::testing::WithParamInterface<OnBackend<Case>> {};

TEST_P(SeveralPairs, ValuesAndStepAreTheOriginals) {
  const auto& [test, backend] = GetParam();
  const Arguments arguments = inputs(test.flags) + parameters({twoMetrics + test.settings});
  const Outcome our = ours("elastix", arguments, on(backend));
  ASSERT_TRUE(succeeded(our));
  const Outcome their = original("elastix", arguments, "original");
  for (const char* column : {"2:Metric", "2:Metric0", "2:Metric1"}) {
    const double value = their.iterationColumn(column).back();
    EXPECT_NEAR(our.iterationColumn(column).back(), value, 0.002 * std::abs(value)) << column;
  }

  const auto ourStep = readParameterFile(our.transform()).list<double>("TransformParameters");
  const auto theirStep = readParameterFile(their.transform()).list<double>("TransformParameters");
  ASSERT_EQ(ourStep.size(), theirStep.size());
  double difference = 0, length = 0;
  for (size_t i = 0; i < ourStep.size(); ++i) {
    difference = std::hypot(difference, ourStep[i] - theirStep[i]);
    length = std::hypot(length, theirStep[i]);
  }
  EXPECT_LT(difference, 0.01 * length);
  expectReproduced(our.result(), our.transform(), path("m0.mha"));
}

INSTANTIATE_TEST_SUITE_P(, SeveralPairs, ::testing::ValuesIn(OnBackend<Case>::of(cases)),
                         OnBackend<Case>::nameOf);

using PairInputs = PairsTest;

TEST_F(PairInputs, AreTheSameForWarpixRegister) {
  const Arguments stageFile = parameters({twoMetrics});
  const Outcome expected = ours("elastix", inputs(cases[1].flags) + stageFile, on(BackendKind::Native));
  const Outcome outcome = execute({ourProgram("warpix"),
                                   "register",
                                   "--next-fixed",
                                   path("f1.mha"),
                                   "--fixed-mask",
                                   path("fMask0.mha"),
                                   "--fixed-mask",
                                   path("fMask1.mha"),
                                   path("f0.mha"),
                                   path("m0.mha"),
                                   "--next-moving",
                                   path("m1.mha"),
                                   "--moving-mask",
                                   path("mMask0.mha"),
                                   "--moving-mask",
                                   path("mMask1.mha"),
                                   "-o",
                                   path("warpix"),
                                   "-p",
                                   stageFile[1]},
                                  "warpix", on(BackendKind::Native));
  ASSERT_TRUE(succeeded(outcome));
  ParameterMap keys = readParameterFile(expected.transform());
  keys.set("ImageCoordinates", "Stated");
  EXPECT_EQ(formatParameters(readParameterFile(outcome.transform())), formatParameters(keys));
}

TEST_F(PairInputs, NeedNoPyramidsOfTheirOwnNorAnyForAPenalty) {
  const Arguments images = inputs(cases[0].flags);
  const Settings named =
      twoMetrics + Settings{{"FixedImagePyramid", "FixedSmoothingImagePyramid FixedSmoothingImagePyramid"}};
  const Settings implied = named + Settings{{"FixedImagePyramid", "FixedSmoothingImagePyramid"},
                                            {"Metric", named.at("Metric") + " TransformBendingEnergyPenalty"},
                                            {"Metric2Weight", "0"}};
  const Outcome expected = ours("elastix", images + parameters({named}), on(BackendKind::Native), "named");
  const Outcome outcome = ours("elastix", images + parameters({implied}), on(BackendKind::Native));
  ASSERT_TRUE(succeeded(outcome));
  EXPECT_THAT(outcome.console, HasSubstr("FixedImagePyramid names fewer pyramids than there are images"));
  EXPECT_EQ(outcome.iterationColumn("2:Metric1"), expected.iterationColumn("2:Metric1"));

  const Settings three = named + Settings{{"Metric", named.at("Metric") + " AdvancedMeanSquares"}};
  const Outcome refused = ours("elastix", images + parameters({three}), on(BackendKind::Native), "refused");
  EXPECT_EQ(refused.status, 1);
  EXPECT_THAT(refused.console, HasSubstr("names 3 metrics, but 2 fixed images are given"));
}

TEST_F(PairInputs, PointsMustPairUp) {
  const Arguments job = inputs({"-f0", "-m0"}) + parameters({twoMetrics}) +
                        Arguments{"-fp", write("two.txt", "point\n2\n1 2\n3 4\n")};
  for (const auto& [text, problem] : {std::pair{"index\n1\n1 2\n", "two.txt holds 2 points, but"},
                                      {"point\n2\n1 2\nnan nan\n", "point 2 has no position"},
                                      {"point\n0\n", "holds no points"},
                                      {"point\n2\n1 2 3\n4 5 6\n", "has 3 values"}}) {
    const Outcome outcome =
        ours("elastix", job + Arguments{"-mp", write("moving.txt", text)}, on(BackendKind::Native));
    EXPECT_EQ(outcome.status, 1);
    EXPECT_THAT(outcome.console, HasSubstr(problem));
  }
}

}  // namespace
}  // namespace warpix::testing
