#include "Common/IO/FolderLock.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <cerrno>

#include "Common/Base/Error.h"

namespace warpix {

FolderLock::FolderLock(const std::filesystem::path& folder)
    : descriptor_(open((folder / ".").c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC)) {
  if (descriptor_ < 0 || flock(descriptor_, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK) return;
  close(descriptor_);
  throw Error(
      "The folder {} is busy: another registration is writing to it. Wait for that one, or choose another "
      "output folder.",
      folder.empty() ? "." : folder.string());
}

FolderLock::~FolderLock() {
  if (descriptor_ < 0) return;
  flock(descriptor_, LOCK_UN);  // a child that was forked meanwhile has the descriptor too
  close(descriptor_);
}

}  // namespace warpix
