#pragma once

// Results that are computed part by part.

#include "Components/Resamplers/Warp.h"

namespace warpix {

// Of a source in a file, no more is in memory at once for one thread, however much there is room for.
constexpr int64_t mostValuesRead = 1 << 28;

// The regions in which a result is best computed and written, each within one frame. They begin on multiples
// of `tileShape`, and have at most `mostVoxels` unless one tile has more.
std::vector<Region> partsOf(const Warp& warp, const Index& tileShape, int64_t mostVoxels);

// One of partsOf(), from as little of the source as it needs.
Image computeWarp(const Warp& warp, const Output& output, const Region& part, Devices& devices, Log& log);
// For a result of any size. The parts go to `take` from several threads at once, and again if the device
// gives up.
using PartSink = std::function<void(const Image& part, const Index& start)>;
void streamWarp(const Warp& warp, const Output& output, const Index& tileShape, const PartSink& take,
                Devices& devices, Log& log);

}  // namespace warpix
