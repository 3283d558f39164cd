#pragma once

#include <map>
#include <mutex>

#include "Common/IO/Files.h"

namespace warpix {

// Numbered records of a long run, in one file that only grows. What a killed run has finished is found again.
// For any thread. The methods throw Error.
class BlockStore {
 public:
  // Touches nothing yet. Without a path the file has no name, and goes with this.
  explicit BlockStore(std::filesystem::path path = {}) : path_(std::move(path)) {}
  ~BlockStore();
  BlockStore(const BlockStore&) = delete;
  BlockStore& operator=(const BlockStore&) = delete;

  // Comes first. Keeps what the file holds only if it is of this run.
  void open(uint64_t run);
  bool has(uint64_t number) const;
  void keep(uint64_t number, Bytes record);
  std::string record(uint64_t number) const;
  void read(uint64_t number, size_t offset, std::span<std::byte> part) const;

  // Takes the file's name away, if warpix wrote it. Its records can still be read.
  void unlink() const;

 private:
  struct Place {
    size_t start, length;
  };

  Place placeOf(uint64_t number) const;
  bool readAt(size_t offset, std::span<std::byte> target) const;  // false at the file's end
  void findRecords();

  std::filesystem::path path_;
  int descriptor_ = -1;
  size_t end_ = 0;
  std::map<uint64_t, Place> places_;
  mutable std::mutex mutex_;
};

}  // namespace warpix
