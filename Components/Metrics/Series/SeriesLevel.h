#pragma once

#include <vector>

#include "Common/Compute/Volume.h"
#include "Components/Metrics/Series/PairMath.h"

namespace warpix {

// What a LevelSetup has in place of its geometry and links if it is a series. Its dimension is a frame's.
struct SeriesLevel {
  math::SeriesSetup geometry{};
  std::vector<math::FrameSetup> frames;
  std::vector<math::ChainLink> links;
  std::vector<math::float4> linkNodes;
  Volume moving;  // before the prefilter
  uint64_t randomStream = 0;
};

}  // namespace warpix
