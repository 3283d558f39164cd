#pragma once

#include <filesystem>
#include <string>

namespace warpix {

// All bytes of a file or a pipe. Throws Error.
std::string readBytes(const std::filesystem::path& path);

// The text of a file that a user wrote, without a byte-order mark, with "\n" for every kind of line end,
// and with UTF-16 turned into UTF-8. Throws Error.
std::string readTextFile(const std::filesystem::path& path);

}  // namespace warpix
