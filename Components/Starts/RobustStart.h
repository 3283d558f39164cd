#pragma once

#include "Common/Base/Log.h"
#include "Components/Models/StageInputs.h"
#include "Components/Pyramids/ImageStores.h"
#include "Components/Transforms/LinearTransforms.h"

namespace warpix {

// The best of many wrong poses can score nearly this much.
constexpr double doubtfulScore = 0.05;

struct Start {
  AffineMap map;          // from the fixed image to the moving one
  double mirrorLead = 0;  // the score of an image's mirror image, over that of the pose
};

// A map of this kind, however the images lie. Pairs of points set as much of it as they can. For the rest it
// tries the headers, the centres, the moments and matches of local descriptors, refines each, and keeps the
// one that correlates best.
Start findStart(Backend& backend, ImageStores& images, const StageInputs& inputs, LinearKind kind, Log& log);

}  // namespace warpix
