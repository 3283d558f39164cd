#pragma once

#include <filesystem>

#include "Common/Image/GridTags.h"
#include "Components/Metrics/Meshes/MeshSet.h"
#include "Components/Registrations/Inputs.h"

namespace warpix {

// A legacy VTK file, or any file of points, which in 2-D is a closed contour. These throw Error.
Mesh readMesh(const std::filesystem::path& path, bool needsCells, const Geometry& fixed,
              Coordinates coordinates, Log& log);
PointSet readPointSet(const std::filesystem::path& path, const Geometry& grid, Coordinates coordinates,
                      Log& log);

// With all else that its file holds.
void writeMovedMesh(const Mesh& mesh, const TransformChain& chain, const std::filesystem::path& path);

// All that the keys name.
std::vector<std::filesystem::path> filesOf(const MeshKeys& keys);

}  // namespace warpix
