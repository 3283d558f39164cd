#pragma once

#include "Common/Base/Log.h"
#include "Components/Models/StageInputs.h"
#include "Components/Transforms/LinearTransforms.h"

namespace warpix {

struct Pose {
  Vector centre = Vector::Zero();  // of rotation; after the initial chain, if that is composed
  Vector translation = Vector::Zero();
};

// From CenterOfRotation or CenterOfRotationPoint.
std::optional<Vector> givenCentre(const ParameterMap& keys, const Geometry& fixed, Log& log);

// Where a linear transform starts. Its matrix starts as the identity.
Pose initialPose(LinearKind kind, const ParameterMap& keys, const StageInputs& inputs, Log& log);

// Whether a search of the images is to replace that pose's translation and matrix.
bool seeksStart(LinearKind kind, const ParameterMap& keys, const StageInputs& inputs);
bool asksForSearch(const ParameterMap& keys);

}  // namespace warpix
