#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "warpix/ImageInfo.h"
#include "warpix/ReadOptions.h"

namespace warpix {

class Log;

// From one image file to another. At most one of `radius`, `sigma` and `kernel` is set; with none, it copies.
struct FilterJob {
  std::filesystem::path input, output;
  std::vector<int64_t> radius;
  std::vector<double> sigma;
  std::optional<std::string> kernel;   // a window's name, or else a file
  std::optional<PixelType> pixelType;  // by default the input's
  std::optional<std::string> device;
  int threads = 0;
  bool showsTimes = false;
  ReadOptions reading{};
};

void runFilter(const FilterJob& job, Log& log);

// Silent if no value was clipped. `remedy` is the caller's way to ask for floats.
void warnOfClipping(int64_t values, std::string_view image, PixelType type, std::string_view remedy,
                    Log& log);

}  // namespace warpix
