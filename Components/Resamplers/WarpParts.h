#pragma once

// Results that are computed part by part.

#include "Components/Resamplers/Warp.h"

namespace warpix {

// Of a source in a file, no more is in memory at once for one thread, however much there is room for.
constexpr int64_t mostValuesRead = 1 << 28;

// The regions in which a result is best computed and written, each within one frame. They begin on multiples
// of `tileShape`, and have at most `mostVoxels` unless one tile has more.
std::vector<Region> partsOf(const Warp& warp, const Index& tileShape, int64_t mostVoxels);

// For a result of any size. The parts go to `take` from several threads at once, and again if the device
// gives up.
using PartSink = std::function<void(const Image& part, const Index& start)>;
void streamWarp(const Warp& warp, const Output& output, const Index& tileShape, const PartSink& take,
                Devices& devices, Log& log);

// The steps of that, for an image whose parts other processes compute.

// As partsOf(), and small enough to be sent.
std::vector<Region> partsToSend(const Warp& warp, const Index& tileShape, Devices& devices);
struct ComputedPart {
  Image image;
  int64_t clippedValues = 0;
};
// From as little of the source as it needs.
ComputedPart computePart(const Warp& warp, bool mayUseDevice, const Region& part, Devices& devices);
void warnOfResult(const Warp& warp, const Output& output, int64_t clippedValues, Log& log);

}  // namespace warpix
