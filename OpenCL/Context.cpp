#include "OpenCL/Context.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <tuple>
#include <utility>

#include "OpenCL/DeviceSelection.h"
#include "OpenCL/Logger.h"
#include "OpenCL/Workbench.h"

namespace warpix::opencl {
namespace {

std::atomic<pid_t> gpuOpener = 0;  // a fork cannot use what its parent has opened

}  // namespace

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
  if (!context) context = std::make_shared<Context>(device, ProgramCache::usual());
  if (device.isGpu) gpuOpener = getpid();
  return context;
}

bool Context::isGpuOpen() { return gpuOpener == getpid(); }

Context::Program& Context::entryOf(const ProgramSource& source) {
  const std::scoped_lock lock(mutex_);
  return programs_[source];
}

cl_program Context::program(const ProgramSource& source, Logger& logger) {
  Program& entry = entryOf(source);
  const std::scoped_lock lock(entry.mutex);
  if (entry.handle) return entry.handle.get();
  const DeviceProgram program(device_, source);
  if (const std::scoped_lock tableLock(mutex_); !announced_.empty() && !announced_.contains(source))
    logger.write(fmt::format("Nothing has announced {}.", program.label));
  entry.handle = buildProgram(handle(), device_, program, std::exchange(entry.binary, {}), cache_, logger);
  return entry.handle.get();
}

bool Context::announce(const ProgramSource& source) {
  if (const std::scoped_lock lock(mutex_); !announced_.insert(source).second || programs_.contains(source))
    return false;
  return !cache_.has(DeviceProgram(device_, source).key);
}

void Context::compileBy(const Compiler& compiler, const ProgramSource& source, Logger& logger) {
  Program& entry = entryOf(source);
  const std::unique_lock lock(entry.mutex, std::try_to_lock);
  if (!lock || entry.handle) return;
  const auto start = std::chrono::steady_clock::now();
  const DeviceProgram program(device_, source);
  CompiledProgram compiled = compiler(program.text);
  if (compiled.binary.empty()) return;
  logger.write(fmt::format("Compiled {} in {} ms, in another process.", program.label,
                           (std::chrono::steady_clock::now() - start) / std::chrono::milliseconds(1)));
  if (!compiled.buildLog.empty()) logger.write("Build log:\n" + compiled.buildLog);
  if (!cache_.store(program.key, compiled.binary)) entry.binary = std::move(compiled.binary);
}

void Context::attach(const std::shared_ptr<Logger>& logger) {
  const std::scoped_lock lock(mutex_);
  std::erase_if(loggers_, [](const auto& known) { return known.expired(); });
  if (std::ranges::any_of(loggers_, [&](const auto& known) { return known.lock() == logger; })) return;
  loggers_.push_back(logger);
  logger->write(
      fmt::format("Using this device of the platform {}:\n{}", device_.platform, describe(device_)));
}

std::shared_ptr<Workbench> Context::takeWorkbench() {
  const std::scoped_lock lock(mutex_);
  if (workbenches_.empty()) return nullptr;
  std::shared_ptr<Workbench> last = std::move(workbenches_.back());
  workbenches_.pop_back();
  return last;
}

void Context::leaveWorkbench(std::shared_ptr<Workbench> workbench) {
  std::unique_lock lock(mutex_);
  const std::shared_ptr<Workbench> before = workbenches_.empty() ? nullptr : workbenches_.back();
  workbenches_.push_back(std::move(workbench));
  lock.unlock();
  if (before) before->dropSpares();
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
