#include "Testing/Regression/Steps.h"

#include <fmt/format.h>

#include <cmath>

#include "Common/IO/ParameterFile.h"

namespace warpix::testing {

Settings oneStep(const std::string& transform, const std::string& metric) {
  const double gain = metric == meanSquares ? 5e-4 : metric == correlation ? 10 : 5;
  return stage(transform, metric) +
         Settings{{"ImageSampler", "Full"},
                  {"NewSamplesEveryIteration", "false"},
                  {"NumberOfResolutions", "1"},
                  {"MaximumNumberOfIterations", "1"},
                  {"Optimizer", "StandardGradientDescent"},
                  {"SP_a", std::to_string(transform.ends_with("BSpline") ? 20 * gain : gain)},
                  {"SP_A", "0"},
                  {"WriteResultImage", "false"},
                  {"DefaultOutputPrecision", "12"}};
}

std::string bentTransform(const Phantom& phantom) {
  const int dimension = phantom.dimension;
  const int count = dimension == 2 ? 2 * 12 * 12 : 3 * 12 * 12 * 12;
  Settings file{{"Transform", "BSplineTransform"},
                {"NumberOfParameters", std::to_string(count)},
                {"FixedImageDimension", std::to_string(dimension)},
                {"MovingImageDimension", std::to_string(dimension)},
                {"GridDirection", dimension == 2 ? "1 0 0 1" : "1 0 0 0 1 0 0 0 1"}};
  for (int i = 0; i < count; ++i)
    file["TransformParameters"] += fmt::format("{:.3f} ", 4 * std::sin(1.0 * i * i));
  for (int axis = 0; axis < dimension; ++axis) {
    file["GridSize"] += "12 ";
    file["GridIndex"] += "0 ";
    file["GridSpacing"] += "13 ";
    file["GridOrigin"] += fmt::format("{} ", phantom.centre()[axis] - 71.5);
  }
  return parameterText(file);
}

std::vector<double> stepOf(const std::string& transform, int dimension, std::vector<double> parameters) {
  if (transform == "SimilarityTransform") parameters.at(dimension == 2 ? 0 : 6) -= 1;
  if (transform == "AffineTransform") {
    for (int axis = 0; axis < dimension; ++axis) parameters.at(axis * (dimension + 1)) -= 1;
  }
  return parameters;
}

std::vector<double> stepOf(const Outcome& outcome) {
  const ParameterMap file = readParameterFile(outcome.transform());
  return stepOf(file.require<std::string>("Transform"), file.require<int>("FixedImageDimension"),
                file.list<double>("TransformParameters"));
}

void expectSameStep(const std::vector<double>& ours, const std::vector<double>& theirs,
                    const Settings& settings, int dimension) {
  ASSERT_EQ(ours.size(), theirs.size());
  const std::string& transform = settings.at("Transform");
  const bool isSimilarity = transform == "SimilarityTransform";
  const bool hasMatrix = transform == "EulerTransform" || transform == "AffineTransform" || isSimilarity;
  const size_t end = isSimilarity && dimension == 3 ? 6 : ours.size(),
               first = hasMatrix ? end - dimension : 0;
  const auto relativeDifference = [&](bool ofLengths) {
    double difference = 0, length = 0;
    for (size_t i = 0; i < ours.size(); ++i) {
      if ((i >= first && i < end) != ofLengths) continue;
      difference += std::pow(ours[i] - theirs[i], 2);
      length += std::pow(theirs[i], 2);
    }
    return std::sqrt(difference / length);
  };
  EXPECT_LT(relativeDifference(true), 0.01);
  if (hasMatrix) {
    EXPECT_LT(relativeDifference(false), 0.01);
  }
}

}  // namespace warpix::testing
