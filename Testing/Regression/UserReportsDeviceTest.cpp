// Users' reports about GPUs, speed and long runs. Each test is named after its report. Other tests stand for:
//   elastix 107         DeviceControl.TheFlagOverridesTheVariable (one build serves both devices)
//   elastix 77          Tiling.TheFarEndOfALongImageIsAsAccurate, ImageParts.PartsAreFoundBeyondFourGigabytes
//   SimpleElastix 347   Lung.EverydayWorkloadFindsTheLandmarks
//   elastix 338         PairJobs.GiveTheProgramsResultAgainAndAgain
// The times are in Testing/Benchmarks: bench.py for elastix 226 and SimpleElastix 347, and scaling.py for
// elastix PR 820 and elastix 185.

#include <CL/cl.h>
#include <malloc.h>

#include <future>
#include <sstream>
#include <thread>

#include "Common/Base/Crowding.h"
#include "Common/Compute/JobSize.h"
#include "Common/IO/ImageFile.h"
#include "Common/IO/ParameterFile.h"
#include "Components/Registrations/ApplyTransform.h"
#include "OpenCL/DeviceInfo.h"
#include "OpenCL/Logger.h"
#include "Testing/Faults/Injection.h"
#include "Testing/Regression/BlobPair.h"
#include "Testing/Regression/SmallJob.h"
#include "Testing/Support/Environment.h"
#include "Testing/Support/ScratchFolder.h"

namespace warpix::testing {
namespace {

namespace fs = std::filesystem;
using ::testing::AllOf;
using ::testing::Contains;
using ::testing::DoubleNear;
using ::testing::Each;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Not;

const Settings shift = stage("Translation", meanSquares);
const Environment counted{{"WARPIX_KERNEL_TIMES", "1"}};
const Environment mayFallBack{{"WARPIX_REQUIRE_DEVICE", ""}};

std::vector<opencl::DeviceInfo> devicesOf(opencl::DeviceType type) {
  opencl::Logger silent;
  return opencl::listDevices(type, silent).devices;
}

// From the table of WARPIX_KERNEL_TIMES.
int countOf(const std::string& command, const fs::path& openclLog) {
  std::istringstream lines(readText(openclLog));
  int total = 0;
  for (std::string line; std::getline(lines, line);) {
    if (line.starts_with(command)) total += std::stoi(line.substr(line.find(' ')));
  }
  return total;
}

class UserReportsGpu : public RegressionTest {
 protected:
  Outcome registerBlobs(const std::vector<Settings>& stages, const Environment& environment,
                        const std::string& output = "ours") const {
    writeImage(blob(), path("fixed.mha"));
    writeImage(blob(blobShift), path("moving.mha"));
    return ours("elastix", Arguments{"-f", path("fixed.mha"), "-m", path("moving.mha")} + parameters(stages),
                environment, output);
  }

  static void expectTheShift(const Outcome& outcome) {
    ASSERT_TRUE(succeeded(outcome));
    EXPECT_THAT(readParameterFile(outcome.transform()).list<double>("TransformParameters"),
                ElementsAre(DoubleNear(blobShift, 0.05), DoubleNear(0, 0.05), DoubleNear(0, 0.05)));
  }

  // Turns about the moving blob's centre, after the shift. So the result is the fixed blob.
  Outcome turnBlob(const Environment& environment, const std::string& output,
                   const Settings& changes = {}) const {
    writeImage(blob(blobShift), path("moving.mha"));
    const Settings file{{"Transform", "AffineTransform"},
                        {"NumberOfParameters", "12"},
                        {"TransformParameters", "0.8 -0.6 0 0.6 0.8 0 0 0 1 2 0 0"},
                        {"CenterOfRotationPoint", "15.5 15.5 15.5"},
                        {"FixedImageDimension", "3"},
                        {"Size", "32 32 32"},
                        {"Spacing", "1 1 1"},
                        {"Origin", "0 0 0"},
                        {"Resampler", "OpenCLResampler"},
                        {"FinalBSplineInterpolationOrder", "3"},
                        {"ResultImageFormat", "mha"},
                        {"ResultImagePixelType", "float"}};
    return ours("transformix",
                {"-in", path("moving.mha"), "-tp", write("turn.txt", parameterText(file + changes))},
                environment, output);
  }

  // Enough work for a GPU by the rule on sizes, on any number of cores. Little of it is done.
  const Settings sizeable_ = shift + Settings{{"Optimizer", "RegularStepGradientDescent"},
                                              {"MaximumNumberOfIterations", "200000"},
                                              {"MaximumStepLength", "1"},
                                              {"MinimumStepLength", "0.005"},
                                              {"NewSamplesEveryIteration", "false"}};
};

TEST_F(UserReportsGpu, Elastix226_TheIterationsRunOnTheDeviceWithoutTheHost) {
  const auto countsAt = [&](int iterations) {
    const Settings own{{"MaximumNumberOfIterations", std::to_string(iterations)}};
    const Outcome outcome =
        ours("elastix", images(smallPhantom) + parameters({smallStages()[1] + openclComponents + own}),
             on(BackendKind::OpenCL) + counted);
    EXPECT_THAT(outcome.devices(), Each(deviceName(BackendKind::OpenCL)));
    const fs::path log = outcome.folder / "elastix_opencl.log";
    return std::pair(countOf("stepParameters", log), countOf("(upload)", log) + countOf("(download)", log));
  };
  const auto [fewSteps, fewCopies] = countsAt(50);
  const auto [manySteps, manyCopies] = countsAt(250);
  EXPECT_EQ(manySteps - fewSteps, 200);
  EXPECT_LE(manyCopies, fewCopies + 4);  // the voxels that the host places depend on the transform
}

TEST_F(UserReportsGpu, Elastix218_BothDevicesGiveTheSameImage) {
  const Image native = readImage(turnBlob(on(BackendKind::Native), "native").folder / "result.mha");
  const Image device = readImage(turnBlob(on(BackendKind::OpenCL), "device").folder / "result.mha");
  EXPECT_LT(largestDifference(native, device), 1e-3);
  EXPECT_LT(largestDifference(device, blob()), 2.1);  // the blob's height where the moving image ends
}

TEST_F(UserReportsGpu, ElastixPr820_OnePrefilterAndNoGpuStartThatCostsMoreThanItSaves) {
  const Outcome outcome = turnBlob(on(BackendKind::OpenCL) + counted, "device");
  EXPECT_EQ(countOf("convolve", outcome.folder / "transformix_opencl.log"), 2);  // x with y, and z
  EXPECT_THAT(turnBlob({}, "unasked").console, HasSubstr("too small to repay starting a GPU"));
  EXPECT_TRUE(isSmallJob(coreSecondsToResample(256 * 256 * 256), 8));
  EXPECT_FALSE(isSmallJob(coreSecondsToResample(256 * 256 * 256), 1));
  EXPECT_FALSE(isSmallJob(coreSecondsToResample(640 * 640 * 640), 128));
}

TEST_F(UserReportsGpu, Elastix1084_WithoutADriverOneLineSaysWhyTheCpuRuns) {
  fs::create_directory(path("no-drivers"));
  const Outcome outcome = registerBlobs({sizeable_ + openclComponents},
                                        {{"OCL_ICD_VENDORS", path("no-drivers")}, {"OCL_ICD_FILENAMES", ""}});
  expectTheShift(outcome);
  EXPECT_THAT(outcome.console,
              AllOf(HasSubstr(deviceName(BackendKind::Native) + ": no OpenCL GPU was found.\n"),
                    Not(HasSubstr("WARNING"))));
}

TEST_F(UserReportsGpu, NiftyReg115_TheGpuIsUsedUnaskedAndNamed) {
  const std::vector<opencl::DeviceInfo> gpus = devicesOf(opencl::DeviceType::Gpu);
  const std::string best = gpus.empty()
                               ? deviceName(BackendKind::Native)
                               : std::ranges::max_element(gpus, {}, &opencl::DeviceInfo::flops)->title();
  const Outcome outcome = registerBlobs({sizeable_}, {});
  expectTheShift(outcome);
  EXPECT_THAT(outcome.console, AllOf(HasSubstr("Running on " + best), Not(HasSubstr("too small"))));
  EXPECT_THAT(outcome.devices(), AllOf(Contains(best), Each(best)));
}

TEST_F(UserReportsGpu, ElastixPr214_TheResultOutlivesItsJob) {
  const auto resultOf = [](const RegistrationJob& job) {
    Log log;
    return runWithinLog(job, log).image.value();
  };
  const Image result = resultOf(pairJobOn(BackendKind::OpenCL, blob(), blob(blobShift), {shift}));
  resultOf(pairJobOn(BackendKind::OpenCL, blob(1), blob(3), {shift}));  // reuses whatever was given up
  writeImage(result, path("result.mha"));
  EXPECT_LT(largestDifference(readImage(path("result.mha")), blob()), 2.1);
}

TEST_F(UserReportsGpu, Elastix378_AComponentThatIsNotThereIsRefusedByNameBeforeAnyWork) {
  const Outcome outcome =
      registerBlobs({shift, shift + openclComponents + Settings{{"Metric", "ViolaWellsMutualInformation"}}},
                    on(BackendKind::OpenCL));
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.console, AllOf(HasSubstr("ViolaWellsMutualInformation"), Not(HasSubstr("Running"))));
  EXPECT_THAT(outcome.fileNames(), ElementsAre("elastix.log"));
}

TEST_F(UserReportsGpu, SimpleElastix97_LittleDeviceMemoryStillGivesTheResult) {
  std::vector<Settings> stages = smallStages();
  for (Settings& own : stages) own = own + openclComponents;
  const Arguments job = images(smallPhantom) + parameters(stages);
  const Image expected = readImage(ours("elastix", job, on(BackendKind::Native), "native").result(1));
  for (const char* cap : {"16K", "64K", "128K", "256K"}) {
    const Outcome outcome =
        ours("elastix", job,
             on(BackendKind::OpenCL) + mayFallBack + Environment{{"WARPIX_DEVICE_MEMORY", cap}}, cap);
    ASSERT_TRUE(succeeded(outcome));
    EXPECT_LT(largestDifference(readImage(outcome.result(1)), expected), 0.1) << cap;
  }
}

TEST_F(UserReportsGpu, Elastix70_TheSecondCardIsTakenAndMayBeFull) {
  if (std::ranges::none_of(devicesOf(opencl::DeviceType::Cpu),
                           [](const auto& device) { return device.name.starts_with("pthread"); }))
    GTEST_SKIP() << "Only PoCL can offer two devices.";
  const Outcome outcome =
      registerBlobs({shift + Settings{{"OpenCLDeviceType", "CPU"}, {"OpenCLDeviceID", "1"}}},
                    withFault({"clCreateBuffer", 1, CL_MEM_OBJECT_ALLOCATION_FAILURE, 0, true}) +
                        Environment{{"POCL_DEVICES", "basic pthread"}});
  expectTheShift(outcome);
  EXPECT_THAT(readText(outcome.folder / "elastix_opencl.log"), HasSubstr("(OpenCLDeviceID \"1\")"));
  EXPECT_THAT(outcome.console, HasSubstr("refused to allocate memory. The CPU takes over"));
}

// Two cores' worth of time, however many threads ask for it: with more, some thread is always off its core.
TEST(UserReportsSpeed, Elastix185_ThreadsThatOnlyHoldEachOtherUpAreSentToSleep) {
  constexpr int threads = 12, cores = 2;
  constexpr double slice = 0.004, crowdedUntil = 20;
  Crowding crowding;
  double now = 0, lost = 0;
  while (now < crowdedUntil) {
    const int active = crowding.threadsAt(now += slice, threads);
    if (active <= cores) continue;
    lost += slice;
    crowding.noteLoss(now += slice, slice, active);
  }
  EXPECT_LT(lost, 0.02 * crowdedUntil);

  // Nor does a rare hitch cost any thread, once the cores are free.
  for (int hitch = 0; hitch < 600; ++hitch) {
    now += 0.1;
    crowding.noteLoss(now, slice, crowding.threadsAt(now, threads));
  }
  EXPECT_EQ(crowding.threadsAt(now, threads), threads);
}

class UserReportsLongRuns : public OnBothBackends {};
WARPIX_ON_BOTH_BACKENDS(UserReportsLongRuns);

TEST_P(UserReportsLongRuns, SimpleElastix195_ThreadsHandlesAndMemoryStayLevel) {
  if (!isInFreshProcess(withOwnFaults() + on(GetParam()))) return;
  const auto entriesOf = [](const char* folder) { return std::distance(fs::directory_iterator(folder), {}); };
  const auto heap = [] {
#if __GLIBC_PREREQ(2, 33)
    const auto used = mallinfo2();
#else
    const auto used = mallinfo();
#endif
    return static_cast<int64_t>(used.uordblks) + static_cast<int64_t>(used.hblkhd);
  };
  std::array jobs{smallJobOn(GetParam(), 1), smallJobOn(GetParam(), 2), smallJobOn(GetParam(), 3)};
  jobs[1].threads = 1;
  jobs[1].stages.pop_back();
  auto& moving = std::get<Source>(jobs[2].moving.images[0]);
  Geometry elsewhere = moving.info().geometry;
  elsewhere.origin[0] += 1000;
  moving = moving.withGeometry(elsewhere);
  const auto run = [&](int count) {
    for (int number = 0; number < count; ++number) {
      Log log;
      if (number % 10 == 9) {
        EXPECT_ANY_THROW(runWithinLog(jobs[2], log));  // in mid-run
      } else {
        runWithinLog(jobs[number % 2], log);
      }
    }
  };
  run(100);
  const int64_t threads = entriesOf("/proc/self/task"), handles = entriesOf("/proc/self/fd");
  const int64_t objects = ownFaults().liveObjects, bytes = heap();
  const int count = GetParam() == BackendKind::Native ? 3000 : 1000;
  run(count);
  // The pool may start its last workers late, and a thread that was joined is listed a moment longer.
  EXPECT_LE(entriesOf("/proc/self/task"), threads + std::thread::hardware_concurrency());
  EXPECT_EQ(entriesOf("/proc/self/fd"), handles);
  EXPECT_EQ(ownFaults().liveObjects, objects);
  EXPECT_EQ(objects > 0, GetParam() == BackendKind::OpenCL);
  // The allocator's caches and the driver's pools make some noise.
  EXPECT_LT(heap() - bytes, 64 * count + 8192 * std::thread::hardware_concurrency());
}

TEST(ConcurrentJobs, GiveTheResultsThatTheyGiveAlone) {
  ScopedEnvironment environment;
  environment.set("WARPIX_REQUIRE_DEVICE", "1");
  std::vector<RegistrationJob> jobs;
  for (int seed = 0; seed < 8; ++seed) {
    jobs.push_back(smallJobOn(seed % 2 == 0 ? BackendKind::OpenCL : BackendKind::Native, seed));
    jobs.back().threads = seed % 3;
  }
  const auto resultOf = [](const RegistrationJob& job) {
    Log log;
    return voxelsOf(runWithinLog(job, log).image.value());
  };
  // Together first, so that they also race to open the device and to build its programs.
  std::vector<std::future<std::vector<std::vector<double>>>> together;
  together.reserve(jobs.size());
  for (const RegistrationJob& job : jobs) {
    together.push_back(std::async(std::launch::async, [&] {
      std::vector<std::vector<double>> results(10);
      for (auto& result : results) result = resultOf(job);
      return results;
    }));
  }
  for (auto& results : together) results.wait();
  for (size_t number = 0; number < jobs.size(); ++number) {
    const std::vector<double> alone = resultOf(jobs[number]);
    for (const auto& result : together[number].get()) EXPECT_TRUE(result == alone) << number;
  }
}

}  // namespace
}  // namespace warpix::testing
