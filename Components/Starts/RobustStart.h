#pragma once

#include "Common/Base/Log.h"
#include "Components/Models/StageInputs.h"
#include "Components/Pyramids/ImageStores.h"
#include "Components/Transforms/LinearTransforms.h"

namespace warpix {

// A map of this kind from the fixed image to the moving one, however they lie. It tries the headers, the
// centres, the moments and matches of local descriptors, refines each, and keeps the one that correlates
// best.
AffineMap findStart(Backend& backend, ImageStores& images, const StageInputs& inputs, LinearKind kind,
                    Log& log);

}  // namespace warpix
