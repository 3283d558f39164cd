#pragma once

// Transforms that are made of others. All throw Error.

#include "Components/Registrations/FittedTransform.h"

namespace warpix {

// A point goes through the first member first. Results lie on that one's grid, and an image is placed and
// resampled as for the last. Members that were fitted in different coordinates meet in the stated ones.
FittedTransform joinTransforms(std::vector<FittedTransform> members, Log& log);
bool shareCoordinates(const FittedTransform& a, const FittedTransform& b);

FittedTransform inverseOf(FittedTransform transform);
// The same map without isInverse. Only the host can evaluate it, unless it is linear.
FittedTransform withInverseInChain(const FittedTransform& transform);

}  // namespace warpix
