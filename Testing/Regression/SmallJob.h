#pragma once

#include "Common/Parameters/ParameterFile.h"
#include "Components/Registrations/PairJob.h"
#include "Testing/Regression/RegressionTest.h"

namespace warpix::testing {

// Every kind of step of a registration, in a few milliseconds.
inline std::vector<Settings> smallStages(int seed = 1) {
  const Settings few{{"NumberOfResolutions", "1"},
                     {"ImagePyramidSchedule", "2 2"},
                     {"MaximumNumberOfIterations", "3"},
                     {"NumberOfSpatialSamples", "300"},
                     {"NumberOfGradientMeasurements", "1"},
                     {"NumberOfSamplesForExactGradient", "300"},
                     {"NumberOfJacobianMeasurements", "300"},
                     {"RandomSeed", std::to_string(seed)}};
  return {stage("Affine", mutualInformation) + few + Settings{{"WriteResultImage", "false"}},
          stage("BSpline", mutualInformation) + few};
}

inline const Phantom smallPhantom{.motion = Motion::Smooth};

inline PairJob pairJobOn(BackendKind backend, Image fixed, Image moving,
                         const std::vector<Settings>& stages) {
  PairJob job{std::move(fixed), std::move(moving), {}, on(backend).at("WARPIX_DEVICE")};
  for (const Settings& own : stages) job.stages.push_back(parseParameters(parameterText(own), "stage.txt"));
  return job;
}

inline PairJob smallJobOn(BackendKind backend, int seed = 1) {
  return pairJobOn(backend, smallPhantom.fixed(), smallPhantom.moving(), smallStages(seed));
}

inline double largestDifference(const Image& first, const Image& second) {
  const std::vector<double> ours = voxelsOf(first), theirs = voxelsOf(second);
  double largest = ours.size() == theirs.size() ? 0 : INFINITY;
  for (size_t i = 0; i < std::min(ours.size(), theirs.size()); ++i) {
    const double difference = std::abs(ours[i] - theirs[i]);
    largest = std::isnan(difference) ? INFINITY : std::max(largest, difference);
  }
  return largest;
}

}  // namespace warpix::testing
