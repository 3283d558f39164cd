#include "Common/Compute/Devices.h"

#include <gmock/gmock.h>

#include "Common/Base/Error.h"
#include "Common/Base/Parallel.h"
#include "Jobs/Common/JobLog.h"
#include "OpenCL/Logger.h"
#include "OpenCL/OpenCLSetup.h"
#include "OpenCL/Queue.h"
#include "Testing/Support/Environment.h"
#include "Testing/Support/ScratchFolder.h"
#include "Testing/Support/TestBackends.h"

namespace warpix::testing {
namespace {

using ::testing::AllOf;
using ::testing::ContainsRegex;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Not;
using ::testing::StartsWith;
using ::testing::ThrowsMessage;
using Work = std::function<void(Backend&)>;

void doNothing(Backend&) {}

void buildBrokenProgram(Backend& backend) {
  if (auto* queue = backend.queue()) queue->kernel({.text = "__kernel void k() { misspelt; }"}, "k");
}

void launchWithoutArguments(Backend& backend) {
  const opencl::ProgramSource source{.text = "__kernel void k(__global int* x) { *x = 1; }"};
  if (auto* queue = backend.queue()) queue->launch(queue->kernel(source, "k"), {1}, {1});
}

bool hasGpu() {
  opencl::Logger silent;
  return !opencl::listDevices(opencl::DeviceType::Gpu, silent).devices.empty();
}

class DeviceChoice : public ::testing::Test {
 protected:
  DeviceChoice() {
    openclDeviceChoice();  // reads WARPIX_DEVICE
    for (const char* name :
         {"WARPIX_DEVICE", "WARPIX_REQUIRE_DEVICE", "WARPIX_DEVICE_MEMORY", "WARPIX_HOST_MEMORY"}) {
      environment.set(name, std::nullopt);
    }
    log.openFile(folder / "elastix.log");
  }

  ~DeviceChoice() override {
    EXPECT_THAT(logText(), Not(ContainsRegex("[Ff]ail|FAIL")));
    EXPECT_THAT(consoleText(), Not(ContainsRegex("[Ee]rror|ERROR")));
    (void)std::fclose(console);
  }

  Devices start(DeviceRequest request) {
    request.logger = std::make_shared<opencl::Logger>("elastix", folder.path());
    return {log, request};
  }

  Devices startOnDevice() { return start({.device = openclDeviceChoice()}); }
  bool usesOpenCL(const DeviceRequest& request) { return start(request).preferred().queue() != nullptr; }

  // Where the work was started, in order.
  static std::vector<std::string> attempts(Devices& devices, const Work& work) {
    std::vector<std::string> places;
    devices.run("The pyramid", [&](Backend& backend) {
      places.emplace_back(backend.queue() != nullptr ? "device" : "native");
      work(backend);
    });
    return places;
  }

  // True in a process that has no OpenCL driver.
  bool isWithoutDrivers() {
    std::filesystem::create_directory(folder / "vendors");
    return isInFreshProcess({{"OCL_ICD_VENDORS", folder / "vendors"}, {"OCL_ICD_FILENAMES", ""}});
  }

  std::string consoleText() const { return readText(folder / "console"); }
  std::string logText() const { return readText(folder / "elastix.log"); }
  std::string openclLogText() const { return readText(folder / "elastix_opencl.log"); }

  ScopedEnvironment environment;
  ScratchFolder folder;
  std::FILE* console = std::fopen((folder / "console").c_str(), "w");
  JobLog log{{console, console}};
};

TEST_F(DeviceChoice, NamesTheDeviceOnceAndForEachPart) {
  Devices devices = startOnDevice();
  EXPECT_THAT(attempts(devices, doNothing), ElementsAre("device"));
  devices.run("The optimisation", doNothing);
  withThreadLimit(1, [&] {
    devices.runNatively("The result", [](Backend& backend) { EXPECT_EQ(backend.queue(), nullptr); });
  });
  const std::string title = openclDevice().title();
  EXPECT_EQ(consoleText(), "Running on " + title + ".\n");
  EXPECT_THAT(logText(), AllOf(HasSubstr("The pyramid was computed by " + title),
                               HasSubstr("The optimisation was computed by " + title),
                               HasSubstr("The result was computed by the CPU (native, 1 thread).")));
  EXPECT_THAT(openclLogText(), AllOf(HasSubstr(openclDevice().name), HasSubstr(openclDevice().driver)));
}

TEST_F(DeviceChoice, FlagWinsOverVariableWhichWinsOverKeys) {
  const std::string type = openclDevice().typeName();
  EXPECT_TRUE(usesOpenCL({.type = type, .id = 0}));
  environment.set("WARPIX_DEVICE", "native");
  EXPECT_FALSE(usesOpenCL({.type = type}));
  EXPECT_TRUE(usesOpenCL({.device = openclDevice().isGpu ? "gpu:0" : "opencl-cpu:0"}));
  environment.set("WARPIX_DEVICE", openclDeviceChoice());
  EXPECT_TRUE(usesOpenCL({.type = "TPU", .id = 99}));
  EXPECT_THAT(consoleText(), Not(HasSubstr("WARNING")));
}

TEST_F(DeviceChoice, AutomaticChoiceIsAGpuOrElseNative) {
  EXPECT_EQ(usesOpenCL({}), hasGpu());
  EXPECT_EQ(usesOpenCL({.device = "auto"}), hasGpu());
  EXPECT_THAT(consoleText(), Not(HasSubstr("WARNING")));
}

TEST_F(DeviceChoice, NativeRunsLeaveOpenCLAlone) {
  EXPECT_FALSE(usesOpenCL({.isSmallJob = true}));
  EXPECT_THAT(consoleText(), HasSubstr("too small"));
  environment.set("WARPIX_REQUIRE_DEVICE", "1");  // a choice is no fall-back
  EXPECT_FALSE(usesOpenCL({.device = "native"}));
  EXPECT_FALSE(std::filesystem::exists(folder / "elastix_opencl.log"));
}

TEST_F(DeviceChoice, AnyControlOverridesTheSmallJobRule) {
  EXPECT_TRUE(usesOpenCL({.type = openclDevice().typeName(), .isSmallJob = true}));
  EXPECT_EQ(usesOpenCL({.device = "auto", .isSmallJob = true}), hasGpu());
  environment.set("WARPIX_DEVICE_MEMORY", "1G");
  EXPECT_EQ(usesOpenCL({.isSmallJob = true}), hasGpu());
  EXPECT_THAT(consoleText(), Not(HasSubstr("too small")));
}

TEST_F(DeviceChoice, WrongKeysWarnInFullAndRunNatively) {
  EXPECT_FALSE(usesOpenCL({.type = "TPU"}));
  EXPECT_THAT(consoleText(), AllOf(StartsWith("WARNING"), HasSubstr(R"("TPU" is unknown)")));
  EXPECT_FALSE(usesOpenCL({.type = openclDevice().typeName(), .id = 99}));
  EXPECT_THAT(consoleText(), AllOf(HasSubstr(R"((OpenCLDeviceID "0"))"), HasSubstr("Running on the CPU")));
}

TEST_F(DeviceChoice, MalformedChoicesWarnAndRunNatively) {
  for (const std::string text : {"cuda", "gpu:", "gpu:x", "gpu:0:0", "native:0", "opencl-cpu:99999999999"}) {
    environment.set("WARPIX_DEVICE", text);
    EXPECT_FALSE(usesOpenCL({}));
    EXPECT_THAT(consoleText(),
                HasSubstr("WARNING: Cannot use WARPIX_DEVICE=" + text + ". A device is one of auto,"));
  }
  environment.set("WARPIX_REQUIRE_DEVICE", "maybe");
  EXPECT_FALSE(usesOpenCL({.device = "tpu"}));
  EXPECT_THAT(consoleText(),
              AllOf(HasSubstr("--device tpu"), HasSubstr("WARPIX_REQUIRE_DEVICE=maybe is ignored")));
}

TEST_F(DeviceChoice, MemoryCapsReachTheBackEnds) {
  environment.set("WARPIX_DEVICE_MEMORY", "12M");
  environment.set("WARPIX_HOST_MEMORY", "3M");
  Devices devices = startOnDevice();
  EXPECT_EQ(devices.preferred().availableMemory(), 12U << 20);
  EXPECT_EQ(devices.native().availableMemory(), 3U << 20);
  environment.set("WARPIX_HOST_MEMORY", "lots");
  EXPECT_THAT([&] { start({}); }, ThrowsMessage<Error>(HasSubstr("WARPIX_HOST_MEMORY=lots")));
}

TEST_F(DeviceChoice, NoDriverTakesOneConsoleLineUnlessAGpuWasAskedFor) {
  if (!isWithoutDrivers()) return;
  EXPECT_FALSE(usesOpenCL({}));
  EXPECT_EQ(consoleText(), "Running on " + nativeBackend().name() + ": no OpenCL GPU was found.\n");
  EXPECT_THAT(logText(), AllOf(HasSubstr("No OpenCL platform"), HasSubstr("NVIDIA")));
  EXPECT_FALSE(usesOpenCL({.id = 0}));
  EXPECT_THAT(consoleText(), AllOf(HasSubstr("WARNING"), HasSubstr("NVIDIA")));
  EXPECT_THAT(describeDevices({}), AllOf(HasSubstr("Jobs run on the CPU"), HasSubstr("NVIDIA")));
}

TEST_F(DeviceChoice, RequiredDeviceMustExistEvenForASmallJob) {
  if (!isWithoutDrivers()) return;
  environment.set("WARPIX_REQUIRE_DEVICE", "1");
  Devices devices = start({.isSmallJob = true});
  const auto explains = ThrowsMessage<Error>(AllOf(HasSubstr("WARPIX_REQUIRE_DEVICE"), HasSubstr("NVIDIA")));
  EXPECT_THAT([&] { devices.preferred(); }, explains);
  EXPECT_THAT([&] { devices.run("The pyramid", doNothing); }, explains);
  EXPECT_THAT(describeDevices({}), HasSubstr("Jobs stop"));
}

TEST_F(DeviceChoice, DeviceWithoutDoublesIsUsedAndNoted) {
  environment.set("WARPIX_HIDE_FEATURES", "fp64,int64-atomics");
  Devices devices = startOnDevice();
  Backend& backend = devices.preferred();
  ASSERT_NE(backend.queue(), nullptr);
  const opencl::ProgramSource source{.text = "__kernel void k(__global int* x) { *x = WX_INT64_ATOMICS; }"};
  const Buffer buffer = backend.upload(std::vector{7});
  backend.queue()->launch(backend.queue()->kernel(source, "k").set(0, buffer), {1}, {1});
  EXPECT_THAT(backend.download<int>(buffer, 1), ElementsAre(0));
  EXPECT_THAT(logText(), HasSubstr("no double support"));
  EXPECT_THAT(openclLogText(), HasSubstr("Has double support: No"));
}

TEST_F(DeviceChoice, BuildErrorMovesOnePartToTheCpu) {
  Devices devices = startOnDevice();
  EXPECT_THAT(attempts(devices, buildBrokenProgram), ElementsAre("device", "native"));
  EXPECT_THAT(logText(), AllOf(HasSubstr("did not build"), HasSubstr("See elastix_opencl.log"),
                               HasSubstr("The pyramid was computed by the CPU")));
  EXPECT_THAT(openclLogText(), AllOf(HasSubstr("CL_BUILD_PROGRAM_FAILURE"), HasSubstr("misspelt")));
  EXPECT_THAT(attempts(devices, doNothing), ElementsAre("device"));
}

TEST_F(DeviceChoice, RefusedAllocationMovesOnePartToTheCpu) {
  environment.set("WARPIX_DEVICE_MEMORY", "1M");
  Devices devices = startOnDevice();
  EXPECT_THAT(attempts(devices, [](Backend& backend) { backend.zeros(2 << 20); }),
              ElementsAre("device", "native"));
  EXPECT_THAT(consoleText(), AllOf(HasSubstr("2.0 MiB"), HasSubstr("WARPIX_DEVICE_MEMORY")));
  EXPECT_THAT(attempts(devices, [](Backend& backend) { backend.zeros(1 << 20); }), ElementsAre("device"));
}

TEST_F(DeviceChoice, OtherDriverErrorsRetireTheDevice) {
  Devices devices = startOnDevice();
  EXPECT_THAT(attempts(devices, launchWithoutArguments), ElementsAre("device", "native"));
  EXPECT_THAT(openclLogText(), HasSubstr("CL_INVALID_KERNEL_ARGS"));
  EXPECT_THAT(attempts(devices, doNothing), ElementsAre("native"));
}

TEST_F(DeviceChoice, RequiredDeviceTurnsAFallBackIntoAnError) {
  environment.set("WARPIX_REQUIRE_DEVICE", "1");
  Devices devices = startOnDevice();
  EXPECT_THAT([&] { devices.run("The pyramid", buildBrokenProgram); },
              ThrowsMessage<Error>(AllOf(HasSubstr("WARPIX_REQUIRE_DEVICE"), HasSubstr("misspelt"))));
  EXPECT_THROW(usesOpenCL({.type = "TPU"}), Error);
}

TEST_F(DeviceChoice, UsersErrorsAreNotRetried) {
  Devices devices = startOnDevice();
  EXPECT_THROW(devices.run("The pyramid",
                           [](Backend& backend) {
                             if (backend.queue() != nullptr) throw Error("Bad input");
                           }),
               Error);
}

TEST_F(DeviceChoice, JobsWithoutControlsStartFromTheDefaults) {
  if (!isInFreshProcess()) return;
  std::string error;
  ASSERT_TRUE(CreateOpenCLContext(error, openclDevice().typeName(), openclDevice().id)) << error;
  CreateOpenCLLogger("library", folder.path());
  Devices devices(log, {.isSmallJob = true});
  EXPECT_EQ(devices.preferred().name(), openclDevice().title());
  devices.run("The pyramid", launchWithoutArguments);
  EXPECT_THAT(readText(folder / "library_opencl.log"), HasSubstr("CL_INVALID_KERNEL_ARGS"));
  EXPECT_FALSE(usesOpenCL({.device = "native"}));
}

TEST_F(DeviceChoice, ReportListsDevicesAndSaysWhichIsUsed) {
  EXPECT_THAT(
      describeDevices(openclDeviceChoice()),
      AllOf(HasSubstr(R"((OpenCLDeviceID "0"))"), HasSubstr("Jobs run on " + openclDevice().title())));
  EXPECT_THAT(describeDevices("native"), HasSubstr("as --device native asks"));
  EXPECT_THAT(describeDevices("gpu:99"), HasSubstr("because --device gpu:99 cannot be used"));
  EXPECT_THAT(describeDevices({}), HasSubstr(hasGpu() ? "the fastest GPU" : "no GPU to use"));
}

}  // namespace
}  // namespace warpix::testing
