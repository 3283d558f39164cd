#pragma once

#include <optional>
#include <string>
#include <vector>

namespace warpix {

// What the user adds to an image file.
struct ReadOptions {
  std::optional<int> channel{};     // the only one to read, counted from 0
  std::vector<double> voxelSize{};  // in mm and x first, for a file that states none
  std::string orientation{};        // where each axis points, such as "RAS", for a file that states none
  // Whether a palette image is its indices, or else its colours. By default its pixels decide.
  std::optional<bool> labels{};

  bool operator==(const ReadOptions&) const = default;
};

}  // namespace warpix
