// KNNGraphAlphaMutualInformation: its keys, and its graphs as the measurer of a sampled term.

#include "Components/Metrics/Graph/Graphs.h"
#include "Components/Metrics/MeasuredTerm.h"
#include "Components/Metrics/Metric.h"

namespace warpix {
namespace {

constexpr int mostNeighbours = 1000;

math::GraphShape readSettings(ComponentKeys keys) {
  math::GraphShape settings{};
  settings.neighbours = keys.within("KNearestNeighbours", 1, mostNeighbours);
  keys.level = 0;  // elastix reads the others once
  settings.alpha = static_cast<float>(keys.get<double>("Alpha"));
  if (!(settings.alpha >= 0 && settings.alpha < 1))
    keys.reject("Alpha", "must be at least 0, and below 1. 0.99 comes close to mutual information.");
  settings.tiny = static_cast<float>(std::min(keys.within("AvoidDivisionBy", 0.0), 1.0));  // as in elastix
  return settings;
}

std::string warningOfSearch(const ComponentKeys& keys) {
  const auto type = keys.get<std::string>("TreeSearchType");
  if (type == "Standard" || type == "Priority") return "";
  if (type != "FixedRadius")
    keys.reject("TreeSearchType", R"(must be "Standard", "Priority" or "FixedRadius".)");
  return R"((TreeSearchType "FixedRadius") takes the nearest neighbours, even beyond SquaredSearchRadius.)";
}

}  // namespace

Metric graphInformationMetric(const ComponentKeys& keys) {
  Metric metric{[settings = readSettings(keys), source = keys.map.source()](const TermInputs& inputs) {
    const auto makeMeasurer =
        inputs.backend.queue() != nullptr ? makeDeviceGraphMeasurer : makeNativeGraphMeasurer;
    return makeMeasuredTerm(inputs.backend,
                            makeMeasurer({inputs.backend, settings, source, inputs.setup, inputs.buffers}),
                            inputs.setup, inputs.buffers);
  }};
  metric.programs = [](const TermOutline& term) {
    opencl::Programs programs = graphPrograms(term.setup);
    programs.push_back(measuredTermProgram(term));
    return programs;
  };
  metric.warning = warningOfSearch(keys);
  metric.onSeries = OnSeries::Never;
  metric.hasOwnKernels = metric.comparesFeatures = true;
  return metric;
}

}  // namespace warpix
