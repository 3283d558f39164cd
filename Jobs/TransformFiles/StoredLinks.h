#pragma once

// The transforms that one file holds, in elastix's form or another program's.

#include <filesystem>
#include <functional>

#include "Common/Parameters/ParameterMap.h"
#include "Jobs/TransformFiles/ItkImport.h"

namespace warpix {

using FileFinder = std::function<std::filesystem::path(const std::string& key)>;

// Without its predecessors. Only an ITK composite gives several links.
TransformChain readLinks(const ParameterMap& keys, int dimension, bool useDirectionCosines,
                         const FileFinder& fileNamedBy);

// An ITK transform file, or an image of displacements.
bool isForeignFile(const std::filesystem::path& path);
ImportedChain readForeignFile(const std::filesystem::path& path, std::optional<int> dimension,
                              bool useDirectionCosines);

}  // namespace warpix
