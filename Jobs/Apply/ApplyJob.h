#pragma once

#include <filesystem>

#include "Common/Base/Log.h"
#include "warpix/ApplyOptions.h"
#include "warpix/ReadOptions.h"

namespace warpix {

// What `warpix transform` and `warpix export` share.
struct ApplyJob {
  std::filesystem::path transformFile{}, output{};
  std::optional<std::filesystem::path> like{};  // gives the grid of results, and of indices
  ApplyOptions options{};

  // As it is read. Gives the file's warnings.
  std::optional<Geometry> likeGrid(Log& log) const;
  // Throws if an output would replace `like`, or one of these.
  void checkOutputs(std::vector<std::filesystem::path> inputs,
                    const std::vector<std::filesystem::path>& transformFiles,
                    const std::vector<std::filesystem::path>& outputs) const;
};

}  // namespace warpix
