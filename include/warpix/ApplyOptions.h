#pragma once

#include <optional>
#include <string>

#include "warpix/ImageInfo.h"

namespace warpix {

// The options of `warpix transform`. A field takes only the grid, the device and the threads.
struct ApplyOptions {
  std::optional<Geometry>
      like{};           // the result's grid; by default the fixed image's, or for an inverse the moving one's
  bool labels = false;  // a vote among the neighbours, which keeps the values and their type
  std::optional<int> order{};            // of the spline, 0 to 5; by default the transform's own
  std::optional<PixelType> pixelType{};  // by default the image's
  std::optional<double>
      defaultValue{};  // outside the image; by default the transform's own, and 0 for labels
  std::optional<std::string> device{};
  int threads = 0;  // 0: all
};

}  // namespace warpix
