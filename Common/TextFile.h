#pragma once

#include <filesystem>
#include <string>

namespace warpix {

// The text of a file that a user wrote, without a byte-order mark, with "\n" for every kind of line end,
// and with UTF-16 turned into UTF-8. Throws Error.
std::string readTextFile(const std::filesystem::path& path);

}  // namespace warpix
