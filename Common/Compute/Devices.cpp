#include "Common/Compute/Devices.h"

#include "Common/Base/Error.h"
#include "Common/Base/Log.h"
#include "Common/Base/Phases.h"
#include "OpenCL/Context.h"
#include "OpenCL/DeviceSelection.h"
#include "OpenCL/DriverFiles.h"
#include "OpenCL/Logger.h"
#include "OpenCL/Queue.h"

namespace warpix {
namespace {

using Cause = opencl::Error::Cause;
using Choice = DeviceControls::Choice;

std::shared_ptr<opencl::Logger> loggerFor(const DeviceRequest& request) {
  auto usual = opencl::defaultLogger();
  return request.logger && request.logger->path() != usual->path() ? request.logger : usual;
}

// Whether the queue is still good for other work.
bool survives(opencl::Queue& queue, const opencl::Error& problem, opencl::Logger& logger) {
  if (problem.cause() == Cause::Driver) return false;
  try {
    queue.finish();
    return true;
  } catch (const opencl::Error& later) {
    logger.write(later.what());
    return false;
  }
}

std::string listing(opencl::DeviceType type, std::string_view typeName, opencl::Logger& logger) {
  const auto devices = opencl::listDevices(type, logger).devices;
  std::string text = fmt::format("OpenCL {} devices:{}\n", typeName, devices.empty() ? " none" : "");
  for (const opencl::DeviceInfo& device : devices) text += describe(device) + "\n";
  return text + "\n";
}

std::string verdict(const DeviceControls& controls, opencl::Logger& logger) {
  const std::string native = nativeBackend().name();
  if (controls.choice == Choice::Native)
    return fmt::format("Jobs run on {}, as {} asks.", native, controls.origin);
  const bool isAutomatic = controls.isAutomatic();
  try {
    const std::string device = controls.select(logger).title();
    if (!isAutomatic) return fmt::format("Jobs run on {}, as {} asks.", device, controls.origin);
    return fmt::format("Jobs run on {}, the fastest GPU.{}", device,
                       controls.isAnySet() ? "" : " Those too small to repay starting it run on the CPU.");
  } catch (const opencl::Error& problem) {
    return fmt::format(
        "{}, because {}. {}",
        controls.requiresDevice ? "Jobs stop under WARPIX_REQUIRE_DEVICE=1" : "Jobs run on " + native,
        isAutomatic ? "there is no GPU to use" : controls.origin + " cannot be used", problem.what());
  }
}

}  // namespace

Devices::Devices(Log& log, const DeviceRequest& request)
    : log_(log),
      controls_(request),
      openclLog_(loggerFor(request)),
      native_(makeNativeBackend(controls_.hostMemory.value_or(SIZE_MAX))) {
  if (!controls_.warning.empty()) log_.warning(controls_.warning);
  const auto existing = controls_.choice == Choice::None ? opencl::defaultContext() : nullptr;
  const bool isTooSmall =
      request.isSmallJob && !controls_.isAnySet() && !existing && !opencl::Context::isGpuOpen();
  if (controls_.choice == Choice::Native || isTooSmall) return;
  const auto open = [this, existing] {
    const auto context = existing ? existing : opencl::Context::shared(controls_.select(*openclLog_));
    device_ = makeOpenCLBackend(context, openclLog_, controls_.deviceMemory.value_or(SIZE_MAX));
  };
  // Deferred only if the system has no thread to spare.
  opening_ = std::async(std::launch::async | std::launch::deferred, open);
}

Backend& Devices::preferred() {
  if (preferred_ == nullptr) preferred_ = &awaitDevice();
  return *preferred_;
}

void Devices::run(std::string_view part, const std::function<void(Backend&)>& work) {
  if (&preferred() == native_.get()) return runNatively(part, work);
  try {
    work(*device_);
    device_->queue()->finish();
    return noteWork(part, device_->name());
  } catch (const opencl::Error& problem) {
    explainFallBack(part, problem);
  }
  runNatively(part, work);
}

void Devices::runNatively(std::string_view part, const std::function<void(Backend&)>& work) {
  work(*native_);
  noteWork(part, native_->name());
}

void Devices::noteWork(std::string_view part, const std::string& backendName) {
  log_.detail(fmt::format("{} was computed by {}.", part, backendName));
  if (used_.find(backendName) == std::string::npos) used_ += (used_.empty() ? "" : " and ") + backendName;
}

Backend& Devices::awaitDevice() {
  const InPhase phase(Phase::StartUp);
  if (!opening_.valid()) {
    const char* reason =
        controls_.choice == Choice::Native ? "" : ": the job is too small to repay starting a GPU";
    log_.info(fmt::format("Running on {}{}.", native_->name(), reason));
    return *native_;
  }
  try {
    opening_.get();
  } catch (const opencl::Error& problem) {
    explainAbsence(problem);
    return *native_;
  }
  log_.info(fmt::format("Running on {}.", device_->name()));
  if (!device_->queue()->device().hasDouble) {
    log_.detail(
        "This device has no double support. It is used all the same, as its share of the work needs none.");
  }
  return *device_;
}

void Devices::explainAbsence(const opencl::Error& problem) {
  openclLog_->write(problem.what());
  if (controls_.requiresDevice) {
    throw Error("WARPIX_REQUIRE_DEVICE=1 forbids a fall-back to the CPU, and there is no device to use. {}{}",
                controls_.isAutomatic() ? "" : fmt::format("Cannot use {}. ", controls_.origin),
                problem.what());
  }
  if (problem.cause() != Cause::NoDevice) {
    log_.warning("The OpenCL device cannot be opened. {}{}", problem.summary(), pointerToDetails());
    log_.info(fmt::format("Running on {}.", native_->name()));
  } else if (controls_.isAutomatic()) {
    log_.info(fmt::format("Running on {}: no OpenCL GPU was found.", native_->name()));
    log_.detail(problem.summary());
  } else {
    log_.warning("Cannot use {}. {}", controls_.origin, problem.summary());
    log_.info(fmt::format("Running on {}.", native_->name()));
  }
}

void Devices::explainFallBack(std::string_view part, const opencl::Error& problem) {
  const std::string lead = fmt::format("{} cannot be computed by {}.", part, device_->name());
  openclLog_->write(fmt::format("{} {}", lead, problem.what()));
  const bool isCapped = problem.cause() == Cause::Memory && controls_.deviceMemory;
  const char* hint = isCapped ? " A larger WARPIX_DEVICE_MEMORY may help." : "";
  if (controls_.requiresDevice) {
    throw Error("{} WARPIX_REQUIRE_DEVICE=1 forbids a fall-back to the CPU. {}{}", lead, problem.what(),
                hint);
  }
  if (!survives(*device_->queue(), problem, *openclLog_)) preferred_ = native_.get();
  log_.warning("{} {}{} The CPU takes over {}.{}", lead, problem.summary(), hint,
               preferred_ == native_.get() ? "the rest of the job" : "this part", pointerToDetails());
}

std::string Devices::pointerToDetails() const {
  return openclLog_->hasFile() ? fmt::format(" See {} for details.", openclLog_->path().filename().string())
                               : "";
}

std::string describeDevices(const std::optional<std::string>& device) {
  const DeviceControls controls({.device = device});
  opencl::Logger silent;
  std::string text = listing(opencl::DeviceType::Gpu, "GPU", silent);
  text += listing(opencl::DeviceType::Cpu, "CPU", silent);
  text += opencl::describeUnloadedDrivers();
  text += fmt::format("Without OpenCL: {}\n    --device native or WARPIX_DEVICE=native\n\n",
                      nativeBackend().name());
  if (!controls.warning.empty()) text += controls.warning + "\n";
  return text + verdict(controls, silent) + "\n";
}

}  // namespace warpix
