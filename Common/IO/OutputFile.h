#pragma once

#include <filesystem>
#include <string_view>

namespace warpix {

// Writes aside and renames, so that the file is whole or absent. Throws Error.
void writeTextFile(const std::filesystem::path& path, std::string_view text);

}  // namespace warpix
