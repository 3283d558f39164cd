#include "Testing/Regression/Settings.h"

#include <fmt/format.h>

#include <sstream>

namespace warpix::testing {

Settings operator+(const Settings& base, Settings changes) {
  changes.insert(base.begin(), base.end());
  return changes;
}

std::string parameterText(const Settings& settings) {
  std::string text;
  for (const auto& [key, values] : settings) {
    text += "(" + key;
    std::istringstream words(values);
    for (std::string word; words >> word;) {
      const bool isNumber = word.find_first_not_of("0123456789+-.e") == std::string::npos;
      text += fmt::format(" {1}{0}{1}", word, isNumber ? "" : "\"");
    }
    text += ")\n";
  }
  return text;
}

Settings stage(const std::string& transform, const std::string& metric) {
  Settings settings{{"Registration", "MultiResolutionRegistration"},
                    {"Transform", transform + "Transform"},
                    {"Metric", "Advanced" + metric},
                    {"Interpolator", "LinearInterpolator"},
                    {"ImageSampler", "RandomCoordinate"},
                    {"NumberOfSpatialSamples", "1500"},
                    {"NewSamplesEveryIteration", "true"},
                    {"Optimizer", "AdaptiveStochasticGradientDescent"},
                    {"AutomaticParameterEstimation", "true"},
                    {"NumberOfSamplesForExactGradient", "4000"},
                    {"NumberOfResolutions", "2"},
                    {"MaximumNumberOfIterations", "150"},
                    {"HowToCombineTransforms", "Compose"},
                    {"UseDirectionCosines", "true"},
                    {"Resampler", "DefaultResampler"},
                    {"ResampleInterpolator", "FinalBSplineInterpolator"},
                    {"ResultImageFormat", "mha"},
                    {"ResultImagePixelType", "float"}};
  if (transform.ends_with("BSpline")) settings["FinalGridSpacingInPhysicalUnits"] = "19";
  if (transform == "Euler" || transform == "Affine") settings["AutomaticScalesEstimation"] = "true";
  return settings + pyramids("Smoothing");
}

Settings pyramids(const std::string& kind) {
  return {{"FixedImagePyramid", "Fixed" + kind + "ImagePyramid"},
          {"MovingImagePyramid", "Moving" + kind + "ImagePyramid"}};
}

Settings bSplineInterpolator(int order) {
  return {{"Interpolator", "BSplineInterpolator"}, {"BSplineInterpolationOrder", std::to_string(order)}};
}

Settings withBendingPenalty(const std::string& metric, double weight) {
  return {{"Registration", "MultiMetricMultiResolutionRegistration"},
          {"Metric", "Advanced" + metric + " TransformBendingEnergyPenalty"},
          {"Metric0Weight", "1"},
          {"Metric1Weight", std::to_string(weight)}};
}

}  // namespace warpix::testing
