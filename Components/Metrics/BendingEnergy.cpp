#include "Components/Metrics/BendingMath.h"
#include "Components/Metrics/Metric.h"
#include "Components/Metrics/SampledTerm.h"

namespace warpix {

Metric bendingEnergyPenalty(const ComponentKeys& /*keys*/) {
  const auto makeTerm = [](const TermInputs& inputs) {
    const SampledMetric metric{.header = "Components/Metrics/BendingMath.h",
                               .native = nativeFormulasOf<math::Bending>(),
                               .bends = true};
    return makeSampledTerm(inputs.backend, metric, inputs.setup, inputs.buffers);
  };
  return {makeTerm, true};
}

}  // namespace warpix
