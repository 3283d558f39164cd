#pragma once

#include <array>

#include "Common/IO/Points/VtkMesh.h"

namespace warpix {

// The triangles of a mesh's polygons and strips. In 2-D, the pieces of its lines and of its polygons'
// outlines, whose third corner is 0. Throws Error, also if there is none.
std::vector<std::array<int, 3>> cellsOf(const VtkFrame& frame, size_t pointCount, int dimension,
                                        const std::filesystem::path& path);

}  // namespace warpix
