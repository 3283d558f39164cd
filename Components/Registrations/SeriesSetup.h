#pragma once

// Places a level of a series, frame by frame.

#include "Components/Metrics/Series/SeriesLevel.h"
#include "Components/Registrations/StagePlan.h"

namespace warpix {

// A pyramid level with its mask.
struct MaskedVolume {
  const Volume& image;
  const StoredMask& mask;
};

// The layers that each frame of a series takes.
std::vector<math::LayerTaps> layersOfFrames(const Layers& layers, const Geometry& series,
                                            const StageInputs& inputs);

// `derivativeToWorld` is that of the moving series.
SeriesLevel placeSeries(const StageInputs& inputs, const Basis& basis, const TermPlan& term,
                        const Matrix& derivativeToWorld, MaskedVolume fixed, MaskedVolume moving);

// Those of a set that lie in the fixed mask, in the basis's frame and with their frame's number in lane 3.
std::vector<math::float4> pointsOfSeries(const SeriesLevel& series, int dimension, const math::SampleSet& set,
                                         const std::optional<Mask>& fixedMask);

// As valueRangeOf(), which takes no mask of four axes.
ValueRange valueRangeOfSeries(Backend& backend, MaskedVolume series);

}  // namespace warpix
