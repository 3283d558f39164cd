#pragma once

#include <functional>
#include <optional>
#include <span>

#include "Common/Image/Image.h"

namespace warpix {

// The grid of one frame: the first axes of a series, without the others.
Geometry leadingAxesOf(const Geometry& series, int dimension);

std::optional<Region> overlapOf(const Region& a, const Region& b);

Region shifted(Region region, const Index& shift);

// Throws std::invalid_argument if the region is empty or leaves the whole.
void requireInside(const Region& region, const Index& wholeSize);

// The voxel with this number, of which the first axis runs fastest.
Index voxelOf(const Region& region, int64_t number);

// Cuts along the last axis that can be cut, so that each block is one piece of a file.
void forEachBlock(const Region& region, int64_t mostVoxels, const std::function<void(const Region&)>& visit);
// Into blocks of a few megabytes.
void forEachSmallPiece(const ImageInfo& info, const std::function<void(const Region&)>& visit);

// The region's pixels if they lie in one piece, and otherwise nothing.
std::span<std::byte> contiguousBytes(const Image& image, const Region& region);

// Shares the image's pixels where they lie in one piece.
Image crop(const Image& image, const Region& region);

// The two images have the same pixel type and channels.
void paste(const Image& part, const Index& start, const Image& whole);

bool haveSamePixels(const Image& a, const Image& b);

}  // namespace warpix
