#pragma once

// Transforms that a program holds in memory, and their files.

#include "Jobs/TransformFiles/TransformFile.h"

namespace warpix {

// Writes TransformParameters.N.txt for each link, with any displacement fields, and returns the last. A
// registration in the folder stays if this is its transform, and else gives way as to a rerun. `like` is for
// forwardFormOf().
std::filesystem::path saveTransform(const StoredTransform& stored, const std::filesystem::path& folder,
                                    Log& log, const std::optional<Geometry>& like = {});

// The parts of that, for a transform in its forward form and a caller that has the folder to itself.
std::vector<std::filesystem::path> filesOfSaved(const FittedTransform& forward,
                                                const std::filesystem::path& folder);
std::filesystem::path writeTransformFiles(const FittedTransform& forward,
                                          const std::filesystem::path& folder);

// The keys of those files from the link `first` on, which name no predecessors. Throws Error for a field.
std::vector<ParameterMap> parameterMapsOf(const FittedTransform& transform, size_t first);

// What readTransformFile() would make of those files, as the start of a registration.
TransformChain initialChainOf(const FittedTransform& transform, int dimension, bool useDirectionCosines);

// If the folder has a file for one more stage.
void warnOfLaterStage(const std::filesystem::path& folder, size_t stages, Log& log);

}  // namespace warpix
