#include "Components/Metrics/MeanSquaresMath.h"
#include "Components/Metrics/Metric.h"
#include "Components/Metrics/SampledTerm.h"

namespace warpix {

Metric meanSquaresMetric(const ComponentKeys& keys) {
  const SampledMetric formulas{"Components/Metrics/MeanSquaresMath.h", nativeFormulasOf<math::MeanSquares>()};
  const auto makeTerm = [formulas,
                         normalises = keys.get<bool>("UseNormalization")](const TermInputs& inputs) {
    SampledMetric metric = formulas;
    const double widest =
        std::max(inputs.fixed.max - inputs.moving.min, inputs.moving.max - inputs.fixed.min);
    metric.settings.factor = normalises && widest > 1e-10 ? static_cast<float>(100 / (widest * widest)) : 1;
    return makeSampledTerm(inputs.backend, metric, inputs.setup, inputs.buffers);
  };
  return {.makeTerm = makeTerm, .comparesValues = true, .programs = programsOf(formulas)};
}

}  // namespace warpix
