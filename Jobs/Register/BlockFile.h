#pragma once

#include <map>
#include <mutex>

#include "Common/IO/Files.h"
#include "Components/Blocks/BlockStore.h"

namespace warpix {

// One file that only grows, so a kill can spoil no more than its last record.
class BlockFile final : public BlockStore {
 public:
  // Touches nothing yet. Without a path the file has no name, and goes with this.
  explicit BlockFile(std::filesystem::path path = {}) : path_(std::move(path)) {}
  ~BlockFile() override;
  BlockFile(const BlockFile&) = delete;
  BlockFile& operator=(const BlockFile&) = delete;

  void open(uint64_t run) override;
  bool has(uint64_t number) const override;
  void keep(uint64_t number, Bytes record) override;
  std::string record(uint64_t number) const override;
  void read(uint64_t number, size_t offset, std::span<std::byte> part) const override;

  // Takes the file's name away, if warpix wrote it. Its records can still be read.
  void unlink() const;

 private:
  struct Place {
    size_t start, length;
  };

  std::filesystem::path shownPath() const { return path_.empty() ? temporaryFolder() : path_; }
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
