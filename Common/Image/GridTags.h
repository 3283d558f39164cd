#pragma once

// What a file says of a grid beyond where its voxels lie. It travels with the grid, so that results keep it.

#include <optional>
#include <vector>

#include "warpix/Geometry.h"

namespace warpix {

// The ways to place a file's voxels. A transform is valid in one of them.
enum class Coordinates {
  Stated,  // as the file's author meant it, in mm
  Itk,     // the same axes, with ITK's spacing and units
  Itk52,   // as ITK 5.2 places them, mistakes included
};

// The worlds that a NIfTI header's two matrices lead to.
struct NiftiForms {
  int qformCode = 0, sformCode = 0;
  // Where the two differ: from the grid's world, which is the qform's or else the sform's, to the other.
  // Three rows of four, in LPS.
  std::optional<std::array<double, 12>> toOther{};
  bool followsQform = false;
};

// The axis of a series along which its frames follow each other. Its spacing is in seconds.
struct TimeAxis {
  int axis = 3;
  std::optional<double> secondsPerUnit{};  // of the file's own unit, if it names one
};

// One plane of an image, whose slices and frames are counted through.
struct PlaneOfChannel {
  int64_t plane = 0;
  int channel = 0;
};

struct detail::GridTags {
  bool statesVoxelSize = true;
  bool statesPixelSize = false;  // where it lacks only the distance of its slices
  bool statesAxes = true;        // an origin and a direction
  bool isGiven = false;          // by the user, and so it holds in all coordinates

  // The grid in other coordinates, where it differs. None of these has tags.
  std::optional<Geometry> stated{};  // see tagged()
  std::optional<Geometry> itk{};
  std::optional<Geometry> itk52{};  // where that is not `itk`
  // Where ITK 5.2 stacks other planes, or in another order: its slices, which `itk52` then places.
  std::vector<PlaneOfChannel> itk52Slices{};

  std::optional<NiftiForms> forms{};
  std::optional<TimeAxis> time{};
  Index chunk{1, 1, 1, 1, 1};  // of a source that decodes such boxes whole, and is best read by them
};
using detail::GridTags;

// The defaults, if it has none.
const GridTags& tagsOf(const Geometry& grid);
Geometry withTags(Geometry grid, GridTags tags);
// For a grid that lies where its file states.
Geometry tagged(const Geometry& stated, GridTags tags);

// The space of a grid as its file states it, and as ITK gives it. Both are the grid itself, unless its tags
// know it in two forms. A writer keeps both readings where its format can.
Geometry statedFormOf(const Geometry& grid);
Geometry itkFormOf(const Geometry& grid);

// Whether a grid still lies as its file states, and has not been cropped or edited.
bool isAsRead(const Geometry& grid);

// A result's grid with the further axes of its source, and with that one's time.
Geometry withFramesOf(const Geometry& grid, const Geometry& series);

}  // namespace warpix
