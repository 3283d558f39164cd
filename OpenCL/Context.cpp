#include "OpenCL/Context.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <tuple>

#include "OpenCL/DeviceSelection.h"
#include "OpenCL/Logger.h"
#include "OpenCL/ProgramBuilder.h"

namespace warpix::opencl {

Context::Context(DeviceInfo device, ProgramCache cache)
    : device_(std::move(device)), cache_(std::move(cache)) {
  const std::array<cl_context_properties, 3> properties{
      CL_CONTEXT_PLATFORM, reinterpret_cast<cl_context_properties>(device_.platformHandle), 0};
  handle_ = create("clCreateContext", clCreateContext, properties.data(), 1, &device_.handle,
                   relayDriverMessage, this);
}

std::shared_ptr<Context> Context::shared(const DeviceInfo& device) {
  // One handle can stand for several devices: features can be hidden, and simulators have every type.
  using Key = std::tuple<cl_device_id, bool, bool, bool>;
  // Never destroyed: releasing a context is slow, and at exit the driver may be gone already.
  static auto& contexts = *new std::map<Key, std::shared_ptr<Context>>;
  static std::mutex mutex;
  const std::scoped_lock lock(mutex);
  auto& context = contexts[{device.handle, device.isGpu, device.hasDouble, device.hasInt64Atomics}];
  if (!context) context = std::make_shared<Context>(device, ProgramCache(ProgramCache::defaultFolder()));
  return context;
}

cl_program Context::program(const ProgramSource& source, Logger& logger) {
  std::unique_lock tableLock(mutex_);
  Program& entry = programs_[source];
  tableLock.unlock();
  const std::scoped_lock lock(entry.mutex);
  if (!entry.handle) entry.handle = buildProgram(handle(), device_, source, cache_, logger);
  return entry.handle.get();
}

void Context::attach(const std::shared_ptr<Logger>& logger) {
  const std::scoped_lock lock(mutex_);
  std::erase_if(loggers_, [](const auto& known) { return known.expired(); });
  if (std::ranges::any_of(loggers_, [&](const auto& known) { return known.lock() == logger; })) return;
  loggers_.push_back(logger);
  logger->write(
      fmt::format("Using this device of the platform {}:\n{}", device_.platform, describe(device_)));
}

std::shared_ptr<Workbench> Context::exchangeWorkbench(std::shared_ptr<Workbench> left) {
  const std::scoped_lock lock(mutex_);
  workbench_.swap(left);
  return left;
}

void Context::relayDriverMessage(const char* message, const void*, size_t, void* context) {
  if (context == nullptr) return;  // Oclgrind 21.10 does not hand the pointer back
  auto& self = *static_cast<Context*>(context);
  const std::scoped_lock lock(self.mutex_);
  for (const auto& known : self.loggers_) {
    if (const auto logger = known.lock()) logger->write(fmt::format("Driver message: {}", message));
  }
}

}  // namespace warpix::opencl
