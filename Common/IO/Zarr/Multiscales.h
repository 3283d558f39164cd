#pragma once

// The image that a path in an OME-Zarr stands for, in the numbers of its metadata.

#include "Common/IO/Zarr/ZarrNode.h"

namespace warpix {

struct Multiscales {
  struct Axis {
    std::string name, type{}, unit{};
  };
  struct Level {
    std::filesystem::path folder;
    ZarrNode::Array array;
    // For each dimension, with the transformations of the whole applied.
    std::vector<double> scale{}, translation{};
  };

  std::vector<Axis> axes;
  std::vector<Level> levels;  // the one that is asked for, and those after it
  bool statesScales = false;
  bool statesOffsets = false;  // whether any level has a translation of its own
  bool isColour = false;
  std::vector<std::string> warnings{};
};

// Of an image, one of its levels, a plain array, or a group with one image in it. Throws Error.
Multiscales readMultiscales(const std::filesystem::path& folder);

}  // namespace warpix
