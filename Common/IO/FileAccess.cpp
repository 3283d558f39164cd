#include "Common/IO/FileAccess.h"

#include <sys/xattr.h>
#include <unistd.h>

#include <algorithm>

namespace warpix {
namespace {

constexpr const char* listName = "system.posix_acl_access";

}  // namespace

std::optional<FileAccess> FileAccess::of(const std::filesystem::path& file, mode_t kind) {
  FileAccess access;
  if (stat(file.c_str(), &access.status_) != 0 || (access.status_.st_mode & S_IFMT) != kind)
    return std::nullopt;
  std::string& list = access.list_;
  list.resize(std::max<ssize_t>(getxattr(file.c_str(), listName, nullptr, 0), 0));
  if (!list.empty() && getxattr(file.c_str(), listName, list.data(), list.size()) < 0) list.clear();
  return access;
}

void FileAccess::giveTo(const std::filesystem::path& file) const {
  const char* name = file.c_str();
  const bool keepsGroup = chown(name, status_.st_uid, status_.st_gid) == 0 ||
                          chown(name, static_cast<uid_t>(-1), status_.st_gid) == 0;
  removexattr(name, listName);  // one that the folder has handed down
  // With a list, the group's bits are only a bound on its entries.
  const bool isAlike =
      keepsGroup && (list_.empty() || setxattr(name, listName, list_.data(), list_.size(), 0) == 0);
  const mode_t mode = status_.st_mode & ACCESSPERMS;
  chmod(name, isAlike ? mode : mode & (~S_IRWXG | mode << 3));
}

}  // namespace warpix
