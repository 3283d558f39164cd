#pragma once

#include <filesystem>
#include <vector>

namespace warpix {

// `output` itself for a single input, unless it names a folder; else each input's name within it.
std::vector<std::filesystem::path> outputsFor(const std::vector<std::filesystem::path>& inputs,
                                              const std::filesystem::path& output);

// With its parents. The empty path is the working folder.
void makeFolder(const std::filesystem::path& folder);

}  // namespace warpix
