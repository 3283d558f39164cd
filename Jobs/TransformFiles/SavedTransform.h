#pragma once

// Transforms that a program holds in memory, and their files.

#include "Common/Base/Log.h"
#include "Components/Registrations/ResultImage.h"
#include "Jobs/TransformFiles/TransformFile.h"

namespace warpix {

// As if it had been written with these settings, and read again. `grid` has its true direction.
StoredTransform storedTransformOf(TransformChain chain, const Geometry& grid, bool usesDirectionCosines,
                                  const ResultImage& settings);

// Writes TransformParameters.N.txt for each link, with any displacement fields, and returns the last.
std::filesystem::path saveTransform(const StoredTransform& stored, const std::filesystem::path& folder,
                                    Log& log);

// If the folder has a file for one more stage.
void warnOfLaterStage(const std::filesystem::path& folder, size_t stages, Log& log);

}  // namespace warpix
