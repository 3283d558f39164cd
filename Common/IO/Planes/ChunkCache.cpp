#include "Common/IO/Planes/ChunkCache.h"

#include <algorithm>

#include "Common/Base/MemoryLimits.h"

namespace warpix {

ChunkCache::Chunk ChunkCache::get(const Key& key, size_t size, bool isUsedUp,
                                  const std::function<Chunk()>& decode) {
  const std::shared_ptr<Entry> entry = entryFor(key, size, isUsedUp);
  const std::scoped_lock lock(entry->decoding);
  if (!entry->chunk) entry->chunk = decode();
  return entry->chunk;
}

std::shared_ptr<ChunkCache::Entry> ChunkCache::entryFor(const Key& key, size_t size, bool isUsedUp) {
  const std::scoped_lock lock(mutex_);
  if (const auto found = places_.find(key); found != places_.end()) {
    slots_.splice(slots_.begin(), slots_, found->second);
    return slots_.front().entry;
  }
  if (isUsedUp) return std::make_shared<Entry>();

  // Where a chunk is a whole plane, a small block of the volume needs several.
  constexpr size_t fewChunks = 16;
  if (size > largestChunk_ && size * fewChunks > capacity_) {
    largestChunk_ = size;
    capacity_ = std::max(capacity_, std::min(size * fewChunks, availableHostMemory() / 4));
  }
  for (size_ += size; size_ > capacity_ && !slots_.empty(); slots_.pop_back()) {
    size_ -= slots_.back().size;
    places_.erase(slots_.back().key);
  }
  slots_.push_front({key, size, std::make_shared<Entry>()});
  places_[key] = slots_.begin();
  return slots_.front().entry;
}

}  // namespace warpix
