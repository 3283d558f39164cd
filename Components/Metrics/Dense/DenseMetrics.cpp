// The keys of the dense metrics.

#include "Components/Filters/Convolution.h"
#include "Components/Filters/Mean.h"
#include "Components/Metrics/Dense/DenseTerm.h"
#include "Components/Metrics/Dense/LocalCorrelationMath.h"
#include "Components/Metrics/Dense/SelfSimilarityMath.h"

namespace warpix {
namespace {

Metric metricOf(const DenseMetric& dense) {
  return {.makeTerm = [dense](const TermInputs& inputs) { return makeDenseTerm(dense, inputs); },
          .onSeries = OnSeries::Never,
          .usesSampler = false,
          .programs = [dense](const TermOutline& term) { return programsOf(dense, term); }};
}

double readEpsilon(const ComponentKeys& keys) { return keys.within("LocalContrastFloor", 0.001, 10.0); }

}  // namespace

Metric localCorrelationMetric(const ComponentKeys& keys) {
  Index radius{};
  std::fill_n(radius.begin(), keys.dimension(), keys.within("LocalCorrelationRadius", 1, 100));
  return metricOf(
      {.formulas = {"Components/Metrics/Dense/LocalCorrelationMath.h", nativePassOf<math::LocalCorrelation>},
       .filter = [radius](Backend& backend,
                          Planes& planes) { planes = windowMeans(backend, planes, radius); },
       .filteredPlanes = 3,
       .radius = static_cast<int>(radius[0]),
       .epsilon = readEpsilon(keys),
       .emphasis = static_cast<float>(keys.within("LocalCorrelationEmphasis", 0.0, 0.95)),
       .inverseWeight = static_cast<float>(keys.within("InverseCorrelationWeight", 0.0, 1.0)),
       .scalesToWholeImage = keys.get<bool>("ScaleToWholeImage")});
}

Metric selfSimilarityMetric(const ComponentKeys& keys) {
  SeparableTaps taps;
  std::fill_n(taps.begin(), keys.dimension(), sampledGaussianTaps(keys.within("MINDSigma", 0.0, 20.0)));
  return metricOf(
      {.formulas = {"Components/Metrics/Dense/SelfSimilarityMath.h", nativePassOf<math::SelfSimilarity>},
       .filter = [taps](Backend& backend,
                        Planes& planes) { convolve(backend, planes, taps, Border::Repeat); },
       .filteredPlanes = keys.dimension(),
       .sparePlanes = 2 * keys.dimension(),
       .distance = keys.within("MINDDistance", 1, 8),
       .epsilon = readEpsilon(keys)});
}

}  // namespace warpix
