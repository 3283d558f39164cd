#pragma once

#include <filesystem>
#include <variant>

#include "Common/Base/Log.h"
#include "Common/IO/Points/Markups.h"
#include "Common/IO/Points/Table.h"
#include "Common/IO/Points/VtkMesh.h"
#include "Common/Image/GridTags.h"

namespace warpix {

struct PointReading {
  std::string source;  // for messages
  int dimension;
  Coordinates coordinates = Coordinates::Stated;  // of the transform
  // Of a series. A table with a column "frame" is then read without the last axis.
  std::optional<int64_t> frameCount{};

  bool isInMillimetres() const { return coordinates == Coordinates::Stated; }
  // For a file that states another unit. Warns if not.
  bool takesUnits(Log& log) const;
};

struct PointFile {
  int dimension = 0;
  // In LPS and the transform's units. A point without a place, such as one that has no inverse, is NaN on
  // every axis.
  std::vector<Vector> points{};
  bool holdsIndices = false;  // with their fractions; else world coordinates
  bool hasLengthsInPlane =
      false;  // Fiji's X, Y and Slice: lengths along the grid's first two axes, and an index
  bool lacksUnit = false;
  std::vector<int64_t> frames{};  // from that column, for each point
  // All else that the file holds, which is nothing for elastix's plain list.
  std::variant<std::monostate, Table, VtkFrame, Markups> form{};

  bool isMesh() const { return std::holds_alternative<VtkFrame>(form); }
  bool isElastixList() const;
  // From `points` to the indices of that grid, if it holds any.
  AffineMap toIndexOf(const AffineMap& indexToWorld) const;
};

// Reads elastix's list of points, or a table as spreadsheets, scripts and viewers save it. Throws Error.
PointFile parsePointText(SavedText saved, const PointReading& reading, Log& log);

// The name's ending selects a mesh, markups or text. Throws Error.
PointFile readPointFile(const std::filesystem::path& path, int dimension, Coordinates coordinates, Log& log,
                        std::optional<int64_t> frameCount = {});

// Notices a table without a unit whose numbers are the micrometres of this image. Throws Error if it is
// Fiji's.
void checkUnit(const PointFile& file, const Geometry& grid, const std::filesystem::path& path, Log& log);

// Writes the file again with other points, which are in the world, and in the format that the ending names.
struct PointWriting {
  std::filesystem::path input{}, output;
  std::optional<AffineMap> indexToWorld{};  // of the image that the points are now in, for a table of voxels
};
void writePointFile(const PointFile& file, std::vector<Vector> points, const PointWriting& writing, Log& log);
// Throws Error if the ending is that of another kind of file.
void checkPointEnding(const PointWriting& writing, int dimension);

}  // namespace warpix
