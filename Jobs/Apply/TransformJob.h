#pragma once

// The job of `warpix transform`. It throws Error.

#include "Jobs/Apply/ApplyJob.h"

namespace warpix {

// Either images or points.
struct TransformJob : ApplyJob {
  std::vector<std::filesystem::path> images{};
  std::optional<std::filesystem::path> points{};
  ReadOptions reading{};  // of the images
};

void runTransform(const TransformJob& job, Log& log);

// The same for values. `inputs` are the files behind the image, which must survive.
void writeTransformed(const StoredTransform& stored, const Source& image, const ApplyOptions& options,
                      const std::filesystem::path& output, std::vector<std::filesystem::path> inputs,
                      Log& log);

}  // namespace warpix
