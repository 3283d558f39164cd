#include "Common/IO/Planes/ChunkCache.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "Common/Compute/CappedMemory.h"
#include "Common/IO/Compression.h"

namespace warpix {

// Room in a nameless file, which is used again when it is given back.
class ChunkCache::Scratch {
 public:
  // Without a folder that can be written to, it has no capacity, and chunks are decoded again.
  Scratch() {
    try {
      // NOLINTNEXTLINE(modernize-make-unique): a NewFile cannot be moved
      file_.reset(new NewFile(NewFile::temporaryIn(temporaryFolder())));
      capacity_ = static_cast<int64_t>(std::filesystem::space(temporaryFolder()).available / 4);
    } catch (const std::exception&) {
      capacity_ = 0;
    }
  }

  const NewFile& file() const { return *file_; }
  int64_t capacity() const { return capacity_; }

  int64_t take(int64_t size) {
    const std::scoped_lock lock(mutex_);
    const auto gap = gaps_.extract(size);
    return gap ? gap.mapped() : std::exchange(end_, end_ + size);
  }

  void giveBack(int64_t offset, int64_t size) {
    const std::scoped_lock lock(mutex_);
    gaps_.emplace(size, offset);
  }

 private:
  std::unique_ptr<const NewFile> file_;
  int64_t capacity_ = 0;
  std::mutex mutex_;
  int64_t end_ = 0;
  std::multimap<int64_t, int64_t> gaps_;  // their sizes and offsets
};

struct ChunkCache::Entry {
  Entry(Scratch* home, int64_t bytes)
      : scratch(home), size(bytes), offset(home != nullptr ? home->take(bytes) : 0) {}
  ~Entry() {
    if (scratch != nullptr) scratch->giveBack(offset, size);
  }
  Entry(const Entry&) = delete;
  Entry& operator=(const Entry&) = delete;

  Scratch* const scratch;  // null for one that stays in memory
  const int64_t size, offset;
  std::mutex decoding;
  Pixels pixels;
  bool isInFile = false;
};

void ChunkCache::read(const Chunk& chunk, const Rectangle& wanted, const std::function<Pixels()>& decode,
                      const std::function<void(const PixelView<const std::byte>&)>& deliver) {
  const Rectangle area = chunk.area.within(wanted);
  const int64_t share = area.width() * area.height() * chunk.rowBytes;
  const std::shared_ptr<Entry> entry = entryFor(chunk, (share + chunk.area.width() - 1) / chunk.area.width());

  std::unique_lock lock(entry->decoding);
  if (entry->isInFile) {
    lock.unlock();
    const int64_t start = entry->offset + (area.top - chunk.area.top) * chunk.rowBytes +
                          (area.left - chunk.area.left) * chunk.pixelBytes;
    std::vector<std::byte> buffer;
    return forEachReadOf(area, chunk.pixelBytes, chunk.rowBytes, [&](const Rectangle& rows, int64_t size) {
      buffer.resize(size);
      entry->scratch->file().read(start + (rows.top - area.top) * chunk.rowBytes, buffer);
      deliver({rows, buffer.data(), chunk.pixelBytes, chunk.rowBytes});
    });
  }
  const Pixels pixels = entry->pixels ? entry->pixels : decode();
  if (entry->scratch != nullptr && pixels) {
    namingTemporaryFolder(
        [&] { entry->scratch->file().write(entry->offset, Bytes(pixels.get(), entry->size)); });
    entry->isInFile = true;
  } else {
    entry->pixels = pixels;
  }
  lock.unlock();
  if (pixels) return deliver({chunk.area, pixels.get(), chunk.pixelBytes, chunk.rowBytes});
  const std::vector<std::byte> zero(chunk.pixelBytes);
  deliver({area, zero.data(), 0, 0});
}

std::shared_ptr<ChunkCache::Entry> ChunkCache::entryFor(const Chunk& chunk, int64_t taken) {
  const Key key{chunk.plane, chunk.number};
  const int64_t size = chunk.size();
  const std::scoped_lock lock(mutex_);
  for (Store* store : {&inMemory_, &inFile_}) {
    const auto found = store->places.find(key);
    if (found == store->places.end()) continue;
    const auto slot = found->second;
    std::shared_ptr<Entry> entry = slot->entry;
    store->slots.splice(store->slots.begin(), store->slots, slot);
    if (store == &inFile_) return entry;
    takenBytes_ += taken;
    // Regions that do not overlap have no more use for it, and for others it has paid off.
    slot->unused -= taken;
    if (slot->unused <= 0) store->drop(slot);
    return entry;
  }
  if (taken == size) return std::make_shared<Entry>(nullptr, size);

  const bool goesToFile = suitsFile(chunk);
  if (goesToFile) {
    constexpr size_t mostSlots = 100'000;  // each takes memory
    while (inFile_.size + size > scratch_->capacity() || inFile_.slots.size() >= mostSlots)
      inFile_.drop(std::prev(inFile_.slots.end()));
  } else {
    takenBytes_ += taken;
    makeRoomInMemory(size);
  }
  Store& store = goesToFile ? inFile_ : inMemory_;
  store.slots.push_front(
      {key, size, size - taken, std::make_shared<Entry>(goesToFile ? scratch_.get() : nullptr, size)});
  store.places[key] = store.slots.begin();
  store.size += size;
  return store.slots.front().entry;
}

// Regions waste about as much of the tiles at their rim as they take, which is not worth the writing.
bool ChunkCache::suitsFile(const Chunk& chunk) {
  if (!chunk.isCompressed || wastedBytes_ <= 2 * takenBytes_) return false;
  if (!scratch_) scratch_ = std::make_shared<Scratch>();
  return chunk.size() <= scratch_->capacity();
}

// The latest chunk is kept, whatever its size.
void ChunkCache::makeRoomInMemory(int64_t size) {
  // Where a chunk is a whole plane, a small block of the volume needs several.
  constexpr int64_t fewChunks = 16, usualBytes = 64 << 20;
  if (size > largestChunk_) {
    largestChunk_ = size;
    capacity_ =
        std::min(std::max(usualBytes, fewChunks * size), static_cast<int64_t>(cappedHostMemory() / 16));
  }
  // An earlier pass may have read the image in another way.
  if (takenBytes_ > 4 * std::max(capacity_, size)) {
    takenBytes_ /= 2;
    wastedBytes_ /= 2;
  }
  while (inMemory_.size + size > capacity_ && !inMemory_.slots.empty()) {
    wastedBytes_ += inMemory_.slots.back().unused;
    inMemory_.drop(std::prev(inMemory_.slots.end()));
  }
}

void ChunkCache::Store::drop(std::list<Slot>::iterator slot) {
  size -= slot->size;
  places.erase(slot->key);
  slots.erase(slot);
}

}  // namespace warpix
