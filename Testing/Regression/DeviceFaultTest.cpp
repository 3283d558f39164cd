// Whatever goes wrong in a driver or its cache, a run ends with the right result.

#include <CL/cl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "Common/IO/ImageFile.h"
#include "OpenCL/Queue.h"
#include "Testing/Faults/Injection.h"
#include "Testing/Regression/SmallJob.h"
#include "Testing/Support/Environment.h"
#include "Testing/Support/ScratchFolder.h"

namespace warpix::testing {
namespace {

namespace fs = std::filesystem;
using ::testing::AllOf;
using ::testing::Each;
using ::testing::HasSubstr;
using ::testing::Not;

// The image's values span 1,000, and a single lost step changes some of them by 10 or more.
constexpr double rounding = 0.1;

const Environment mayFallBack{{"WARPIX_REQUIRE_DEVICE", ""}};

class DeviceFaults : public RegressionTest {
 protected:
  void expectTheNativeResult(const Image& image) const {
    EXPECT_LT(largestDifference(image, native_), rounding);
  }

  // In this process, whose programs are built after the first job. The tests of programs cover those calls.
  void sweepJobs(Fault fault) const {
    const RegistrationJob job = smallJobOn(BackendKind::OpenCL);
    const auto meets = [&](const Fault& own) {
      arm(own);
      JobLog log;
      log.openFile(path("job.log"));
      expectTheNativeResult(runWithinLog(job, log).image.value());
      return Outcome{0, "", path(""), readText(path("job.log"))};
    };
    ASSERT_THAT(meets({"cl"}).devices(), Each(deviceName(BackendKind::OpenCL)));
    const int64_t objects = ownFaults().liveObjects;
    int64_t tolerated = 0;
    for (fault.first = 1; !HasFailure(); ++fault.first) {
      SCOPED_TRACE(fault.first);
      const Outcome outcome = meets(fault);
      if (ownFaults().counted < fault.first) break;
      ASSERT_TRUE(succeeded(outcome)) << outcome.log;
      if (std::ranges::count(outcome.devices(), deviceName(BackendKind::Native)) == 0) ++tolerated;
    }
    RecordProperty("calls", std::to_string(fault.first - 1));
    EXPECT_GT(fault.first, 300);
    // Only the wait after the work needs no fall-back, and questions about another device.
    EXPECT_LT(tolerated, fault.first / 10);
    EXPECT_THAT(meets({"cl"}).devices(), Each(deviceName(BackendKind::OpenCL)));
    EXPECT_LE(ownFaults().liveObjects, objects);
  }

  Outcome elastix(const Environment& environment) const {
    fs::remove_all(path("ours"));
    const Environment cache{{"WARPIX_CACHE_DIR", path("cache")}};
    Outcome outcome = ours("elastix", images(smallPhantom) + parameters(smallStages()),
                           on(BackendKind::OpenCL) + cache + environment);
    EXPECT_TRUE(succeeded(outcome));
    expectTheNativeResult(readImage(outcome.result(1)));
    return outcome;
  }

  std::string openclLog() const { return readText(path("ours/elastix_opencl.log")); }

 private:
  Image native_ = [] {
    Log silent;
    return runWithinLog(smallJobOn(BackendKind::Native), silent).image.value();
  }();
};

// Under a cap a job shares no buffers with the last, and so makes every call.
TEST_F(DeviceFaults, AnyOneCallMayGoWrong) {
  if (isInFreshProcess(withOwnFaults() + mayFallBack + Environment{{"WARPIX_DEVICE_MEMORY", "1G"}}))
    sweepJobs({.calls = "cl", .status = CL_OUT_OF_RESOURCES});
}

// Memory is given lazily, so any call can be the one that finds none.
TEST_F(DeviceFaults, MemoryMayRunOutAtAnyCallAndForGood) {
  if (isInFreshProcess(withOwnFaults() + mayFallBack))
    sweepJobs({.calls = "cl", .status = CL_MEM_OBJECT_ALLOCATION_FAILURE, .persists = true});
}

TEST_F(DeviceFaults, TheContextAndEachProgramMayBeRefused) {
  const auto meets = [&](const Fault& fault) { return elastix(mayFallBack + withFault(fault)); };
  EXPECT_THAT(meets({"clCreateContext", 1, CL_DEVICE_NOT_AVAILABLE}).devices(),
              Each(deviceName(BackendKind::Native)));
  elastix({});
  // From that program on, neither the cached binary nor the source builds.
  Fault fault{.calls = "clBuildProgram", .status = CL_BUILD_PROGRAM_FAILURE, .persists = true};
  for (fault.first = 1; !HasFailure(); ++fault.first) {
    const Outcome outcome = meets(fault);
    if (!showsInjection(outcome.console)) break;
    EXPECT_THAT(outcome.console, HasSubstr("An OpenCL program did not build. The CPU takes over"));
  }
  EXPECT_GT(fault.first, 4);
  for (const char* call : {"clCreateProgramWithSource", "clGetProgramBuildInfo", "clGetProgramInfo"}) {
    fs::remove_all(path("cache"));
    EXPECT_TRUE(showsInjection(meets({call, 1, CL_OUT_OF_HOST_MEMORY, 0, true}).console));
  }
}

// None of these is a reason to leave the device.
TEST_F(DeviceFaults, ACacheThatIsCorruptStaleOrReadOnlyCostsOnlyACompilation) {
  elastix({});
  int number = 0;
  for (const fs::path& file : fs::directory_iterator(path("cache"))) {
    const std::string bytes = readText(file);
    const std::array<std::string, 3> damaged{bytes.substr(0, bytes.size() / 2), "",
                                             std::string(bytes).replace(bytes.size() / 2, 64, 64, 'x')};
    write(file, damaged[number++ % 3]);
  }
  elastix({});
  EXPECT_THAT(openclLog(), AllOf(HasSubstr("Compiled"), Not(HasSubstr("from the cache"))));
  elastix({});
  EXPECT_THAT(openclLog(), AllOf(Not(HasSubstr("Compiled")), HasSubstr("from the cache")));

  elastix(withFault({"clCreateProgramWithBinary", 2, CL_INVALID_BINARY}));
  EXPECT_THAT(openclLog(), HasSubstr("A cached program is out of date"));

  elastix({{"WARPIX_CACHE_DIR", "/proc/warpix"}});  // read-only even for root
  EXPECT_THAT(openclLog(), HasSubstr("Set WARPIX_CACHE_DIR"));
}

// HWLOC_FSROOT hides /sys from PoCL, as some containers do.
TEST_F(DeviceFaults, ADriverThatWouldAbortWithoutSysfsIsLeftOut) {
  fs::create_directory(path("empty"));
  elastix(mayFallBack + Environment{{"WARPIX_DEVICE", "auto"}, {"HWLOC_FSROOT", path("empty")}});
}

TEST_F(DeviceFaults, AForkedWorkerRunsOnTheCpu) {
  if (!isInFreshProcess(mayFallBack)) return;
  const RegistrationJob job = smallJobOn(BackendKind::OpenCL);
  JobLog log;
  runWithinLog(job, log);
  if (fork() == 0) {
    alarm(60);
    log.openFile(path("child.log"));
    expectTheNativeResult(runWithinLog(job, log).image.value());
    std::_Exit(HasFailure() ? 1 : 0);
  }
  int status = 0;
  wait(&status);
  EXPECT_EQ(status, 0);
  EXPECT_THAT(readText(path("child.log")), HasSubstr("This process was forked"));
}

TEST(DeviceSignals, OnlyKernelsMayDivideByZero) {
  if (!isInFreshProcess()) return;
  std::signal(SIGFPE, [](int /*number*/) { std::_Exit(42); });
  Backend& backend = openclBackend();
  const Buffer values = backend.upload(std::vector{7, 0});
  opencl::Kernel kernel = backend.queue()->kernel(
      {.text = "__kernel void divide(__global int* x) { x[1] = x[0] / x[1]; }"}, "divide");
  backend.queue()->launch(kernel.set(0, values), {1}, {1});
  EXPECT_EQ(backend.download<int>(values, 1)[0], 7);
  EXPECT_EXIT(std::raise(SIGFPE), ::testing::ExitedWithCode(42), "");
}

}  // namespace
}  // namespace warpix::testing
