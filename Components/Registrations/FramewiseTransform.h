#pragma once

// Between the transform of a series and those of single frames. All throw Error.

#include "Components/Registrations/FittedTransform.h"

namespace warpix {

// Whether it treats each frame of a series on its own.
bool isFramewise(const FittedTransform& transform);

// What it does to one frame, as a transform of one dimension less.
FittedTransform frameOf(const FittedTransform& series, int64_t frame);

// A transform of one dimension less, for all frames of that series alike.
FittedTransform inEveryFrameOf(const FittedTransform& series, const FittedTransform& plain);

}  // namespace warpix
