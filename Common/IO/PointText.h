#pragma once

#include <string_view>

#include "Common/IO/PointFile.h"

namespace warpix {

// Reads elastix's list of points, or a table as spreadsheets, scripts and 3D Slicer save it. Throws Error.
PointFile parsePointText(std::string_view text, std::string_view source, int dimension, Log& log);

}  // namespace warpix
