#include "Components/Factory.h"

#include <fmt/format.h>

#include "Common/NearestNames.h"

namespace warpix {
namespace {

template <class Entry>
using Catalogue = std::vector<std::pair<std::string, Entry>>;

// A null `fallback` makes the key required.
template <class Entry>
Entry choose(const ParameterMap& keys, const std::string& key, int position, const char* fallback,
             const Catalogue<Entry>& catalogue) {
  const std::optional<std::string> given = keys.find<std::string>(key, position);
  std::vector<std::string> known;
  for (const auto& [name, entry] : catalogue) {
    if (given ? name == *given : fallback != nullptr && name == fallback) return entry;
    known.push_back(name);
  }
  const std::string all = fmt::format("warpix has {}.", fmt::join(known, ", "));
  if (!given) keys.reject(key, fmt::format("is needed. {}", all));
  const std::vector<std::string> nearest = nearestNames(*given, known);
  keys.reject(key, fmt::format("names the unknown component \"{}\". {}", *given,
                               nearest.empty() ? all
                                               : fmt::format("The nearest that warpix has: {}.",
                                                             fmt::join(nearest, ", "))));
}

template <class Component>
Component make(ComponentKeys& keys, const std::string& key, int position, const char* fallback,
               const Catalogue<Component (*)(const ComponentKeys&)>& catalogue) {
  keys.label = key + std::to_string(position);
  return choose(keys.map, key, position, fallback, catalogue)(keys);
}

template <LinearKind kind>
std::unique_ptr<TransformModel> linearModel(const ComponentKeys& keys) {
  return makeLinearModel(keys, kind);
}

std::unique_ptr<TransformModel> bsplineModel(const ComponentKeys& keys) {
  return makeBSplineModel(keys, keys.map.require<std::string>("Transform"));
}

}  // namespace

RegistrationKind registrationKindOf(const ParameterMap& keys) {
  return choose<RegistrationKind>(
      keys, "Registration", 0, "MultiResolutionRegistration",
      {{"MultiResolutionRegistration", RegistrationKind::SingleMetric},
       {"MultiMetricMultiResolutionRegistration", RegistrationKind::MultiMetric}});
}

Pyramid makePyramid(ComponentKeys keys, Side side, int position, Log& log) {
  const std::string own = nameOf(side), key = own + "ImagePyramid", smoothing = own + "SmoothingImagePyramid";
  const std::string openCL = "OpenCL" + own + "GenericImagePyramid";
  keys.label = key + std::to_string(position);
  Pyramid pyramid = choose<decltype(&genericPyramid)>(keys.map, key, position, smoothing.c_str(),
                                                      {{smoothing, smoothingPyramid},
                                                       {own + "RecursiveImagePyramid", recursivePyramid},
                                                       {own + "ShrinkingImagePyramid", shrinkingPyramid},
                                                       {own + "GenericImagePyramid", genericPyramid},
                                                       {openCL, genericPyramid}})(keys, side, log);
  pyramid.mayUseDevice = keys.map.get(openCL + "UseOpenCL", true);
  return pyramid;
}

SamplerSettings makeSampler(ComponentKeys keys, int position) {
  return make<SamplerSettings>(keys, "ImageSampler", position, "Random",
                               {{"Random", randomSampler},
                                {"RandomCoordinate", randomCoordinateSampler},
                                {"RandomSparseMask", randomSparseMaskSampler},
                                {"Grid", gridSampler},
                                {"Full", fullSampler}});
}

Interpolator makeInterpolator(ComponentKeys keys, int position) {
  return make<Interpolator>(
      keys, "Interpolator", position, "BSplineInterpolator",
      {{"LinearInterpolator", linearInterpolator}, {"BSplineInterpolator", bsplineInterpolator}});
}

Metric makeMetric(ComponentKeys keys, int position) {
  return make<Metric>(keys, "Metric", position, nullptr,
                      {{"AdvancedMattesMutualInformation", mutualInformationMetric},
                       {"AdvancedNormalizedCorrelation", correlationMetric},
                       {"AdvancedMeanSquares", meanSquaresMetric},
                       {"TransformBendingEnergyPenalty", bendingEnergyPenalty}});
}

Optimizer makeOptimizer(ComponentKeys keys) {
  return make<Optimizer>(keys, "Optimizer", 0, nullptr,
                         {{"AdaptiveStochasticGradientDescent", adaptiveStochasticGradientDescent},
                          {"StandardGradientDescent", standardGradientDescent}});
}

std::unique_ptr<TransformModel> makeTransformModel(ComponentKeys keys) {
  return make<std::unique_ptr<TransformModel>>(
      keys, "Transform", 0, nullptr,
      {{"TranslationTransform", linearModel<LinearKind::Translation>},
       {"EulerTransform", linearModel<LinearKind::Euler>},
       {"AffineTransform", linearModel<LinearKind::Affine>},
       {"BSplineTransform", bsplineModel},
       {"RecursiveBSplineTransform", bsplineModel}});
}

Interpolator makeFinalInterpolator(const ParameterMap& keys) {
  const int order = keys.get("FinalBSplineInterpolationOrder", 3);
  if (order < 0 || order > 5) keys.reject("FinalBSplineInterpolationOrder", "must be from 0 to 5.");
  return choose<Interpolator>(keys, "ResampleInterpolator", 0, "FinalBSplineInterpolator",
                              {{"FinalBSplineInterpolator", {order}},
                               {"FinalLinearInterpolator", {1, true}},
                               {"FinalNearestNeighborInterpolator", {0}}});
}

void checkResampler(const ParameterMap& keys) {
  choose<bool>(keys, "Resampler", 0, "DefaultResampler",
               {{"DefaultResampler", true}, {"OpenCLResampler", true}});
}

}  // namespace warpix
