#pragma once

#include <string>

#include "Components/Registrations/Level.h"
#include "Testing/Support/RandomTransforms.h"
#include "Testing/Support/ReferenceImage.h"

namespace warpix::testing {

// Values from -1 to 1.
ReferenceImage noiseImage(RandomTransforms& random, const Geometry& grid);

// A ball around the middle of the scene, on an oblique grid of its own.
Mask ballMask(RandomTransforms& random, const Geometry& scene);

// Two noisy views of one pattern. The moving one has a grid of its own, and covers most of the fixed one.
StageInputs imagePair(RandomTransforms& random, const Geometry& fixed);

// The samples of a set that exist, as indices of the grid.
std::vector<Vector> drawAll(const Sampler& sampler, const math::SampleSet& set, const Geometry& grid,
                            const std::optional<Mask>& mask);

// These entries, and for the other keys what a small test wants: one unblurred level and a coarse grid.
ParameterMap stageKeys(const std::string& entries);

// The first level of a stage, ready to be evaluated.
struct TestStage {
  TestStage(Backend& backend, const std::string& entries, StageInputs stageInputs);

  // Moves the transform by about a twentieth of the image, and returns its parameters.
  Parameters displace(uint32_t seed);
  CostFunction::Evaluation evaluate();

  Log log;
  ParameterMap keys;
  StageInputs inputs;
  StagePlan plan;
  ImageStores images;
  StageContext context;
  Basis basis;
  std::optional<Level> level;
};

}  // namespace warpix::testing
