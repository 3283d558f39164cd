#pragma once

// The job of `warpix transform`. It throws Error.

#include "Jobs/Apply/ApplyJob.h"

namespace warpix {

// Either images or points.
struct TransformJob : ApplyJob {
  std::vector<std::filesystem::path> images{};
  std::optional<std::filesystem::path> points{};
  bool inverts = false;
  ReadOptions reading{};  // of the images
};

void runTransform(const TransformJob& job, Log& log);

}  // namespace warpix
