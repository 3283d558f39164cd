#pragma once

// Some formats write a second file, whose name the user has not given.

#include <filesystem>
#include <vector>

namespace warpix {

// Those under the usual names that hold the pixels or the header of the image that is at this path now.
std::vector<std::filesystem::path> companionsOf(const std::filesystem::path& image);

// Throws Error if the file exists, and is no part of the image that the output replaces.
void checkCompanion(const std::filesystem::path& output, const std::filesystem::path& file);

}  // namespace warpix
