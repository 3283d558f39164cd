#pragma once

// What warpix wrote into a folder for earlier runs. Names are relative to the folder.

#include <filesystem>
#include <set>
#include <vector>

#include "Common/Base/Log.h"

namespace warpix {

std::vector<std::filesystem::path> namesIn(const std::filesystem::path& folder);
// Those that its log lists, and those of its report.
std::set<std::filesystem::path> recordedIn(const std::filesystem::path& folder);
std::vector<std::filesystem::path> reportIn(const std::filesystem::path& folder);

// Once the files of this many stages are `written`. Keeps those, and the paths that are `needed`.
void removeLeftovers(const std::filesystem::path& folder, const std::set<std::filesystem::path>& written,
                     size_t stages, std::vector<std::filesystem::path> needed, Log& log);

}  // namespace warpix
