#pragma once

// The jobs of `warpix transform` and `warpix export`. They throw Error.

#include <filesystem>

#include "Common/Base/Log.h"
#include "warpix/ApplyOptions.h"

namespace warpix {

struct ExportJob {
  std::filesystem::path transformFile{}, output{};
  std::optional<std::filesystem::path> like{};  // gives the grid of results, and of indices
  ApplyOptions options{};
};

// Either images or points.
struct TransformJob : ExportJob {
  std::vector<std::filesystem::path> images{};
  std::optional<std::filesystem::path> points{};
  bool inverts = false;
};

void runTransform(const TransformJob& job, Log& log);
void runExport(const ExportJob& job, Log& log);

}  // namespace warpix
