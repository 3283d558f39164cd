#include "Common/Image/Mask.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <mutex>
#include <vector>

#include "Common/Base/Parallel.h"
#include "Common/Image/Bounds.h"

namespace warpix {
namespace {

constexpr int64_t voxelsPerTask = 1 << 16;

Image blankMask(const Geometry& geometry) {
  return Image({.geometry = geometry, .pixelType = PixelType::UInt8});
}

template <class T>
bool isInside(T value) {
  return (value < T{}) | (value > T{});  // false for NaN
}

// The fixed length lets the compiler use vectors.
constexpr int64_t stripWidth = 256;

template <class T>
void binariseStrip(const T* __restrict values, uint8_t* __restrict mask) {
  for (int64_t at = 0; at < stripWidth; ++at) mask[at] = isInside(values[at]);
}

template <class T>
void binarise(const Image& image, uint8_t* mask, int64_t voxel, int64_t end) {
  const T* values = image.values<T>().data();
  const int channels = image.info().channels;
  const int looked = image.info().isColour ? std::min(channels, 3) : channels;
  for (; channels == 1 && voxel + stripWidth <= end; voxel += stripWidth)
    binariseStrip(values + voxel, mask + voxel);
  for (; voxel < end; ++voxel) {
    const T* first = values + voxel * channels;
    mask[voxel] = std::any_of(first, first + looked, isInside<T>);
  }
}

int64_t findValue(const uint8_t* row, int64_t from, int64_t length, int value) {
  const auto* found = static_cast<const uint8_t*>(std::memchr(row + from, value, length - from));
  return found != nullptr ? found - row : length;
}

// Shortens each run of ones.
void erodeRow(const uint8_t* row, uint8_t* eroded, int64_t length, int64_t halfWidth) {
  std::memset(eroded, 0, length);
  for (int64_t start = findValue(row, 0, length, 1); start < length;) {
    const int64_t stop = findValue(row, start, length, 0);
    const int64_t first = start == 0 ? 0 : start + halfWidth;
    const int64_t end = stop == length ? length : stop - halfWidth;
    if (first < end) std::memset(eroded + first, 1, end - first);
    start = findValue(row, stop, length, 1);
  }
}

// Neighbouring columns, eroded together.
using Strip = std::array<uint8_t, stripWidth>;

void intersect(Strip& __restrict strip, const Strip& __restrict other) {
  for (int64_t column = 0; column < stripWidth; ++column) strip[column] &= other[column];
}

struct Columns {
  uint8_t* voxels;
  int64_t width;
  int64_t length;
  int64_t stride;
};

// Van Herk's method: cut the padded line into blocks of one window. Any window is then the tail of one
// block and the head of the next.
void erodeColumns(const Columns& columns, int64_t halfWidth, std::vector<Strip>& line,
                  std::vector<Strip>& heads) {
  const int64_t window = 2 * halfWidth + 1;
  const int64_t padded = columns.length + 2 * halfWidth;
  line.resize(padded);
  for (int64_t at = 0; at < halfWidth; ++at) {
    line[at].fill(1);
    line[padded - 1 - at].fill(1);
  }
  for (int64_t at = 0; at < columns.length; ++at) {
    std::memcpy(line[at + halfWidth].data(), columns.voxels + at * columns.stride, columns.width);
  }
  heads = line;
  for (int64_t block = 0; block < padded; block += window) {
    const int64_t end = std::min(block + window, padded);
    for (int64_t at = block + 1; at < end; ++at) intersect(heads[at], heads[at - 1]);
    for (int64_t at = end - 1; at > block; --at) intersect(line[at - 1], line[at]);
  }
  for (int64_t at = 0; at < columns.length; ++at) {
    intersect(line[at], heads[at + window - 1]);
    std::memcpy(columns.voxels + at * columns.stride, line[at].data(), columns.width);
  }
}

void erodeAxis(std::span<uint8_t> voxels, int64_t length, int64_t stride, int64_t halfWidth) {
  const int64_t strips = ceilDiv(stride, stripWidth);
  const int64_t slabs = std::ssize(voxels) / (length * stride);
  parallelFor(slabs * strips, ceilDiv(voxelsPerTask, length * stripWidth), [&](int64_t begin, int64_t end) {
    std::vector<Strip> line;
    std::vector<Strip> heads;
    for (int64_t task = begin; task < end; ++task) {
      const int64_t column = task % strips * stripWidth;
      uint8_t* first = voxels.data() + task / strips * length * stride + column;
      erodeColumns({first, std::min(stripWidth, stride - column), length, stride}, halfWidth, line, heads);
    }
  });
}

// The first and last index on each axis.
struct IndexBounds {
  Index first;
  Index last{-1, -1, -1, -1, -1};

  void include(int axis, int64_t from, int64_t to) {
    first[axis] = std::min(first[axis], from);
    last[axis] = std::max(last[axis], to);
  }
};

IndexBounds boundsOfRows(const uint8_t* voxels, const Index& size, int64_t begin, int64_t end) {
  IndexBounds bounds{size};
  for (int64_t number = begin; number < end; ++number) {
    const uint8_t* row = voxels + number * size[0];
    const int64_t first = findValue(row, 0, size[0], 1);
    if (first == size[0]) continue;
    bounds.include(0, first, static_cast<const uint8_t*>(memrchr(row, 1, size[0])) - row);
    int64_t rest = number;
    for (int axis = 1; axis < maxAxes; rest /= size[axis++]) {
      bounds.include(axis, rest % size[axis], rest % size[axis]);
    }
  }
  return bounds;
}

}  // namespace

Mask::Mask(const Image& anyPixelType)
    : image_(blankMask(anyPixelType.geometry())), worldToIndex_(worldToIndex(anyPixelType.geometry())) {
  parallelFor(geometry().voxelCount(), voxelsPerTask, [&](int64_t begin, int64_t end) {
    visitPixelType(anyPixelType.pixelType(), [&](auto type) {
      binarise<decltype(type)>(anyPixelType, image_.values<uint8_t>().data(), begin, end);
    });
  });
}

bool Mask::contains(const Vector& world) const {
  const Vector index = worldToIndex_(world);
  const Index& size = geometry().size;
  int64_t voxel = 0;
  for (int axis = geometry().dimension - 1; axis >= 0; --axis) {
    const double shifted = index[axis] + 0.5;
    if (!(shifted >= 0 && shifted < static_cast<double>(size[axis]))) return false;
    voxel = voxel * size[axis] + static_cast<int64_t>(shifted);
  }
  return image_.values<uint8_t>()[voxel] != 0;
}

std::optional<Region> Mask::boundingBox() const {
  const Index& size = geometry().size;
  IndexBounds bounds{size};
  std::mutex mutex;
  parallelFor(product(size) / size[0], ceilDiv(voxelsPerTask, size[0]), [&](int64_t begin, int64_t end) {
    const IndexBounds part = boundsOfRows(image_.values<uint8_t>().data(), size, begin, end);
    const std::scoped_lock lock(mutex);
    for (int axis = 0; axis < maxAxes; ++axis) bounds.include(axis, part.first[axis], part.last[axis]);
  });
  if (bounds.last[0] < 0) return std::nullopt;
  Region box{.start = bounds.first};
  for (int axis = 0; axis < maxAxes; ++axis) box.size[axis] = bounds.last[axis] - bounds.first[axis] + 1;
  return box;
}

std::optional<Region> Mask::boundingBoxOn(const Geometry& grid) const {
  const std::optional<Region> box = boundingBox();
  if (!box) return std::nullopt;
  const Vector low = toVector(box->start) - Vector::Constant(0.5);
  const Bounds bounds =
      Bounds{low, low + toVector(box->size)}.mapped(indexToWorld(geometry())).mapped(worldToIndex(grid));
  Region region;
  for (int axis = 0; axis < grid.dimension; ++axis) {
    const double first = std::max(std::floor(bounds.low[axis]), 0.0);
    const double last = std::min(std::ceil(bounds.high[axis]), static_cast<double>(grid.size[axis] - 1));
    if (!(first <= last)) return std::nullopt;
    region.start[axis] = static_cast<int64_t>(first);
    region.size[axis] = static_cast<int64_t>(last - first) + 1;
  }
  return region;
}

Mask Mask::eroded(const Index& halfWidths) const {
  const Index& size = geometry().size;
  Mask result = *this;
  result.image_ = blankMask(geometry());
  const uint8_t* source = image_.values<uint8_t>().data();
  const std::span<uint8_t> voxels = result.image_.values<uint8_t>();
  parallelFor(product(size) / size[0], ceilDiv(voxelsPerTask, size[0]), [&](int64_t begin, int64_t end) {
    for (int64_t at = begin * size[0]; at < end * size[0]; at += size[0]) {
      erodeRow(source + at, voxels.data() + at, size[0], std::min(halfWidths[0], size[0]));
    }
  });
  int64_t stride = size[0];
  for (int axis = 1; axis < geometry().dimension; stride *= size[axis++]) {
    const int64_t halfWidth = std::min(halfWidths[axis], size[axis] - 1);
    if (halfWidth > 0) erodeAxis(voxels, size[axis], stride, halfWidth);
  }
  return result;
}

}  // namespace warpix
