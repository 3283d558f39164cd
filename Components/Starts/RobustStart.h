#pragma once

#include "Common/Log.h"
#include "Components/Registrations/ImageStores.h"
#include "Components/Transforms/LinearTransforms.h"
#include "Components/Transforms/StageInputs.h"

namespace warpix {

// A map of this kind from the fixed image to the moving one, however they lie. It tries the headers, the
// centres, the moments and matches of local descriptors, refines each, and keeps the one that correlates
// best.
AffineMap findStart(Backend& backend, ImageStores& images, const StageInputs& inputs, LinearKind kind,
                    Log& log);

}  // namespace warpix
