#pragma once

#include "Common/IO/Points/PointFile.h"
#include "Components/Registrations/FittedTransform.h"

namespace warpix {

// The text of transformix's outputpoints.txt. `moving` adds that image's indices, and serves for the fixed
// grid where the transform has none.
std::string pointTable(const FittedTransform& transform, PointFile file,
                       const std::optional<ResultGrid>& moving);

// Maps a point file into outputpoints.txt in the folder, or a mesh into outputpoints.vtk. No input is
// replaced.
void writeOutputPoints(const FittedTransform& transform, const std::filesystem::path& input,
                       const std::optional<ResultGrid>& moving, const std::filesystem::path& folder,
                       const std::vector<std::filesystem::path>& inputs, Log& log);

// The grid of transformix's results. Throws Error if there is none.
ResultGrid transformixGridOf(const FittedTransform& transform, const std::optional<ResultGrid>& moving);

}  // namespace warpix
