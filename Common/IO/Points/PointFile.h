#pragma once

#include <filesystem>
#include <optional>
#include <string_view>
#include <vector>

#include "Common/Base/Log.h"
#include "Common/IO/Points/VtkMesh.h"

namespace warpix {

// A point without a place, such as one that has no inverse, is NaN on every axis.
struct PointFile {
  std::vector<Vector> points{};
  bool holdsIndices = false;  // whole numbers; else world coordinates
  std::optional<VtkFrame> mesh{};
};

bool isVtkName(const std::filesystem::path& path);

// Reads elastix's list of points, or a table as spreadsheets, scripts and 3D Slicer save it. Throws Error.
PointFile parsePointText(std::string_view text, std::string_view source, int dimension, Log& log);

// The name's ending selects VTK or elastix's text. Both throw Error.
PointFile readPointFile(const std::filesystem::path& path, int dimension, Log& log);
void writePointFile(const std::vector<Vector>& points, int dimension, const std::optional<VtkFrame>& mesh,
                    const std::filesystem::path& path);

}  // namespace warpix
