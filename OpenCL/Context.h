#pragma once

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <vector>

#include "OpenCL/DeviceInfo.h"
#include "OpenCL/Handle.h"
#include "OpenCL/ProgramBuilder.h"

namespace warpix::opencl {

class Workbench;

// What the jobs on one device share. Thread-safe.
class Context {
 public:
  Context(DeviceInfo device, ProgramCache cache);

  // The process's context for this device, which stays open until the process ends.
  static std::shared_ptr<Context> shared(const DeviceInfo& device);
  // Whether one of those is a GPU's, and usable.
  static bool isGpuOpen();

  const DeviceInfo& device() const { return device_; }
  cl_context handle() const { return handle_.get(); }
  const ProgramCache& cache() const { return cache_; }

  // Built at the first request, which holds up only requests for the same program.
  cl_program program(const ProgramSource& source, Logger& logger);

  // Notes that the program will be requested. True if that is news, and the cache lacks it. Once any has been
  // announced, the log names those that come unannounced.
  bool announce(const ProgramSource& source);
  // Has the program compiled elsewhere, unless it is there or on its way. Requests for it wait meanwhile.
  using Compiler = std::function<CompiledProgram(const std::string& text)>;
  void compileBy(const Compiler& compiler, const ProgramSource& source, Logger& logger);

  // The log gets a description of the device, and the driver's messages for as long as it lives.
  void attach(const std::shared_ptr<Logger>& logger);

  // The last one that a job has left, if any.
  std::shared_ptr<Workbench> takeWorkbench();
  // Its queue must have finished. Only the last one keeps its spare buffers.
  void leaveWorkbench(std::shared_ptr<Workbench> workbench);

 private:
  struct Program {
    std::mutex mutex;
    Handle<cl_program> handle;
    std::string binary;  // compiled elsewhere, and not yet loaded
  };

  Program& entryOf(const ProgramSource& source);

  static void CL_CALLBACK relayDriverMessage(const char* message, const void*, size_t, void* context);

  DeviceInfo device_;
  ProgramCache cache_;
  std::mutex mutex_;
  std::vector<std::weak_ptr<Logger>> loggers_;
  Handle<cl_context> handle_;
  std::map<ProgramSource, Program> programs_;
  std::set<ProgramSource> announced_;
  std::vector<std::shared_ptr<Workbench>> workbenches_;
};

}  // namespace warpix::opencl
