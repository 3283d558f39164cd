// Whatever is wrong with the device, a run says why and finishes on the CPU, unless that is forbidden.

#include "OpenCL/DeviceInfo.h"
#include "Testing/Regression/RegressionTest.h"
#include "Testing/Support/ScratchFolder.h"

namespace warpix::testing {
namespace {

using ::testing::AllOf;
using ::testing::Contains;
using ::testing::Each;
using ::testing::HasSubstr;
using ::testing::Not;

const Environment required{{"WARPIX_REQUIRE_DEVICE", "1"}};

class DeviceControl : public JudgedTest {
 protected:
  static Settings deviceKeys(const std::string& id = std::to_string(openclDevice().id)) {
    return {{"OpenCLDeviceType", openclDevice().typeName()}, {"OpenCLDeviceID", id}};
  }

  static Environment device() { return {{"WARPIX_DEVICE", openclDeviceChoice()}}; }

  Environment noDriver() const {
    std::filesystem::create_directory(path("no-drivers"));
    return {{"OCL_ICD_VENDORS", path("no-drivers")}, {"OCL_ICD_FILENAMES", ""}};
  }

  Outcome elastix(const Settings& changes, const Environment& environment, const Arguments& flags = {},
                  const std::string& output = "ours") const {
    const Arguments job = images(phantom_) + parameters({stage("Translation", meanSquares) + changes});
    return ours("elastix", job + flags, environment, output);
  }

  void expectRightResultFrom(BackendKind backend, const Outcome& outcome) const {
    ASSERT_TRUE(succeeded(outcome));
    EXPECT_THAT(outcome.devices(), AllOf(Contains(deviceName(backend)), Each(deviceName(backend))));
    expectRightResult(outcome);
  }

  void expectRightResult(const Outcome& outcome) const {
    EXPECT_LT(errorOf(outcome.transform(), phantom_), 0.1);
    expectReproduced(outcome.result(), outcome.transform(), path("moving.mha"));
  }

  void expectFallBack(const Settings& changes, const Environment& environment,
                      const ::testing::Matcher<std::string>& explanation) const {
    const Outcome outcome = elastix(changes, environment);
    expectRightResultFrom(BackendKind::Native, outcome);
    EXPECT_THAT(outcome.console, explanation);
    EXPECT_THAT(outcome.log, explanation);

    const Outcome forbidden = elastix(changes, environment + required, {}, "forbidden");
    EXPECT_EQ(forbidden.status, 1);
    EXPECT_THAT(forbidden.console, AllOf(HasSubstr("WARPIX_REQUIRE_DEVICE"), explanation));
    EXPECT_FALSE(std::filesystem::exists(forbidden.result()));
  }

  const Phantom phantom_{};
};

TEST_F(DeviceControl, ParameterKeysChooseTheDevice) {
  const Outcome outcome = elastix(deviceKeys(), required);
  expectRightResultFrom(BackendKind::OpenCL, outcome);
  EXPECT_THAT(readText(outcome.folder / "elastix_opencl.log"), HasSubstr(openclDevice().name));
}

TEST_F(DeviceControl, TransformixReadsTheKeysToo) {
  const Outcome registration = elastix({}, on(BackendKind::Native));
  const std::string file =
      write("keyed.txt", readText(registration.transform()) + parameterText(deviceKeys()));
  const Outcome outcome = ours("transformix", {"-in", path("moving.mha"), "-tp", file}, required, "applied");
  ASSERT_TRUE(succeeded(outcome));
  EXPECT_THAT(outcome.devices(), Contains(deviceName(BackendKind::OpenCL)));
}

TEST_F(DeviceControl, TheVariableOverridesTheKeys) {
  expectRightResultFrom(BackendKind::Native, elastix(deviceKeys(), on(BackendKind::Native)));
}

// Also the report elastix 107: one ordinary build serves both devices.
TEST_F(DeviceControl, TheFlagOverridesTheVariable) {
  expectRightResultFrom(BackendKind::Native, elastix({}, device(), {"--device", "native"}, "native"));
  expectRightResultFrom(BackendKind::OpenCL, elastix({}, on(BackendKind::Native),
                                                     {"--device=" + openclDeviceChoice(), "-threads", "1"}));
}

TEST_F(DeviceControl, ATinyJobRunsNativelyUnasked) {
  const Outcome outcome = elastix({}, {});
  expectRightResultFrom(BackendKind::Native, outcome);
  EXPECT_THAT(outcome.console, Not(HasSubstr("WARNING")));
}

TEST_F(DeviceControl, AWrongIdGetsTheList) {
  expectFallBack(deviceKeys("99"), {},
                 AllOf(HasSubstr(openclDevice().name), HasSubstr("Has double support"),
                       HasSubstr("(OpenCLDeviceID \"0\")")));
}

TEST_F(DeviceControl, AnUnknownTypeGetsTheChoices) {
  expectFallBack({{"OpenCLDeviceType", "FPGA"}}, {},
                 AllOf(HasSubstr("FPGA"), HasSubstr("\"GPU\""), HasSubstr("\"CPU\"")));
}

TEST_F(DeviceControl, AnUnknownDeviceWordGetsTheChoices) {
  expectFallBack({}, {{"WARPIX_DEVICE", "cuda"}}, AllOf(HasSubstr("cuda"), HasSubstr("opencl-cpu")));
}

TEST_F(DeviceControl, NoPlatformGetsDriverHints) {
  expectFallBack({}, noDriver() + device(),
                 AllOf(HasSubstr("NVIDIA"), HasSubstr("AMD"), HasSubstr("Intel"), HasSubstr("PoCL")));
}

TEST_F(DeviceControl, ATinyMemoryCapStillGivesTheResult) {
  const Environment capped = device() + Environment{{"WARPIX_DEVICE_MEMORY", "4K"}};
  const Outcome outcome = elastix({}, capped);
  ASSERT_TRUE(succeeded(outcome));
  expectRightResult(outcome);
  EXPECT_THAT(outcome.devices(), Contains(deviceName(BackendKind::Native)));
  EXPECT_THAT(outcome.console, HasSubstr("WARPIX_DEVICE_MEMORY"));
  EXPECT_EQ(elastix({}, capped + required, {}, "forbidden").status, 1);
}

// Such a switch is a choice, not a fall-back, so it goes together with WARPIX_REQUIRE_DEVICE.
TEST_F(DeviceControl, SwitchesMoveSingleComponentsToTheCpu) {
  for (const std::string key : {"OpenCLResamplerUseOpenCL", "OpenCLFixedGenericImagePyramidUseOpenCL",
                                "OpenCLMovingGenericImagePyramidUseOpenCL"}) {
    SCOPED_TRACE(key);
    const Outcome outcome =
        elastix(openclComponents + Settings{{key, "false"}}, on(BackendKind::OpenCL), {}, key);
    ASSERT_TRUE(succeeded(outcome));
    expectRightResult(outcome);
    EXPECT_THAT(outcome.devices(),
                AllOf(Contains(deviceName(BackendKind::Native)), Contains(deviceName(BackendKind::OpenCL))));
  }
}

TEST_F(DeviceControl, ADeviceWithoutDoublesOrWideAtomicsIsUsed) {
  const Phantom bent{.motion = Motion::Smooth};
  const Arguments job =
      images(bent) +
      parameters({stage("BSpline", mutualInformation) + Settings{{"MaximumNumberOfIterations", "300"}}});
  const Outcome outcome = ours(
      "elastix", job, on(BackendKind::OpenCL) + Environment{{"WARPIX_HIDE_FEATURES", "fp64,int64-atomics"}});
  ASSERT_TRUE(succeeded(outcome));
  EXPECT_THAT(outcome.log, HasSubstr("no double support"));
  EXPECT_THAT(outcome.devices(), Contains(deviceName(BackendKind::OpenCL)));
  EXPECT_LT(errorOf(outcome.transform(), bent), 0.3);
}

}  // namespace
}  // namespace warpix::testing
