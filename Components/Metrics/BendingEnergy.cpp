#include "Components/Metrics/BendingMath.h"
#include "Components/Metrics/Metric.h"
#include "Components/Metrics/SampledTerm.h"

namespace warpix {

Metric bendingEnergyPenalty(const ComponentKeys& /*keys*/) {
  SampledMetric metric{"Components/Metrics/BendingMath.h", nativeFormulasOf<math::MeanValue>()};
  metric.settings.factor = 1;
  metric.bends = true;
  const auto makeTerm = [metric](const TermInputs& inputs) {
    return makeSampledTerm(inputs.backend, metric, inputs.setup, inputs.buffers);
  };
  return {.makeTerm = makeTerm,
          .isPenalty = true,
          .needs = OfTransform::SecondDerivatives,
          .programs = programsOf(metric)};
}

}  // namespace warpix
