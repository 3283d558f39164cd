#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace warpix {

// All bytes of a file or a pipe. Throws Error, also if they are too many to work with.
std::string readBytes(const std::filesystem::path& path);

// The text of a file that a user wrote, without a byte-order mark, with "\n" for every kind of line end,
// and with UTF-16 and UTF-32 turned into UTF-8. Other encodings keep their bytes. Throws Error.
std::string readTextFile(const std::filesystem::path& path);

// Writes aside and renames, so that the file is whole or absent. Throws Error.
void writeTextFile(const std::filesystem::path& path, std::string_view text);

}  // namespace warpix
