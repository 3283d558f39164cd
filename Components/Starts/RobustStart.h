#pragma once

#include "Common/Base/Log.h"
#include "Components/Models/StageInputs.h"
#include "Components/Pyramids/ImageStores.h"
#include "Components/Starts/SearchScores.h"
#include "Components/Transforms/LinearTransforms.h"

namespace warpix {

struct Start {
  AffineMap map;  // from the fixed image to the moving one
  SearchScores scores{};
};

// A map of this kind, however the images lie. Pairs of points set as much of it as they can. For the rest it
// tries the headers, the centres, the moments and matches of local descriptors, refines each, and keeps the
// one that correlates best.
Start findStart(Backend& backend, ImageStores& images, const StageInputs& inputs, LinearKind kind, Log& log);

}  // namespace warpix
