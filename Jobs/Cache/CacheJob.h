#pragma once

#include <optional>

#include "Common/Base/Log.h"
#include "warpix/Stage.h"

namespace warpix {

// Compiles the programs that registrations will need, without any image.
struct CacheJob {
  std::vector<Stage> stages{};  // of one registration; without any, each preset's
  std::optional<int> dimension{};
  std::optional<std::filesystem::path> sharedFolder{};  // in place of the user's cache
  std::optional<std::string> device{};
  int threads = 0;
};

// For a process that has not started OpenCL, as it tells the driver where its cache is. Throws Error.
void fillCache(const CacheJob& job, Log& log);

}  // namespace warpix
