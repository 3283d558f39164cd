#pragma once

#include <string_view>

#include "Common/Image/Image.h"

namespace warpix {

// Exact wherever the new type can be: integers are rounded and saturated, and NaN becomes 0. Adds the
// number of saturated values to `clipped`. An image that has the type already is returned as it is.
Image convertPixels(const Image& image, PixelType type, int64_t* clipped = nullptr);

Image onePixel(double value, PixelType type);
bool holds(PixelType type, double value);  // exactly

Image channelOf(const Image& image, int channel);

// The channels of an image one after the other, along an axis after its last.
Image channelsAsPlanes(const Image& image);

// An image of one channel as it is, or a colour image's luminance in float. Throws Error for all others.
Image scalarImageOf(const Image& image, std::string_view name);

}  // namespace warpix
