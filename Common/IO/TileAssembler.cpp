#include "Common/IO/TileAssembler.h"

#include <algorithm>
#include <utility>

#include "Common/Base/Parallel.h"
#include "Common/Image/Regions.h"

namespace warpix {
namespace {

Index relativeTo(Index voxel, const Index& origin) {
  for (int axis = 0; axis < maxAxes; ++axis) voxel[axis] -= origin[axis];
  return voxel;
}

ImageInfo infoOfPart(ImageInfo info, const Region& region) {
  info.geometry = info.geometry.cropped(region);
  return info;
}

// Unlike crop(), it never shares the pixels.
Image copyOf(const Image& image, const Region& region) {
  if (contiguousBytes(image, region).empty()) return crop(image, region);
  Image copy(infoOfPart(image.info(), region));
  std::ranges::copy(contiguousBytes(image, region), copy.bytes().begin());
  return copy;
}

}  // namespace

TileAssembler::TileAssembler(TileStore& store, std::vector<PyramidLevel> levels, const Index& tileShape,
                             bool keepsLabels, std::filesystem::path scratchFolder)
    : store_(store),
      levels_(std::move(levels)),
      tileShape_(tileShape),
      keepsLabels_(keepsLabels),
      scratchFolder_(std::move(scratchFolder)),
      tiles_(levels_.size()) {}

void TileAssembler::write(const Image& part, const Index& start) {
  const Region region{start, part.geometry().size};
  Region reached;
  for (int axis = 0; axis < maxAxes; ++axis) {
    reached.start[axis] = start[axis] / tileShape_[axis];
    reached.size[axis] = ceilDiv(start[axis] + region.size[axis], tileShape_[axis]) - reached.start[axis];
  }
  parallelFor(reached.voxelCount(), 1, [&](int64_t begin, int64_t end) {
    for (int64_t number = begin; number < end; ++number) {
      Index corner = voxelOf(reached, number);
      for (int axis = 0; axis < maxAxes; ++axis) corner[axis] *= tileShape_[axis];
      const Region piece = overlapOf(region, {corner, tileShape_}).value();
      add(0, piece.start, copyOf(part, {relativeTo(piece.start, start), piece.size}));
    }
  });
}

void TileAssembler::finish() {
  for (int level = 0; level < std::ssize(levels_); ++level) {
    std::vector<Region> open;
    for (const auto& [start, state] : tiles_[level]) {
      if (state.voxels > 0) open.push_back(tileAt(level, start));
    }
    parallelFor(std::ssize(open), 1, [&](int64_t begin, int64_t end) {
      for (int64_t at = begin; at < end; ++at) store(level, open[at], 1);
    });
  }
  scratch_.reset();  // on NFS it has a name for as long as it is open
}

Region TileAssembler::tileAt(int level, const Index& voxel) const {
  Region tile{voxel, tileShape_};
  for (int axis = 0; axis < maxAxes; ++axis) tile.start[axis] -= voxel[axis] % tileShape_[axis];
  return overlapOf(tile, levels_[level].info.geometry.whole()).value();
}

// The pixels lie within one tile.
void TileAssembler::add(int level, const Index& start, const Image& pixels) {
  const Region region{start, pixels.geometry().size}, tile = tileAt(level, start);
  Piece piece = kept(region, pixels, region != tile);
  {
    const std::scoped_lock lock(mutex_);
    Tile& state = tiles_[level][tile.start];
    state.pieces.push_back(std::move(piece));
    state.voxels += region.voxelCount();
  }
  // Pieces that overlap make it too early, which costs only a second writing.
  store(level, tile, tile.voxelCount());
}

TileAssembler::Piece TileAssembler::kept(const Region& region, const Image& pixels, bool mayWait) {
  constexpr size_t mostHeldBytes = 32 << 20;
  const size_t size = pixels.bytes().size();
  std::unique_lock lock(mutex_);
  if (!mayWait || heldBytes_ + size <= mostHeldBytes) {
    heldBytes_ += size;
    return {region, pixels.storage()};
  }
  // NOLINTNEXTLINE(modernize-make-unique): a NewFile cannot be moved
  if (!scratch_) scratch_.reset(new NewFile(NewFile::temporaryIn(scratchFolder_)));
  const auto gap = gaps_.extract(size);
  const size_t offset = gap ? gap.mapped() : std::exchange(scratchEnd_, scratchEnd_ + size);
  lock.unlock();
  scratch_->write(offset, pixels.bytes());
  return {region, nullptr, offset};
}

Image TileAssembler::taken(const Piece& piece) {
  const ImageInfo info = infoOfPart(levels_[0].info, piece.region);
  Image pixels = piece.pixels ? Image(info, piece.pixels) : Image(info);
  if (!piece.pixels) scratch_->read(piece.offset, pixels.bytes());
  const std::scoped_lock lock(mutex_);
  if (piece.pixels)
    heldBytes_ -= info.byteCount();
  else
    gaps_.emplace(info.byteCount(), piece.offset);
  return pixels;
}

// Nobody waits for a tile, which within a parallel loop could be for ever. Who stores it also takes the
// pieces that come meanwhile.
void TileAssembler::store(int level, const Region& tile, int64_t fewestVoxels) {
  std::unique_lock lock(mutex_);
  Tile& state = tiles_[level][tile.start];
  while (!state.isBeingStored && state.voxels >= fewestVoxels) {
    const Tile before = std::exchange(state, {.isBeingStored = true, .isStored = true});
    lock.unlock();
    const Image whole = assembled(level, tile, before.pieces, before.isStored);
    store_.writeTile(level, tile.start, whole);
    if (level + 1 < std::ssize(levels_)) {
      const Index& box = levels_[level + 1].box;
      Index start = tile.start;
      for (int axis = 0; axis < maxAxes; ++axis) start[axis] /= box[axis];
      add(level + 1, start, halved(whole, box, keepsLabels_));
    }
    lock.lock();
    state.isBeingStored = false;
  }
}

Image TileAssembler::assembled(int level, const Region& tile, const std::vector<Piece>& pieces,
                               bool isStored) {
  if (pieces.size() == 1 && pieces[0].region == tile) return taken(pieces[0]);
  Image whole = isStored ? store_.readTile(level, tile) : Image(infoOfPart(levels_[level].info, tile));
  if (!isStored) std::ranges::fill(whole.bytes(), std::byte{});
  for (const Piece& piece : pieces) paste(taken(piece), relativeTo(piece.region.start, tile.start), whole);
  return whole;
}

}  // namespace warpix
