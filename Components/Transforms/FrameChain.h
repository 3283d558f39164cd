#pragma once

// Series, and chains on them, taken frame by frame. `dimension` is the series', whose last axis is time.

#include "Common/Image/FrameStack.h"
#include "Components/Transforms/TransformChain.h"

namespace warpix {

// Whether the grid's last axis runs along the world's, and no other has a part in it.
bool hasTimeAxis(const Geometry& grid);

inline int64_t frameCountOf(const Geometry& series) { return series.size[series.dimension - 1]; }
Geometry frameGridOf(const Geometry& series);
Region regionOfFrame(const Geometry& series, int64_t frame);
double timeOfFrame(const Geometry& series, int64_t frame);
// The nearest one, if the series reaches that time.
std::optional<int64_t> frameAtTime(const Geometry& series, double time);
// Whether each frame of the first series has its time from the second, or lies beyond that.
bool sharesTimes(const Geometry& series, const Geometry& other);

// Stacks and cyclic B-splines, which the back ends can only take frame by frame.
bool hasSeriesTransform(const TransformChain& chain);

// Whether no point leaves its frame.
bool keepsFrames(const TransformChain& chain, int dimension);

// Whether all points of a frame end at one time, which need not be their own.
bool keepsFramesWhole(const TransformChain& chain, int dimension);
// That time.
double timeAfter(const TransformChain& chain, int dimension, double time);

// What a chain that keeps frames whole does to the one at this time. It has the same kinds of link at all
// times.
TransformChain chainAt(const TransformChain& chain, int dimension, double time);

// A chain that ends in each frame's own world, led on to where that frame lies in the whole. The frames have
// the times of those in `times`.
TransformChain ontoStack(const TransformChain& chain, const FrameStack& stack, const Geometry& times,
                         bool usesDirections);

}  // namespace warpix
