#pragma once

// Images that are stored plane by plane: TIFF files, PNG files, and folders of either.

#include <array>
#include <optional>

#include "Common/IO/ImageHeader.h"
#include "Common/IO/Planes/Plane.h"

namespace warpix {

// What a file states of the distances between its voxels, along the stored rows and columns.
struct VoxelSize {
  std::optional<double> x{}, y{}, z{};  // in mm
  bool hasUnit = true;                  // without one, the numbers are only proportions
  double assumedZ = 1;                  // one of the file's units
  std::optional<double> seconds{};      // between frames
  std::optional<double> secondsPerUnit{};
};

// A stored value v means offset + slope * v.
struct Calibration {
  double offset = 0, slope = 1;

  bool operator==(const Calibration&) const = default;
};

struct StackAxis {
  int64_t size = 1;
  bool isTime = false;
};

struct PlaneStack {
  // In each level the planes of a voxel's channels follow each other, and then those along the axes.
  std::vector<Planes> levels{};
  int channelPlanes = 1;
  std::vector<StackAxis> axes{};  // after x and y
  bool isColour = false;
  bool paletteIsForDisplay = false;
  std::optional<Calibration> calibration{};

  VoxelSize voxelSize{};
  std::array<double, 3> itkSpacing{1, 1, 1};
  std::vector<PlaneOfChannel> itk52Slices{};
  std::vector<std::string> warnings{};

  const PlaneFormat& format() const { return levels[0][0]->format; }
};

// `path` is the file or the folder that messages will name.
ImageHeader headerOf(PlaneStack stack, const std::filesystem::path& path, const ReadOptions& options);

// The number in the grid of a region's plane, with slices and frames counted through.
int64_t planeNumberOf(const Region& region, int64_t plane, const Geometry& grid);

// A file that is one plane of a folder is taken alone, whatever larger image its description tells of.
enum class Standing { Whole, InFolder };
PlaneStack readTiffStack(const std::filesystem::path& path, Standing standing);
PlaneStack readPngStack(const std::filesystem::path& path);
// Nothing for a file of any other format.
std::optional<PlaneStack> readPlaneFile(const std::filesystem::path& path, Standing standing);
// Nothing for a folder without TIFF or PNG files, or with DICOM images.
std::optional<PlaneStack> readPlaneFolder(const std::filesystem::path& folder);

}  // namespace warpix
