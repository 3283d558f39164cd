#include "Components/Metrics/KappaMath.h"
#include "Components/Metrics/Metric.h"
#include "Components/Metrics/SampledTerm.h"

namespace warpix {

Metric kappaMetric(const ComponentKeys& keys) {
  math::MetricSettings settings{};
  settings.factor = keys.get<bool>("UseComplement") ? -1 : 1;
  settings.needsLabel = keys.get<bool>("UseForegroundValue") ? 1 : 0;
  settings.label = static_cast<float>(keys.get<double>("ForegroundValue"));
  if (!std::isfinite(settings.label)) keys.reject("ForegroundValue", "must be a finite number.");
  const SampledMetric formulas{"Components/Metrics/KappaMath.h", nativeFormulasOf<math::Kappa>(), settings};
  Metric metric{[formulas](const TermInputs& inputs) {
    LevelSetup setup = inputs.setup;
    setup.geometry.edgeLabel = formulas.settings.label;
    return makeSampledTerm(inputs.backend, formulas, setup, inputs.buffers);
  }};
  metric.programs = programsOf(formulas);
  metric.onSeries = OnSeries::Never;
  metric.followsEdges = metric.comparesValues = true;
  return metric;
}

}  // namespace warpix
