#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

namespace warpix::opencl {

// Compiled programs on disk, shared by concurrent processes. Trouble with a file is only a miss.
class ProgramCache {
 public:
  // An empty path keeps nothing.
  explicit ProgramCache(std::filesystem::path folder) : folder_(std::move(folder)) {}

  // $WARPIX_CACHE_DIR, else $XDG_CACHE_HOME/warpix, else ~/.cache/warpix.
  static std::filesystem::path defaultFolder();

  // The key is everything that the binary depends on.
  std::optional<std::string> load(std::string_view key) const;
  bool store(std::string_view key, std::string_view binary) const;

  const std::filesystem::path& folder() const { return folder_; }

 private:
  std::filesystem::path pathOf(std::string_view key) const;

  std::filesystem::path folder_;
};

}  // namespace warpix::opencl
