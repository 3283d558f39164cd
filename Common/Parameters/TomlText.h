#pragma once

#include <string>
#include <string_view>

namespace warpix {

// The TOML form of a text with one (Key value ...) or one comment a line. Throws Error.
std::string inToml(std::string_view bracketed, std::string_view source);

}  // namespace warpix
