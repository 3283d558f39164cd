#pragma once

#include "Jobs/Register/RegistrationJob.h"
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

inline RegistrationJob pairJobOn(BackendKind backend, Image fixed, Image moving,
                                 const std::vector<Settings>& stages) {
  RegistrationJob job{.fixed = {{Source(std::move(fixed))}},
                      .moving = {{Source(std::move(moving))}},
                      .device = on(backend).at("WARPIX_DEVICE"),
                      .keptImage = KeptImage::IfWritten};
  for (const Settings& own : stages) job.stages.emplace_back(ParameterText{parameterText(own), "stage.txt"});
  return job;
}

inline RegistrationJob smallJobOn(BackendKind backend, int seed = 1) {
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
