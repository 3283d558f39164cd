#pragma once

// The core of a series: from its frames to their transforms. It sees no path and prints nothing.

#include <variant>

#include "Common/Compute/Devices.h"
#include "Common/Image/Source.h"
#include "Components/Series/FrameResult.h"
#include "Components/Transforms/LinearTransforms.h"
#include "warpix/Stage.h"

namespace warpix {

// What the frames are aligned with, unless that is another image.
struct ToMean {};
struct ToFrame {
  int64_t number = 0;
};
struct ToNeighbours {
  int64_t anchor = 0;
};

constexpr const char* usualSeriesPreset = "rigid";

struct SeriesInputs {
  std::vector<Source> frames;
  Geometry grid;  // of the aligned frames
  std::variant<ToMean, ToFrame, ToNeighbours, Source> reference{};
  std::optional<Source> mask{};  // on the reference
  std::optional<int> channel{};
  std::string preset = usualSeriesPreset;
  std::vector<Override> overrides{};    // for its deformable stage
  std::optional<std::string> device{};  // of the pairs, and so many of them run side by side
  int jobsAtOnce = 1;
};

struct SeriesResult {
  std::vector<FrameResult> frames;
  LinearKind kind;                        // of the poses
  std::optional<DisplacementGrid> nodes;  // of the deformations, without values
  bool isAligned;                         // but for a few frames
};

// Throws Error for what no pixel could mend.
void checkSeries(const SeriesInputs& inputs);
double coreSecondsFor(const SeriesInputs& inputs);

// Warns of each frame that is passed over. Throws Error.
SeriesResult registerSeries(const SeriesInputs& inputs, Devices& devices, Log& log);

}  // namespace warpix
