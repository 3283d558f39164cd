#include "Common/IO/ImageFile.h"
#include "Common/Image/PixelConversion.h"
#include "Testing/Regression/RegressionTest.h"
#include "Testing/Support/ScratchFolder.h"

namespace warpix::testing {
namespace {

using ::testing::AllOf;
using ::testing::Contains;
using ::testing::HasSubstr;
using ::testing::Not;

class WarpixCommand : public JudgedTest {
 protected:
  Outcome warpix(const Arguments& arguments, const Environment& environment = on(BackendKind::Native)) const {
    return execute(Arguments{ourProgram("warpix")} + arguments, output_, environment);
  }

  Outcome registerPair(const Arguments& arguments, const std::string& fixed = "fixed.mha",
                       const std::string& moving = "moving.mha") const {
    return warpix(Arguments{"register", path(fixed), path(moving), "-o", path(output_)} + arguments);
  }

  void expectPresetRecovers(const std::string& preset, const Phantom& phantom, double tolerance) const {
    images(phantom);
    const Outcome outcome = registerPair({"--preset", preset});
    ASSERT_TRUE(succeeded(outcome));
    EXPECT_THAT(outcome.log, Not(HasSubstr("WARNING")));
    const int last = preset == "bspline" ? 1 : 0;
    EXPECT_LT(errorOf(outcome.transform(last), phantom), tolerance);
    EXPECT_EQ(readImageInfo(outcome.result(last)).pixelType, PixelType::Int16);
    expectReproduced(outcome.result(last), outcome.transform(last), path("moving.mha"));
  }

  const std::string output_ = "new results [ü]";
};

TEST_F(WarpixCommand, RigidPreset) {
  expectPresetRecovers("rigid", {.dimension = 3, .motion = Motion::Rigid, .gap = 200, .inverted = true}, 0.1);
}
TEST_F(WarpixCommand, AffinePreset) {
  expectPresetRecovers("affine", {.motion = Motion::Affine, .gap = 200}, 0.1);
}
TEST_F(WarpixCommand, BSplinePresetInTwoDimensions) {
  expectPresetRecovers("bspline", {.motion = Motion::Smooth, .oblique = true}, 0.3);
}
TEST_F(WarpixCommand, BSplinePresetInThreeDimensions) {
  expectPresetRecovers("bspline", {.dimension = 3, .motion = Motion::Smooth, .mirrored = true}, 0.3);
}

TEST_F(WarpixCommand, ProfileGivesEveryPhaseATimeAndAddsThemUp) {
  images({.dimension = 3});
  const Arguments stages = parameters({stage("Euler", correlation)});
  const Outcome outcome = registerPair(stages + Arguments{"--profile"});
  ASSERT_TRUE(succeeded(outcome));
  const auto timeOf = [&](const std::string& phase) {
    const size_t line = outcome.console.find("\n" + phase + "  ");
    return line == std::string::npos ? NAN : std::stod(outcome.console.substr(line + phase.size() + 1));
  };
  double sum = timeOf("other");
  for (const char* phase :
       {"start-up", "reading", "pyramids", "step estimation", "iterations", "resampling", "writing"}) {
    EXPECT_GT(timeOf(phase), 0) << phase;
    sum += timeOf(phase);
  }
  EXPECT_NEAR(sum, timeOf("total"), 0.5);
  EXPECT_THAT(registerPair(stages).console, Not(HasSubstr("step estimation")));
}

TEST_F(WarpixCommand, PresetsTakeTheMovingTypeAndTheFixedFormat) {
  const Phantom phantom;
  writeImage(phantom.moving(), path("short.nii.gz"));
  writeImage(phantom.fixed(), path("float.nrrd"));
  ASSERT_TRUE(succeeded(registerPair({"--preset", "rigid"}, "short.nii.gz", "float.nrrd")));
  EXPECT_EQ(readImageInfo(path(output_ + "/result.0.nii.gz")).pixelType, PixelType::Float32);

  // PNG holds no floats.
  writeImage(convertPixels(phantom.fixed(), PixelType::UInt16), path("whole.png"));
  ASSERT_TRUE(succeeded(registerPair({"--preset", "rigid"}, "whole.png", "float.nrrd")));
  EXPECT_EQ(readImageInfo(path(output_ + "/result.0.tif")).pixelType, PixelType::Float32);
}

TEST_F(WarpixCommand, RegistersAsElastixDoesAndSaysWhereTheResultsAre) {
  const Settings brief{{"MaximumNumberOfIterations", "10"}};
  const Arguments pair = images({.motion = Motion::Affine, .masked = true});
  const Arguments stages =
      parameters({stage("Euler", correlation) + brief, stage("Affine", meanSquares) + brief});
  const std::string initial = ours("elastix", pair + stages, on(BackendKind::Native), "initial").transform();
  const Outcome expected =
      ours("elastix", pair + stages + Arguments{"-t0", initial}, on(BackendKind::Native));

  const Outcome outcome =
      registerPair({"-p", stages[1], stages[3], "--fixed-mask", path("fixed-mask.mha"), "--moving-mask",
                    path("moving-mask.mha"), "--initial", initial, "--threads", "1"});
  ASSERT_TRUE(succeeded(outcome));
  EXPECT_TRUE(readText(outcome.result(1)) == readText(expected.result(1)));
  EXPECT_THAT(outcome.console.substr(outcome.console.find("Total time elapsed")),
              AllOf(HasSubstr(outcome.result(1).string()), HasSubstr(outcome.transform(1).string())));
  EXPECT_THAT(outcome.log, HasSubstr("\n-p        " + stages[3] + "\n"));
}

TEST_F(WarpixCommand, TakesTheDeviceFromItsFlag) {
  images({});
  const Outcome outcome = registerPair(parameters({stage("Translation", meanSquares)}) +
                                       Arguments{"--device", openclDeviceChoice()});
  ASSERT_TRUE(succeeded(outcome));
  EXPECT_THAT(outcome.devices(), Contains(deviceName(BackendKind::OpenCL)));
}

TEST_F(WarpixCommand, RefusesBadCommandLinesBeforeMakingTheFolder) {
  images({});
  const auto expectRefused = [](const Outcome& outcome, int status, const std::string& cause) {
    EXPECT_EQ(outcome.status, status) << cause;
    EXPECT_THAT(outcome.console, HasSubstr(cause));
    EXPECT_FALSE(std::filesystem::exists(outcome.folder));
  };
  expectRefused(warpix({}), 2, "register");
  expectRefused(warpix({"regster"}), 2, "regster");
  expectRefused(registerPair({"--initial", "identiy"}), 2, "identiy");
  expectRefused(registerPair({"--preset", "elastic"}), 2, "bspline");
  expectRefused(registerPair({"--preset", "rigid", "--set", "NumberOfResolution=2"}), 1,
                "NumberOfResolutions");
  expectRefused(registerPair({"--preset", "rigid", "--threads", "-1"}), 2, "--threads");
  expectRefused(registerPair({"--preset", "rigid"}, "absent.mha"), 2, "absent.mha");
  expectRefused(registerPair({"-p", path("absent.txt")}), 1, "absent.txt");
  expectRefused(warpix({"register", path("fixed.mha"), path("moving.mha"), "--preset", "rigid", "-o",
                        path("fixed.mha/below")}),
                1, "Cannot make the output folder");
}

TEST_F(WarpixCommand, TellsItsVersionAndTheDevices) {
  EXPECT_EQ(warpix({"--version"}).console, "warpix " WARPIX_VERSION "\n");
  const Outcome outcome = warpix({"devices", "--device", openclDeviceChoice()}, {});
  EXPECT_EQ(outcome.status, 0);
  EXPECT_THAT(outcome.console,
              AllOf(HasSubstr("(OpenCLDeviceID \"0\")"), HasSubstr(deviceName(BackendKind::OpenCL))));
}

}  // namespace
}  // namespace warpix::testing
