#pragma once

#include <filesystem>
#include <vector>

namespace warpix {

// The finite numbers of a text file, in which # begins a comment. Throws Error.
std::vector<double> readNumberFile(const std::filesystem::path& path);
std::vector<float> readWeightFile(const std::filesystem::path& path);

}  // namespace warpix
