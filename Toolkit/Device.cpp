#include "warpix/Device.h"

#include "Common/Base/Error.h"
#include "Common/Compute/DeviceControls.h"
#include "OpenCL/Context.h"
#include "OpenCL/DeviceSelection.h"
#include "OpenCL/Queue.h"
#include "Toolkit/Access.h"

namespace warpix {

struct detail::DeviceState {
  std::unique_ptr<Backend> owned;
  Backend& backend = *owned;
};

namespace {

using Choice = DeviceControls::Choice;

std::unique_ptr<Backend> openDevice(const DeviceControls& controls) {
  const auto logger = opencl::defaultLogger();
  auto context = controls.choice == Choice::None ? opencl::defaultContext() : nullptr;
  if (!context) context = opencl::Context::shared(controls.select(*logger));
  return makeOpenCLBackend(context, logger, controls.deviceMemory.value_or(SIZE_MAX));
}

std::unique_ptr<Backend> openBackend(const std::string& choice) {
  const DeviceControls controls({.device = choice.empty() ? std::nullopt : std::optional(choice)});
  try {
    if (controls.choice != Choice::Native) return openDevice(controls);
  } catch (const opencl::Error& problem) {
    if (!controls.isAutomatic()) {
      throw Error("Cannot use {}. {}", choice.empty() ? controls.origin : "the device \"" + choice + '"',
                  problem.what());
    }
    if (controls.requiresDevice)
      throw Error("WARPIX_REQUIRE_DEVICE=1 forbids a fall-back to the CPU. {}", problem.what());
  }
  return makeNativeBackend(controls.hostMemory.value_or(SIZE_MAX));
}

}  // namespace

Device::Device(const std::string& choice)
    : state_(std::make_shared<detail::DeviceState>(detail::DeviceState{openBackend(choice)})) {}

std::vector<std::string> Device::choices() {
  std::vector<std::string> found;
  for (const auto type : {opencl::DeviceType::Gpu, opencl::DeviceType::Cpu}) {
    for (const opencl::DeviceInfo& device : opencl::listDevices(type, *opencl::defaultLogger()).devices)
      found.push_back(fmt::format("{}:{}", device.isGpu ? "gpu" : "opencl-cpu", device.id));
  }
  found.emplace_back("native");
  return found;
}

std::string Device::name() const { return state_->backend.name(); }

bool Device::isNative() const { return state_->backend.queue() == nullptr; }

void Device::finish() const {
  if (opencl::Queue* queue = state_->backend.queue()) queue->finish();
}

Transfers Device::transfers() const {
  const opencl::Queue* queue = state_->backend.queue();
  if (queue == nullptr) return {};
  return {queue->uploads().copies, queue->downloads().copies, queue->uploads().bytes,
          queue->downloads().bytes};
}

Backend& backendOf(const Device& device) { return detail::Access::state(device).backend; }

Device deviceOver(Backend& backend) {
  return detail::Access::device(std::make_shared<detail::DeviceState>(detail::DeviceState{nullptr, backend}));
}

void requireSameDevice(const Device& first, const Device& second, std::string_view what) {
  if (&backendOf(first) == &backendOf(second)) return;
  throw Error("{} are on different queues, of {} and of {}. Bring them together with moveTo().", what,
              first.name(), second.name());
}

}  // namespace warpix
