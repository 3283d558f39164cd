// Metrics of how far points end from where they should. In place of the moving image's index, their setup
// gives each sample its displacement T(x) - x, so they share the way there and back with the image metrics.

#include "Common/Compute/Frames.h"
#include "Components/Metrics/MeanSquaresMath.h"
#include "Components/Metrics/MeanValueMath.h"
#include "Components/Metrics/MeasuredTerm.h"
#include "Components/Metrics/Metric.h"
#include "Components/Metrics/SampledTerm.h"

namespace warpix {
namespace {

// Displacements count from `origin`.
LevelSetup displacementSetup(LevelSetup setup, const Vector& origin) {
  setup.geometry.toMoving = frameOf({}, {setup.unshifted.linear - setup.fixedToWorld.linear,
                                         setup.unshifted.offset - setup.fixedToWorld.offset - origin});
  setup.geometry.movingBuffer = {math::splat(-INFINITY), math::splat(INFINITY)};
  setup.fixedOrder = setup.movingOrder = 0;
  setup.derivativeKind = math::SplineDerivatives;
  setup.measuresDistances = true;
  return setup;
}

SampledMetric meanDistance() {
  SampledMetric metric{"Components/Metrics/MeanValueMath.h", nativeFormulasOf<math::MeanValue>()};
  metric.settings.factor = 1;
  metric.settings.isUnsquared = 1;
  return metric;
}

SampledMetric meanSquaredDistance() {
  SampledMetric metric{"Components/Metrics/MeanSquaresMath.h", nativeFormulasOf<math::MeanSquares>()};
  metric.settings.factor = 1;
  return metric;
}

TermPrograms displacementPrograms(const SampledMetric& metric) {
  return [programs = programsOf(metric)](const TermOutline& term) {
    return programs({term.device, displacementSetup(term.setup, Vector::Zero()), term.samplesPerIteration});
  };
}

std::unique_ptr<Term> makePointTerm(const TermInputs& inputs) {
  const std::vector<Vector>& fixed = inputs.stage.fixedPoints;
  const std::vector<Vector>& moving = inputs.stage.movingPoints;
  // The images may lie a metre apart, which would cost float its digits.
  const Vector origin = moving.at(0) - fixed.at(0);
  const AffineMap toIndex = inputs.setup.fixedToWorld.inverse();
  std::vector<math::PointPair> pairs(fixed.size());
  for (size_t i = 0; i < pairs.size(); ++i)
    pairs[i] = {toFloat4(toIndex(fixed[i])), toFloat4(Vector(moving[i] - fixed[i] - origin))};

  LevelSetup setup = displacementSetup(inputs.setup, origin);
  setup.pointPairs = inputs.backend.upload(pairs);
  setup.geometry.requiredShare = math::NeedsNoSample;
  return withOwnPoints(makeSampledTerm(inputs.backend, meanDistance(), setup, inputs.buffers),
                       std::ssize(pairs));
}

std::unique_ptr<Term> makeMagnitudeTerm(const TermInputs& inputs) {
  if (inputs.setup.series) return makeDisplacementTermOnSeries(inputs);
  return makeSampledTerm(inputs.backend, meanSquaredDistance(),
                         displacementSetup(inputs.setup, Vector::Zero()), inputs.buffers);
}

}  // namespace

Metric correspondingPointsMetric(const ComponentKeys& /*keys*/) {
  return {.makeTerm = makePointTerm,
          .isPenalty = true,
          .followsPoints = true,
          .programs = displacementPrograms(meanDistance())};
}

Metric displacementMagnitudePenalty(const ComponentKeys& /*keys*/) {
  return {.makeTerm = makeMagnitudeTerm,
          .isPenalty = true,
          .onSeries = OnSeries::Also,
          .invertsInitial = true,
          .programs = displacementPrograms(meanSquaredDistance())};
}

}  // namespace warpix
