#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <list>
#include <map>
#include <memory>
#include <mutex>

namespace warpix {

// The strips and tiles that were decoded last, so that neighbouring regions do not decode them again.
class ChunkCache {
 public:
  using Chunk = std::shared_ptr<const std::byte[]>;
  using Key = std::pair<const void*, uint64_t>;  // a plane, and a chunk's number in it

  // `decode` gives `size` bytes, and runs no parallel loop: threads that want the same chunk wait for it. A
  // chunk that the caller uses up is not kept.
  Chunk get(const Key& key, size_t size, bool isUsedUp, const std::function<Chunk()>& decode);

 private:
  struct Entry {
    std::mutex decoding;
    Chunk chunk;
  };
  struct Slot {
    Key key;
    size_t size;
    std::shared_ptr<Entry> entry;
  };

  std::shared_ptr<Entry> entryFor(const Key& key, size_t size, bool isUsedUp);

  std::mutex mutex_;
  std::list<Slot> slots_;  // the latest first
  std::map<Key, std::list<Slot>::iterator> places_;
  size_t size_ = 0;
  size_t capacity_ = size_t{32} << 20;
  size_t largestChunk_ = 0;
};

}  // namespace warpix
