#include "Components/Metrics/Histogram.h"
#include "Components/Metrics/Metric.h"
#include "Components/Metrics/NormalizedInformationMath.h"
#include "Components/Metrics/SampledTerm.h"

namespace warpix {

Metric normalizedInformationMetric(const ComponentKeys& keys) {
  return {[histogram = HistogramKeys(keys)](const TermInputs& inputs) {
    SampledMetric metric{"Components/Metrics/NormalizedInformationMath.h",
                         nativeFormulasOf<math::NormalizedInformation>()};
    metric.settings.histogram = histogram.layOut(inputs.fixed, inputs.moving);
    return makeSampledTerm(inputs.backend, metric, inputs.setup, inputs.buffers);
  }};
}

}  // namespace warpix
