#include "Common/Image/Regions.h"

#include <algorithm>
#include <cstring>
#include <stdexcept>

#include "Common/Base/Parallel.h"

namespace warpix {
namespace {

size_t voxelBytes(const Image& image) { return bytesOf(image.pixelType()) * image.info().channels; }

std::byte* rowOf(const Image& image, const Region& region, int64_t row) {
  int64_t offset = region.start[0], stride = image.geometry().size[0];
  for (int axis = 1; axis < maxAxes; stride *= image.geometry().size[axis++]) {
    offset += (region.start[axis] + row % region.size[axis]) * stride;
    row /= region.size[axis];
  }
  return image.bytes().data() + offset * voxelBytes(image);
}

void copyRows(const Image& from, const Region& fromRegion, const Image& to, const Region& toRegion) {
  const int64_t width = fromRegion.size[0];
  parallelFor(fromRegion.voxelCount() / width, 1 + 65536 / width, [&](int64_t begin, int64_t end) {
    for (int64_t row = begin; row < end; ++row) {
      std::memcpy(rowOf(to, toRegion, row), rowOf(from, fromRegion, row), width * voxelBytes(from));
    }
  });
}

}  // namespace

Geometry leadingAxesOf(const Geometry& series, int dimension) {
  Geometry frame{.dimension = dimension, .tags = series.tags};
  for (int axis = 0; axis < dimension; ++axis) {
    frame.size[axis] = series.size[axis];
    frame.spacing[axis] = series.spacing[axis];
    frame.origin[axis] = series.origin[axis];
    std::copy_n(series.direction[axis].begin(), dimension, frame.direction[axis].begin());
  }
  return frame;
}

std::optional<Region> overlapOf(const Region& a, const Region& b) {
  Region both;
  for (int axis = 0; axis < maxAxes; ++axis) {
    both.start[axis] = std::max(a.start[axis], b.start[axis]);
    both.size[axis] = std::min(a.start[axis] + a.size[axis], b.start[axis] + b.size[axis]) - both.start[axis];
    if (both.size[axis] <= 0) return std::nullopt;
  }
  return both;
}

Region shifted(Region region, const Index& shift) {
  for (int axis = 0; axis < maxAxes; ++axis) region.start[axis] += shift[axis];
  return region;
}

void requireInside(const Region& region, const Index& wholeSize) {
  for (int axis = 0; axis < maxAxes; ++axis) {
    const int64_t start = region.start[axis];
    if (start < 0 || region.size[axis] < 1 || start + region.size[axis] > wholeSize[axis]) {
      throw std::invalid_argument("A part must lie inside its image.");
    }
  }
}

Index voxelOf(const Region& region, int64_t number) {
  Index voxel = region.start;
  for (int axis = 0; number > 0; number /= region.size[axis++]) voxel[axis] += number % region.size[axis];
  return voxel;
}

void forEachBlock(const Region& region, int64_t mostVoxels, const std::function<void(const Region&)>& visit) {
  if (region.voxelCount() <= mostVoxels) return visit(region);
  int axis = maxAxes - 1;
  while (region.size[axis] == 1) --axis;
  const int64_t step = std::max<int64_t>(1, mostVoxels / (region.voxelCount() / region.size[axis]));
  for (int64_t done = 0; done < region.size[axis]; done += step) {
    Region block = region;
    block.start[axis] += done;
    block.size[axis] = std::min(step, region.size[axis] - done);
    forEachBlock(block, mostVoxels, visit);
  }
}

void forEachSmallPiece(const ImageInfo& info, const std::function<void(const Region&)>& visit) {
  constexpr size_t pieceBytes = 2 << 20;
  const auto voxels = static_cast<int64_t>(pieceBytes / (bytesOf(info.pixelType) * info.channels));
  forEachBlock(info.geometry.whole(), std::max<int64_t>(voxels, 1), visit);
}

std::span<std::byte> contiguousBytes(const Image& image, const Region& region) {
  const size_t rowBytes = region.size[0] * voxelBytes(image), bytes = region.voxelCount() * voxelBytes(image);
  std::byte* first = rowOf(image, region, 0);
  const std::byte* end = rowOf(image, region, region.voxelCount() / region.size[0] - 1) + rowBytes;
  return {first, end == first + bytes ? bytes : 0};
}

Image crop(const Image& image, const Region& region) {
  ImageInfo info = image.info();
  info.geometry = info.geometry.cropped(region);
  if (const auto bytes = contiguousBytes(image, region); !bytes.empty())
    return {info, {image.storage(), bytes.data()}};
  Image part(info);
  copyRows(image, region, part, info.geometry.whole());
  return part;
}

void paste(const Image& part, const Index& start, const Image& whole) {
  copyRows(part, part.geometry().whole(), whole, {start, part.geometry().size});
}

bool haveSamePixels(const Image& a, const Image& b) {
  return a.bytes().size() == b.bytes().size() &&
         std::memcmp(a.bytes().data(), b.bytes().data(), a.bytes().size()) == 0;
}

}  // namespace warpix
