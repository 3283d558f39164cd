#pragma once

// A gap is a voxel without a value: NaN or infinite. Any filter would spread it as far as it reaches.

#include "Common/Image/Image.h"

namespace warpix {

// As floats, in which the largest doubles are infinite.
struct Extremes {
  float low, high;  // without NaN
  bool hasGaps;
};

Extremes extremesOf(const Image& image);
inline bool hasGaps(const Image& image) { return !isInteger(image.pixelType()) && extremesOf(image).hasGaps; }

// A float copy of a one-channel image, in which each gap has a mean of the nearest values along the first
// `axes` axes. Without any values, that is 0.
Image withGapsFilled(const Image& image, int axes);

// Copies the gaps of a float image into one of the same shape, as convertPixels() converts them.
void copyGaps(const Image& from, const Image& to);

}  // namespace warpix
