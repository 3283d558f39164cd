#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "Common/Base/Log.h"

namespace warpix {

struct TransformixJob {
  std::filesystem::path transformFile, outputFolder;
  std::optional<std::filesystem::path> image, points;
  bool writesField = false, writesDeterminant = false, writesJacobian = false;
  std::optional<std::string> device;
  int threads = 0;  // 0: all
};

// Writes the results into the folder, under transformix's names. Throws Error.
void runTransformix(const TransformixJob& job, Log& log);

}  // namespace warpix
