#pragma once

#include <array>
#include <optional>
#include <string>

#include "warpix/ImageInfo.h"

namespace warpix {

// What a new file says of an image. Its pages hold the channels of each slice in turn, frame after frame.
struct TiffDescription {
  std::string text;
  std::optional<std::array<double, 2>> resolution{};
  bool isPerCentimetre = false;  // or else per unit of the text
};

// Colours stay together in a page, and other channels have a page each.
inline int samplesPerPageOf(const ImageInfo& info) { return info.isColour ? info.channels : 1; }

TiffDescription imageJDescriptionOf(const ImageInfo& info);
TiffDescription omeDescriptionOf(const ImageInfo& info);

}  // namespace warpix
