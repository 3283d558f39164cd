#pragma once

#include "Jobs/Series/SeriesJob.h"

namespace warpix {

// A job's inputs as values. Only the headers have been read.
struct OpenSeries {
  FrameStack stack;
  SeriesInputs inputs;  // with the stack's frames
  Geometry aligned;     // with its true direction, and the axis that counts the frames
  // Not if that axis leans into the frames, as in an oblique volume. The voxels' own axes then count.
  bool usesDirections;
  Source formatModel;  // whose name suggests the results' format
};

// As SeriesJob::series, with all channels.
FrameStack stackOf(const std::vector<FileOr<Source>>& series, ReadOptions reading);

std::vector<std::filesystem::path> filesOf(const SeriesJob& job);
OpenSeries openSeries(const SeriesJob& job, Log& log);

}  // namespace warpix
