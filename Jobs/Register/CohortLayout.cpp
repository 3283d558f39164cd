#include "Jobs/Register/CohortLayout.h"

#include <algorithm>
#include <map>

#include "Common/Base/Error.h"
#include "Common/Base/Parallel.h"
#include "Common/Compute/CappedMemory.h"
#include "Common/Compute/DeviceControls.h"
#include "OpenCL/DeviceInfo.h"
#include "OpenCL/Error.h"
#include "OpenCL/Logger.h"

namespace warpix {
namespace {

namespace fs = std::filesystem;

bool choosesGpu(const DeviceControls& controls) try {
  opencl::Logger silent;
  return controls.choice != DeviceControls::Choice::Native && controls.select(silent).isGpu;
} catch (const opencl::Error&) {
  return false;  // each job explains it
}

void requireOwnFolders(std::span<const fs::path> folders) {
  std::map<fs::path, size_t> owners;
  for (size_t job = 0; job < folders.size(); ++job) {
    if (folders[job].empty()) continue;
    std::error_code problem;
    const fs::path real = fs::weakly_canonical(fs::absolute(folders[job]), problem) / "";
    const size_t first = owners.emplace(real, job).first->second;
    if (!problem && first != job) {
      throw Error("The jobs {} and {} would both write into {}. Give each a folder of its own.", first, job,
                  folders[job].string());
    }
  }
}

}  // namespace

std::string deviceOrAuto(const std::optional<std::string>& device) {
  const char* variable = std::getenv("WARPIX_DEVICE");
  if (device && !device->empty()) return *device;
  return variable != nullptr && *variable != '\0' ? variable : "auto";
}

int usualJobsAtOnce(bool isOnGpu, int threads, size_t memory) {
  // Beside a GPU most jobs sleep while their shared launches run, and more of them share more.
  int wanted = isOnGpu ? std::clamp(2 * threads, 8, 32) : threads / 2;
  // Under a cap they share nothing, and each may take all that it allows.
  if (isOnGpu && DeviceControls({}).deviceMemory) wanted = std::min(4, threads);
  return static_cast<int>(std::max<size_t>(1, std::min<size_t>(wanted, memory / memoryOfAJob)));
}

CohortLayout cohortLayoutFor(std::span<const fs::path> folders, const std::optional<std::string>& device,
                             int threads, int jobsAtOnce) {
  if (threads < 0 || jobsAtOnce < 0)
    throw Error("The numbers of threads and of jobs at once cannot be negative. Give 0 for the usual ones.");
  requireOwnFolders(folders);
  const DeviceControls controls({.device = device});
  threads = threads > 0 ? std::min(threads, threadCount()) : threadCount();
  if (jobsAtOnce == 0) {
    jobsAtOnce = usualJobsAtOnce(choosesGpu(controls), threads, cappedHostMemory());
  }
  jobsAtOnce = static_cast<int>(std::clamp<size_t>(folders.size(), 1, jobsAtOnce));
  return {deviceOrAuto(device), jobsAtOnce, std::max(1, threads / jobsAtOnce)};
}

}  // namespace warpix
