#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace warpix {

class Log;

// `warpix features`. Sizes have a value for each axis, or one for all.
struct FeaturesJob {
  std::filesystem::path image;
  std::optional<std::filesystem::path> output, filters, weights, pattern;
  int filterCount = 256;
  std::vector<int64_t> filterSize{3}, cell{8}, start{0}, block{2};
  std::vector<int64_t> window;  // in pixels; by default as suits the dimension
  float epsilon = 1e-3f;
  int repeats = 1;
  int threads = 0;
  std::optional<std::string> device;
};

void runFeatures(const FeaturesJob& job, Log& log);

}  // namespace warpix
