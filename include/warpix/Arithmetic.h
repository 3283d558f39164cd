#pragma once

#include "warpix/DeviceImage.h"

namespace warpix {

// Pixel by pixel, for two images of one size, pixel type and number of channels. The result has the first
// one's geometry. Integers saturate.
DeviceImage add(const DeviceImage& first, const DeviceImage& second);
DeviceImage subtract(const DeviceImage& first, const DeviceImage& second);
DeviceImage multiply(const DeviceImage& first, const DeviceImage& second);

}  // namespace warpix
