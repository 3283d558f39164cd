#pragma once

// The job of `warpix export`. It throws Error.

#include "Jobs/Apply/ApplyJob.h"

namespace warpix {

struct ExportJob : ApplyJob {
  // The registration's images, for a transform file that does not record their units.
  std::optional<std::filesystem::path> fixed{}, moving{};
};

void runExport(const ExportJob& job, Log& log);

}  // namespace warpix
