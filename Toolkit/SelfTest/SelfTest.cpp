#include "Toolkit/SelfTest/SelfTest.h"

#include <fmt/format.h>
#include <sys/utsname.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdlib>

#include "Common/Base/Error.h"
#include "Common/Compute/Backend.h"
#include "Common/Compute/DeviceControls.h"
#include "OpenCL/DeviceSelection.h"
#include "OpenCL/DriverFiles.h"
#include "OpenCL/Error.h"
#include "OpenCL/Logger.h"
#include "OpenCL/SizeText.h"
#include "Toolkit/SelfTest/Trials.h"

namespace warpix {
namespace {

opencl::DeviceInfo chooseDevice(DeviceControls controls) try {
  if (controls.choice == DeviceControls::Choice::Native)
    throw Error(
        "The test compares an OpenCL device with the native code, and {} names none. Give --device gpu or "
        "--device opencl-cpu.",
        controls.origin);
  opencl::Logger silent;
  const auto has = [&](opencl::DeviceType type) { return !listDevices(type, silent).devices.empty(); };
  if (controls.isAutomatic() && !has(opencl::DeviceType::Gpu) && has(opencl::DeviceType::Cpu))
    controls.type = "CPU";
  return controls.select(silent);
} catch (const opencl::Error& problem) {
  throw Error("There is no device to test. {}{}", opencl::describeUnloadedDrivers(), problem.what());
}

std::string choiceOf(const opencl::DeviceInfo& device) {
  return fmt::format("{}:{}", device.isGpu ? "gpu" : "opencl-cpu", device.id);
}

// It names no user, host or folder.
std::string headingOf(const opencl::DeviceInfo& device) {
  utsname system{};
  uname(&system);
  std::string text =
      fmt::format("warpix " WARPIX_VERSION
                  " on {} {} {}\n"
                  "Device:    {}, {}\n"
                  "Platform:  {}\n"
                  "Driver:    {}\n"
                  "Memory:    {}, at most {} in a buffer, {} local\n"
                  "Compute:   {} units, groups of {}, {} doubles, {} 64-bit atomics\n"
                  "Reference: {}\n",
                  system.sysname, system.release, system.machine, choiceOf(device), device.title(),
                  device.platform, device.driver, opencl::sizeText(device.globalMemory),
                  opencl::sizeText(device.maxAllocation), opencl::sizeText(device.localMemory),
                  device.computeUnits, device.maxGroupSize, device.hasDouble ? "with" : "without",
                  device.hasInt64Atomics ? "with" : "without", nativeBackend().name());
  for (const char* name :
       {"WARPIX_DEVICE_MEMORY", "WARPIX_HOST_MEMORY", "WARPIX_HIDE_FEATURES", "WARPIX_IMITATE_GPU"}) {
    if (const char* value = std::getenv(name)) text += fmt::format("Setting:   {}={}\n", name, value);
  }
  return text;
}

// As a share of the largest wanted number. NaN if either has one.
double largestDifference(const std::vector<double>& found, const std::vector<double>& wanted) {
  double difference = 0, largest = 0;
  for (size_t i = 0; i < wanted.size(); ++i) {
    const double own = std::abs(found.at(i) - wanted[i]);
    if (std::isnan(own)) return own;
    difference = std::max(difference, own);
    largest = std::max(largest, std::abs(wanted[i]));
  }
  return difference / largest;
}

struct Outcome {
  bool hasPassed;
  std::string text;
};

Outcome outcomeOf(const Trial& trial, const std::string& choice) try {
  const auto start = std::chrono::steady_clock::now();
  const std::vector<double> found = trial.run({choice});
  const std::chrono::duration<double> time = std::chrono::steady_clock::now() - start;
  const double difference = largestDifference(found, trial.run({"native"}));
  const bool agrees = difference <= trial.tolerance;
  return {agrees, fmt::format("{:<8}{:>10.1e}{:>9.0e}{:>9.1f}", agrees ? "ok" : "FAILED", difference,
                              trial.tolerance, time.count())};
} catch (const std::exception& problem) {
  return {false, fmt::format("FAILED\n    {}", problem.what())};
}

}  // namespace

void testDevice(const std::optional<std::string>& device, std::FILE* report) {
  // Or a registration that has fallen back would agree with itself.
  setenv("WARPIX_REQUIRE_DEVICE", "1", 1);
  // At once, so that a driver that crashes or hangs leaves the trial's name.
  const auto print = [&](const std::string& text) {
    std::fputs(text.c_str(), report);
    std::fflush(report);
  };
  const opencl::DeviceInfo chosen = chooseDevice(DeviceControls({.device = device}));
  print(headingOf(chosen));
  print(
      fmt::format("\n{:<30}{:<8}{:>10}{:>9}{:>9}\n", "Trial", "Result", "Difference", "Allowed", "Seconds"));
  const std::vector<Trial> trials = deviceTrials();
  int failed = 0;
  for (const Trial& trial : trials) {
    print(fmt::format("{:<30}", trial.name));
    const Outcome outcome = outcomeOf(trial, choiceOf(chosen));
    print(outcome.text + "\n");
    failed += outcome.hasPassed ? 0 : 1;
  }
  if (failed > 0) {
    throw Error(
        "{} of {} trials failed on this device. Set WARPIX_DEVICE=native to avoid it, and put the text above "
        "into a bug report.",
        failed, trials.size());
  }
  print(fmt::format("\nAll {} trials agree with the native code.\n", trials.size()));
}

}  // namespace warpix
