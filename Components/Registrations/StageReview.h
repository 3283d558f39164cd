#pragma once

#include "Components/Registrations/Inputs.h"

namespace warpix {

struct GivenInputs {
  bool hasFixedMask = false;
  bool hasPointSets = false;  // both of them
  bool hasFixedPoints = hasPointSets;
  bool hasAllImages = false;  // and not one made-up pair
};

// Throws if the stage needs an input that is not given. Logs where it goes on although elastix would stop,
// and which values it passes over.
void reviewStage(const StagePlan& plan, const Geometry& fixed, const GivenInputs& given, Log& log);

// Of the points and masks that no stage reads.
void warnOfUnusedInputs(std::span<const StagePlan> plans, const Inputs& inputs, Log& log);

// Whether a stage's transform files are TOML.
bool writesToml(const ParameterMap& keys);

}  // namespace warpix
