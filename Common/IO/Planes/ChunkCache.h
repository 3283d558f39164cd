#pragma once

#include <functional>
#include <list>
#include <map>
#include <memory>
#include <mutex>

#include "Common/IO/Files.h"
#include "Common/IO/Planes/Plane.h"

namespace warpix {

// Keeps the strips, tiles and planes of which regions have taken only a part, for the regions beside them.
// Where memory holds too few for that, as when blocks are cut from whole planes, they go to a nameless file
// instead.
class ChunkCache {
 public:
  using Pixels = std::shared_ptr<const std::byte[]>;

  struct Chunk {
    const Plane* plane;
    int64_t number;
    Rectangle area;
    int64_t pixelBytes, rowBytes;
    bool isCompressed;

    int64_t size() const { return area.height() * rowBytes; }
  };

  // Delivers at least the wanted pixels that lie in the chunk. `decode` gives all its rows, or null for
  // zeros. It runs no parallel loop, since threads that want the same chunk wait for it.
  void read(const Chunk& chunk, const Rectangle& wanted, const std::function<Pixels()>& decode,
            const std::function<void(const PixelView<const std::byte>&)>& deliver);

 private:
  class Scratch;
  struct Entry;
  using Key = std::pair<const Plane*, int64_t>;
  struct Slot {
    Key key;
    int64_t size;
    int64_t unused;  // of its bytes, if no region takes any twice
    std::shared_ptr<Entry> entry;
  };
  struct Store {
    std::list<Slot> slots{};  // the latest first
    std::map<Key, std::list<Slot>::iterator> places{};
    int64_t size = 0;

    void drop(std::list<Slot>::iterator slot);
  };

  std::shared_ptr<Entry> entryFor(const Chunk& chunk, int64_t taken);
  bool suitsFile(const Chunk& chunk);
  void makeRoomInMemory(int64_t size);

  std::mutex mutex_;  // never held while a chunk is decoded or copied
  std::shared_ptr<Scratch> scratch_;
  Store inMemory_, inFile_;
  int64_t capacity_ = 0, largestChunk_ = 0;
  int64_t takenBytes_ = 0, wastedBytes_ = 0;  // of the chunks in memory
};

}  // namespace warpix
