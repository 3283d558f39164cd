#pragma once

#include <string>
#include <vector>

namespace warpix {

struct PlaneOrder {
  std::vector<std::string> names;  // the channels of a slice follow each other
  int channels = 1;
  std::vector<std::string> warnings{};
};

enum class LostPlanes { Refused, Allowed };

// The order of a folder's planes, by the numbers in their files' names. Throws Error if those tell of missing
// planes, or of more than one stack.
PlaneOrder orderOfPlanes(const std::vector<std::string>& names, LostPlanes lost = LostPlanes::Refused);

}  // namespace warpix
