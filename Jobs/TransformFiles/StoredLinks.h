#pragma once

// The transforms that one file holds, in elastix's form or another program's.

#include <filesystem>
#include <functional>

#include "Common/Image/GridTags.h"
#include "Common/Image/Source.h"
#include "Common/Parameters/ParameterMap.h"
#include "Components/Transforms/WeightedCombination.h"
#include "Jobs/TransformFiles/ItkImport.h"

namespace warpix {

using FileFinder = std::function<std::filesystem::path(const std::string& key)>;

// Without its predecessors. Only an ITK composite gives several links. A field that the keys name lies in
// the transform's coordinates.
TransformChain readLinks(const ParameterMap& keys, int dimension, bool useDirectionCosines,
                         const FileFinder& fileNamedBy, Coordinates coordinates,
                         const std::function<std::vector<SubTransform>()>& subTransforms);

// A transform file of ITK, NiftyReg, FSL or FreeSurfer, or an image of displacements. An image is read in the
// given coordinates.
bool isForeignFile(const std::filesystem::path& path);
ImportedChain readForeignFile(const std::filesystem::path& path, std::optional<int> dimension,
                              bool useDirectionCosines, Coordinates coordinates);

// Of a sliding transform, under the name by which its files will find them.
Source openSlidingLabels(const std::filesystem::path& path, Coordinates coordinates);

}  // namespace warpix
