#pragma once

// 3D Slicer's files of control points: .mrk.json, and the older .fcsv, which is read as a table.

#include <filesystem>
#include <string>
#include <vector>

#include "Common/Base/Log.h"
#include "Common/Image/Space.h"

namespace warpix {

struct PointFile;
struct PointReading;

struct Markups {
  std::string json;
  std::vector<std::string> labels{};  // one for each point
  std::vector<Vector> scales{};       // likewise: a point is its position times this
};

// Throws Error.
PointFile readMarkups(const std::filesystem::path& path, const PointReading& reading, Log& log);

// The same markups with other positions.
std::string markupsText(const Markups& markups, const std::vector<Vector>& points);

// `labels` may be empty.
std::string newMarkupsText(const std::vector<Vector>& points, const std::vector<std::string>& labels);
std::string fcsvText(const std::vector<Vector>& points, const std::vector<std::string>& labels);

}  // namespace warpix
