#pragma once

#include <sys/stat.h>

#include <filesystem>
#include <optional>
#include <string>

namespace warpix {

// Who may use a file: its owner, group, mode and access control list.
class FileAccess {
 public:
  // Follows links. Nothing unless that leads to a regular file, or to the other kind that is named.
  static std::optional<FileAccess> of(const std::filesystem::path& file, mode_t kind = S_IFREG);

  // As far as this user and the file system allow. Another group gets no more than everybody has.
  void giveTo(const std::filesystem::path& file) const;

 private:
  struct stat status_ {};
  std::string list_;
};

}  // namespace warpix
