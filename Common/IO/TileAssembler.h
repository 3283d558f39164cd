#pragma once

#include <map>
#include <mutex>
#include <optional>

#include "Common/IO/Files.h"
#include "Common/IO/Levels.h"

namespace warpix {

// Where a format keeps the tiles of its levels. A tile has all channels, and is cut at its level's end. Calls
// come from several threads at once, but never two for one tile.
class TileStore {
 public:
  virtual ~TileStore() = default;

  // It replaces the tile, if that was written before.
  virtual void writeTile(int level, const Index& start, const Image& tile) = 0;
  // Only of a tile that was written, and only where parts have overlapped.
  virtual Image readTile(int level, const Region& tile) = 0;
};

// Turns any parts of an image into the whole tiles of all its levels. Pieces wait for the rest of their tile
// in a few dozen megabytes of memory, and beyond that in a nameless file.
class TileAssembler {
 public:
  // All levels have tiles of one shape, which is even along the axes that are halved.
  TileAssembler(TileStore& store, std::vector<PyramidLevel> levels, const Index& tileShape, bool keepsLabels,
                std::filesystem::path scratchFolder);

  // As ImageStream::write(). It works on all threads.
  void write(const Image& part, const Index& start);
  // Writes the tiles that parts have left unfinished. Those that none has touched are never written.
  void finish();

 private:
  struct Piece {
    Region region;
    std::shared_ptr<std::byte> pixels{};  // or else they lie in the scratch file
    size_t offset = 0;
  };
  struct Tile {
    std::vector<Piece> pieces{};  // in the order of their coming
    int64_t voxels = 0;           // of those
    bool isBeingStored = false, isStored = false;
  };

  Region tileAt(int level, const Index& voxel) const;
  void add(int level, const Index& start, const Image& pixels);
  Piece kept(const Region& region, const Image& pixels, bool mayWait);
  Image taken(const Piece& piece);
  void store(int level, const Region& tile, int64_t fewestVoxels);
  Image assembled(int level, const Region& tile, const std::vector<Piece>& pieces, bool isStored);

  TileStore& store_;
  std::vector<PyramidLevel> levels_;
  Index tileShape_;
  bool keepsLabels_;
  std::filesystem::path scratchFolder_;

  std::mutex mutex_;                          // of all below, and never held during work on pixels
  std::vector<std::map<Index, Tile>> tiles_;  // by level and start
  size_t heldBytes_ = 0;
  std::unique_ptr<const NewFile> scratch_;
  size_t scratchEnd_ = 0;
  std::multimap<size_t, size_t> gaps_;  // in the scratch file: their sizes and offsets
};

}  // namespace warpix
