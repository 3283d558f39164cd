#pragma once

#include "Components/Filters/Filter.h"
#include "warpix/DeviceImage.h"

namespace warpix {

// What lies behind each function of warpix/Filters.h.
DeviceImage filtered(const DeviceImage& image, const Filter& filter, std::optional<PixelType> type,
                     ClipCount* clipped = nullptr);

}  // namespace warpix
