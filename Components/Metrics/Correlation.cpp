#include <algorithm>

#include "Components/Metrics/CorrelationMath.h"
#include "Components/Metrics/Metric.h"
#include "Components/Metrics/SampledTerm.h"

namespace warpix {

Metric correlationMetric(const ComponentKeys& keys) {
  const SampledMetric formulas{"Components/Metrics/CorrelationMath.h", nativeFormulasOf<math::Correlation>()};
  Metric correlation{[formulas](const TermInputs& inputs) {
    SampledMetric metric = formulas;
    metric.settings.fixedMean = static_cast<float>(inputs.fixed.mean);
    metric.settings.movingMean = static_cast<float>(inputs.moving.mean);
    return makeSampledTerm(inputs.backend, metric, inputs.setup, inputs.buffers);
  }};
  correlation.programs = programsOf(formulas);
  if (std::ranges::count(keys.map.list<std::string>("SubtractMean"), "false") > 0)
    correlation.warning =
        "as in elastix 5.3, AdvancedNormalizedCorrelation subtracts the means whatever SubtractMean says.";
  return correlation;
}

}  // namespace warpix
