#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <vector>

#include "OpenCL/DeviceInfo.h"
#include "OpenCL/Handle.h"
#include "OpenCL/ProgramCache.h"
#include "OpenCL/ProgramSource.h"

namespace warpix::opencl {

class Workbench;

// What the jobs on one device share. Thread-safe.
class Context {
 public:
  Context(DeviceInfo device, ProgramCache cache);

  // The process's context for this device, which stays open until the process ends.
  static std::shared_ptr<Context> shared(const DeviceInfo& device);

  const DeviceInfo& device() const { return device_; }
  cl_context handle() const { return handle_.get(); }

  // Built at the first request, which holds up only requests for the same program.
  cl_program program(const ProgramSource& source, Logger& logger);

  // The log gets a description of the device, and the driver's messages for as long as it lives.
  void attach(const std::shared_ptr<Logger>& logger);

  // The one that the last job left, if any. The queue of one that is left must have finished.
  std::shared_ptr<Workbench> exchangeWorkbench(std::shared_ptr<Workbench> left);

 private:
  struct Program {
    std::mutex mutex;
    Handle<cl_program> handle;
  };

  static void CL_CALLBACK relayDriverMessage(const char* message, const void*, size_t, void* context);

  DeviceInfo device_;
  ProgramCache cache_;
  std::mutex mutex_;
  std::vector<std::weak_ptr<Logger>> loggers_;
  Handle<cl_context> handle_;
  std::map<ProgramSource, Program> programs_;
  std::shared_ptr<Workbench> workbench_;
};

}  // namespace warpix::opencl
