#include "Components/Metrics/Histogram.h"
#include "Components/Metrics/Metric.h"
#include "Components/Metrics/MutualInformationMath.h"
#include "Components/Metrics/NormalizedInformationMath.h"
#include "Components/Metrics/SampledTerm.h"

namespace warpix {
namespace {

Metric histogramMetric(const ComponentKeys& keys, const SampledMetric& formulas) {
  return {[formulas, histogram = HistogramKeys(keys)](const TermInputs& inputs) {
    SampledMetric metric = formulas;
    metric.settings.histogram = histogram.layOut(inputs.fixed, inputs.moving);
    return makeSampledTerm(inputs.backend, metric, inputs.setup, inputs.buffers);
  }};
}

}  // namespace

Metric mutualInformationMetric(const ComponentKeys& keys) {
  for (const char* key : {"UseJacobianPreconditioning", "FiniteDifferenceDerivative"}) {
    if (keys.get<bool>(key))
      keys.reject(key, "is not available in warpix. Set it to \"false\" for the ordinary gradient.");
  }
  return histogramMetric(
      keys, {"Components/Metrics/MutualInformationMath.h", nativeFormulasOf<math::MutualInformation>()});
}

Metric normalizedInformationMetric(const ComponentKeys& keys) {
  return histogramMetric(keys, {"Components/Metrics/NormalizedInformationMath.h",
                                nativeFormulasOf<math::NormalizedInformation>()});
}

}  // namespace warpix
