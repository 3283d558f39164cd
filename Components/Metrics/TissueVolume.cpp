#include "Components/Metrics/Metric.h"
#include "Components/Metrics/SampledTerm.h"
#include "Components/Metrics/TissueVolumeMath.h"

namespace warpix {

Metric tissueVolumeMetric(const ComponentKeys& keys) {
  const auto air = keys.get<double>("AirValue"), contrast = keys.get<double>("TissueValue") - air;
  SampledMetric formulas{"Components/Metrics/TissueVolumeMath.h", nativeFormulasOf<math::MeanSquares>()};
  formulas.weighsByVolume = true;
  formulas.settings.factor = static_cast<float>(1 / (contrast * contrast));
  if (!std::isnormal(formulas.settings.factor)) {
    keys.reject(
        keys.map.has("AirValue") ? "AirValue" : "TissueValue",
        "leaves no usable difference between AirValue and TissueValue. For CT they are -1000 and 55.");
  }
  const auto makeTerm = [formulas, air](const TermInputs& inputs) {
    LevelSetup setup = inputs.setup;
    setup.geometry.airValue = static_cast<float>(air);
    return makeSampledTerm(inputs.backend, formulas, setup, inputs.buffers);
  };
  return {.makeTerm = makeTerm,
          .onSeries = OnSeries::Never,
          .needs = OfTransform::FirstDerivatives,
          .comparesValues = true,
          .programs = programsOf(formulas)};
}

}  // namespace warpix
