#pragma once

// How a process runs many registrations side by side, whichever front end starts them.

#include <filesystem>
#include <optional>
#include <span>
#include <string>

namespace warpix {

// What a job is taken to need of the host, before its images are known.
constexpr size_t memoryOfAJob = size_t{1} << 30;

// The given one, else WARPIX_DEVICE, else "auto". For a process that pays a device's start once for many
// jobs, so that none is too small for it.
std::string deviceOrAuto(const std::optional<std::string>& device);

int usualJobsAtOnce(bool isOnGpu, int threads, size_t memory);

struct CohortLayout {
  std::string device;
  int jobsAtOnce, threadsOfAJob;
};

// 0 for `threads` or `jobsAtOnce` leaves it to the machine. Throws Error for a count below that, and if two
// jobs would write into one folder. A job without a folder has an empty path.
CohortLayout cohortLayoutFor(std::span<const std::filesystem::path> folders,
                             const std::optional<std::string>& device, int threads, int jobsAtOnce);

}  // namespace warpix
