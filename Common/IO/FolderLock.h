#pragma once

#include <filesystem>

namespace warpix {

// Keeps other threads and processes from writing a registration into a folder. The lock is on the folder
// itself, so it needs no file and ends with its process. A file system without locks is never busy.
class FolderLock {
 public:
  // Throws Error if the folder is busy.
  explicit FolderLock(const std::filesystem::path& folder);
  ~FolderLock();
  FolderLock(const FolderLock&) = delete;
  FolderLock& operator=(const FolderLock&) = delete;

 private:
  int descriptor_;
};

}  // namespace warpix
