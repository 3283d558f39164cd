#include "Components/Metrics/CorrelationMath.h"
#include "Components/Metrics/Metric.h"
#include "Components/Metrics/SampledTerm.h"

namespace warpix {

Metric correlationMetric(const ComponentKeys& /*keys*/) {
  return {[](const TermInputs& inputs) {
    SampledMetric metric{"Components/Metrics/CorrelationMath.h", nativeFormulasOf<math::Correlation>()};
    metric.settings.fixedMean = static_cast<float>(inputs.fixed.mean);
    metric.settings.movingMean = static_cast<float>(inputs.moving.mean);
    return makeSampledTerm(inputs.backend, metric, inputs.setup, inputs.buffers);
  }};
}

}  // namespace warpix
