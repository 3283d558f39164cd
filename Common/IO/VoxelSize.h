#pragma once

#include <string_view>
#include <vector>

namespace warpix {

// In mm, from text such as "0.5,0.5,2um" or "0.5 x 0.5 x 2 µm". A unit holds for the numbers before it, and
// the default is mm. Throws Error.
std::vector<double> parseVoxelSize(std::string_view text);

}  // namespace warpix
