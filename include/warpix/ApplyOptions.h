#pragma once

#include <optional>
#include <string>

#include "warpix/ImageInfo.h"

namespace warpix {

// The options of `warpix transform`. A field takes only the grid, the device and the threads.
struct ApplyOptions {
  std::optional<Geometry>
      like{};  // the result's grid; by default the fixed image's, or for an inverse the moving one's
  // A vote among the neighbours, which keeps the values and their type. By default, without an order, an
  // image that looks like a label map takes the nearest label.
  std::optional<bool> labels{};
  std::optional<int> order{};            // of the spline, 0 to 5; by default the transform's own
  std::optional<PixelType> pixelType{};  // by default the image's
  // Outside the image. By default the transform's own, which after a preset is the image's background, and 0
  // for labels.
  std::optional<double> defaultValue{};
  std::optional<std::string> device{};
  int threads = 0;  // 0: all
};

}  // namespace warpix
