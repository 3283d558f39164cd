#pragma once

#include "Common/Image/Source.h"

namespace warpix {

// A series both as one image, whose last axis counts the frames, and as those frames.
struct FrameStack {
  Source whole;
  std::vector<Source> frames;  // each where it says; in `whole`, each fills a corner of the first one's grid
  bool hasFrameNames = false;  // of files; else they are numbered
};

// The frames of an image of 3 or 4 axes. Throws Error for any other.
FrameStack framesOf(const Source& series, const std::vector<std::string>& names = {});

// Frames of any sizes and types, `spacing` apart. Smaller ones are filled up with their background. Throws
// Error if they differ in their axes or channels.
FrameStack stackOf(std::vector<Source> frames, const std::string& name, double spacing,
                   std::vector<std::string> warnings = {});

// The same with all pixels in memory.
FrameStack loaded(const FrameStack& stack);

}  // namespace warpix
