#pragma once

#include <optional>

#include "Common/Image/Source.h"
#include "Common/Image/Space.h"
#include "Components/Series/Sequences.h"

namespace warpix {

// A frame or a reference as it is compared: in one channel, without gaps and outliers, and no larger than a
// dense level.
struct ComparedFrame {
  Source source;
  Image thumbnail;
  double level = 0, spread = 0;  // of the thumbnail: its mean, and its mean distance from that

  const Geometry& grid() const { return source.info().geometry; }
  Image pixels() const { return source.read(grid().whole()); }
  bool isFlat() const { return !(spread > 0); }
};

struct Comparison {
  std::optional<int> channel{};  // else the luminance, or the sum of all channels at one contrast
  double voxelSize = 0;
  bool keepsPixels = true;  // else they are read again for each use
};

ComparedFrame comparedFormOf(const Source& image, const Comparison& how);

// That of an image of this grid.
Geometry comparedGridOf(const Geometry& grid, double voxelSize);

// Of what differs from the most common values, in the world.
Vector centroidOf(const ComparedFrame& frame);

// One of these that resembles most others.
int64_t typicalOf(std::span<const ComparedFrame> frames, const FrameNumbers& among);

}  // namespace warpix
