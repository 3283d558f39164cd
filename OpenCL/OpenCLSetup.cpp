#include "OpenCL/OpenCLSetup.h"

#include <mutex>

#include "OpenCL/Context.h"
#include "OpenCL/DeviceSelection.h"
#include "OpenCL/Logger.h"

namespace warpix {
namespace {

struct Defaults {
  std::mutex mutex;
  std::shared_ptr<opencl::Context> context;
  std::shared_ptr<opencl::Logger> logger = std::make_shared<opencl::Logger>();
};

Defaults& defaults() {
  static auto& instance = *new Defaults;  // never destroyed, like the contexts
  return instance;
}

}  // namespace

bool CreateOpenCLContext(std::string& error, const std::string& type, int id) {
  auto& [mutex, context, logger] = defaults();
  const std::scoped_lock lock(mutex);
  if (context) return true;
  try {
    context = opencl::Context::shared(opencl::selectDevice(type, id, *logger));
    context->attach(logger);
    return true;
  } catch (const opencl::Error& problem) {
    error = problem.what();
    logger->write(error);
    return false;
  }
}

void CreateOpenCLLogger(const std::string& prefix, const std::string& folder) {
  auto& [mutex, context, logger] = defaults();
  const std::scoped_lock lock(mutex);
  auto next = std::make_shared<opencl::Logger>(prefix, folder);
  if (next->path() == logger->path()) return;
  logger = std::move(next);
  if (context) context->attach(logger);
}

std::shared_ptr<opencl::Context> opencl::defaultContext() {
  const std::scoped_lock lock(defaults().mutex);
  return defaults().context;
}

std::shared_ptr<opencl::Logger> opencl::defaultLogger() {
  const std::scoped_lock lock(defaults().mutex);
  return defaults().logger;
}

}  // namespace warpix
