#pragma once

#include "Common/IO/Dicom/Frames.h"
#include "Common/Image/GridTags.h"

namespace warpix {

// Frames on one regular grid.
struct DicomStack {
  std::vector<DicomFrame> frames;  // in the order of the grid's planes
  Geometry grid{};
  GridTags tags{};
};

// Sorts frames by position, and those of one file that share positions along a fourth axis. Refuses frames
// that lie on no regular grid. A tilted gantry gives axes that are not at right angles. Where the frames
// state no step, the third axis gets a spacing of 1.
DicomStack stackOf(std::vector<DicomFrame> frames, std::vector<std::string>& warnings);

}  // namespace warpix
