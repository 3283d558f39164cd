#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

namespace warpix::opencl {

// Compiled programs on disk, shared by concurrent processes. Trouble with a file is only a miss, and so is a
// file that just anybody could have written, since a program runs with its user's rights.
class ProgramCache {
 public:
  // An empty path keeps nothing. `shared` is only read, for what `folder` lacks.
  explicit ProgramCache(std::filesystem::path folder, std::filesystem::path shared = {})
      : folder_(std::move(folder)), shared_(std::move(shared)) {}

  // $WARPIX_CACHE_DIR, else $XDG_CACHE_HOME/warpix, else ~/.cache/warpix; and $WARPIX_SHARED_CACHE.
  static ProgramCache usual();

  // The key is everything that the binary depends on.
  std::optional<std::string> load(std::string_view key) const;
  bool has(std::string_view key) const { return load(key).has_value(); }
  bool store(std::string_view key, std::string_view binary) const;

  const std::filesystem::path& folder() const { return folder_; }
  const std::filesystem::path& sharedFolder() const { return shared_; }
  bool makeFolder() const;

 private:
  std::filesystem::path folder_, shared_;
};

}  // namespace warpix::opencl
