#pragma once

#include <map>
#include <string_view>

namespace warpix::opencl {

// The text of every *.cl and *Math.h file, by its path from the project root, and a few headers' enums.
const std::map<std::string_view, std::string_view>& embeddedSources();

}  // namespace warpix::opencl
