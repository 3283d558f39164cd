#include "Common/IO/Zarr/ChunkedSource.h"

#include <algorithm>
#include <cmath>
#include <condition_variable>
#include <cstring>
#include <list>
#include <map>
#include <mutex>

#include "Common/Base/Parallel.h"
#include "Common/Compute/CappedMemory.h"
#include "Common/Image/GridTags.h"
#include "Common/Image/Regions.h"

namespace warpix {
namespace {

int64_t cacheCapacity() { return static_cast<int64_t>(std::min<size_t>(cappedHostMemory() / 8, 512 << 20)); }

int64_t bytesIn(const Index& shape, const ImageInfo& info) {
  return product(shape) * info.channels * static_cast<int64_t>(bytesOf(info.pixelType));
}

Index chunkWithin(const ChunkedLevel& level) {
  Index chunk = level.chunk;
  for (int axis = 0; axis < maxAxes; ++axis)
    chunk[axis] = std::clamp<int64_t>(chunk[axis], 1, level.info.geometry.size[axis]);
  return chunk;
}

// Small chunks are joined towards a cube, and huge ones are cut.
Index cellOf(const ChunkedLevel& level, int64_t leastBytes, int64_t mostBytes) {
  const Index& size = level.info.geometry.size;
  Index cell = chunkWithin(level);
  while (bytesIn(cell, level.info) < leastBytes) {
    int shortest = -1;
    for (int axis = 0; axis < 3; ++axis) {
      if (cell[axis] < size[axis] && (shortest < 0 || cell[axis] < cell[shortest])) shortest = axis;
    }
    if (shortest < 0) break;
    cell[shortest] = std::min(2 * cell[shortest], size[shortest]);
  }
  while (bytesIn(cell, level.info) > mostBytes && product(cell) > 1) {
    int64_t& longest = *std::max_element(cell.rbegin(), cell.rend());
    longest = ceilDiv(longest, 2);
  }
  return cell;
}

size_t offsetOf(const Index& voxel, const Region& region) {
  int64_t number = 0;
  for (int axis = maxAxes - 1; axis >= 0; --axis)
    number = number * region.size[axis] + voxel[axis] - region.start[axis];
  return number;
}

void copyOverlap(const Image& part, const Region& source, const Image& image, const Region& target) {
  const size_t voxelBytes = image.info().channels * bytesOf(image.pixelType());
  const std::byte* from = part.storage().get();
  std::byte* to = image.storage().get();
  const Region shared = overlapOf(source, target).value();
  for (int64_t done = 0; done < shared.voxelCount(); done += shared.size[0] * shared.size[1]) {
    const Index first = voxelOf(shared, done);
    const size_t read = offsetOf(first, source), written = offsetOf(first, target);
    for (int64_t row = 0; row < shared.size[1]; ++row) {
      std::memcpy(to + (written + row * target.size[0]) * voxelBytes,
                  from + (read + row * source.size[0]) * voxelBytes, shared.size[0] * voxelBytes);
    }
  }
}

// A semaphore for std::scoped_lock. That of GCC 12's library can miss a release.
class Turns {
 public:
  explicit Turns(int64_t count) : free_(count) {}

  void lock() {
    std::unique_lock held(mutex_);
    released_.wait(held, [&] { return free_ > 0; });
    --free_;
  }

  void unlock() {
    const std::scoped_lock held(mutex_);
    ++free_;
    released_.notify_one();
  }

 private:
  std::mutex mutex_;
  std::condition_variable released_;
  int64_t free_;
};

// The cells that were fetched last.
class CellCache {
 public:
  using Key = std::pair<int, Index>;  // a level, and a cell's start
  struct Entry {
    std::mutex fetching;  // threads that want the same cell wait for it
    Image pixels;
  };

  explicit CellCache(int64_t capacity) : capacity_(capacity) {}

  int64_t capacity() const { return capacity_; }

  // Null if it is neither there nor to be kept.
  std::shared_ptr<Entry> entryFor(const Key& key, int64_t bytes, bool isToBeKept) {
    const std::scoped_lock lock(mutex_);
    if (const auto found = places_.find(key); found != places_.end()) {
      slots_.splice(slots_.begin(), slots_, found->second);
      return slots_.front().entry;
    }
    if (!isToBeKept) return nullptr;
    for (bytes_ += bytes; bytes_ > capacity_ && !slots_.empty(); slots_.pop_back()) {
      bytes_ -= slots_.back().bytes;
      places_.erase(slots_.back().key);
    }
    slots_.push_front({key, bytes, std::make_shared<Entry>()});
    places_[key] = slots_.begin();
    return slots_.front().entry;
  }

 private:
  struct Slot {
    Key key;
    int64_t bytes;
    std::shared_ptr<Entry> entry;
  };

  std::mutex mutex_;
  std::list<Slot> slots_;  // the latest first
  std::map<Key, std::list<Slot>::iterator> places_;
  int64_t capacity_, bytes_ = 0;
};

class ChunkedSource final : public ImageSource {
 public:
  ChunkedSource(std::vector<ChunkedLevel> levels, int64_t leastBytes, int64_t capacity)
      : levels_(std::move(levels)),
        cache_(capacity),
        fetches_(std::max<int64_t>(capacity / bytesIn(chunkWithin(levels_[0]), levels_[0].info), 2)) {
    for (ChunkedLevel& level : levels_) {
      Geometry& grid = level.info.geometry;
      GridTags tags = tagsOf(grid);
      tags.chunk =
          cellOf(level, std::min(leastBytes, capacity / 64), std::max<int64_t>(capacity / 16, 16 << 20));
      grid = withTags(grid, tags);
    }
  }

  int levelCount() const override { return static_cast<int>(levels_.size()); }
  const ImageInfo& info(int level) const override { return levels_.at(level).info; }

  Image read(const Region& region, int number) const override {
    const ChunkedLevel& level = levels_[number];
    const Geometry& grid = level.info.geometry;
    const Index& shape = tagsOf(grid).chunk;
    Region cells;
    for (int axis = 0; axis < maxAxes; ++axis) {
      cells.start[axis] = region.start[axis] / shape[axis];
      cells.size[axis] = ceilDiv(region.start[axis] + region.size[axis], shape[axis]) - cells.start[axis];
    }
    const int64_t cellBytes = bytesIn(shape, level.info), count = cells.voxelCount();
    // More would only push each other out.
    const bool areFew = count == 1 || count * cellBytes <= cache_.capacity();
    Image image = imageFor(level, region);
    parallelFor(count, 1, [&](int64_t begin, int64_t end) {
      for (int64_t at = begin; at < end; ++at) {
        Index corner = voxelOf(cells, at);
        for (int axis = 0; axis < maxAxes; ++axis) corner[axis] *= shape[axis];
        const Region cell = overlapOf({corner, shape}, grid.whole()).value();
        const Region part = overlapOf(cell, region).value();
        const auto entry = cache_.entryFor({number, corner}, cellBytes, areFew && part != cell);
        if (entry) {
          std::unique_lock lock(entry->fetching);
          if (!entry->pixels.storage()) entry->pixels = fetch(level, cell.start, imageFor(level, cell));
          lock.unlock();
          copyOverlap(entry->pixels, cell, image, region);
        } else if (count == 1) {
          fetch(level, part.start, image);
        } else {
          copyOverlap(fetch(level, part.start, imageFor(level, part)), part, image, region);
        }
      }
    });
    return image;
  }

 private:
  static Image imageFor(const ChunkedLevel& level, const Region& region) {
    ImageInfo info = level.info;
    info.geometry = info.geometry.cropped(region);
    return Image(info);
  }

  Image fetch(const ChunkedLevel& level, const Index& start, Image target) const {
    const std::scoped_lock turn(fetches_);
    level.fetch(start, target);
    return target;
  }

  std::vector<ChunkedLevel> levels_;
  mutable CellCache cache_;
  mutable Turns fetches_;  // bounds the memory of the chunks that are being decoded
};

}  // namespace

std::shared_ptr<const ImageSource> chunkedSourceOf(std::vector<ChunkedLevel> levels, size_t leastBytes) {
  return std::make_shared<ChunkedSource>(std::move(levels), leastBytes, cacheCapacity());
}

Geometry levelOver(const Geometry& full, const Index& size) {
  Geometry level = full;
  level.tags.reset();
  level.size = size;
  for (int axis = 0; axis < full.dimension; ++axis) {
    const auto fine = static_cast<double>(full.size[axis]), coarse = static_cast<double>(size[axis]);
    // A whole factor leaves a size that is rounded either way.
    const double whole = std::max(std::round(fine / coarse), 1.0);
    const double factor = std::abs(fine / whole - coarse) < 1 ? whole : fine / coarse;
    level.spacing[axis] *= factor;
    for (int row = 0; row < full.dimension; ++row)
      level.origin[row] += full.direction[row][axis] * full.spacing[axis] * (factor - 1) / 2;
  }
  return level;
}

}  // namespace warpix
