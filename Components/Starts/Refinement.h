#pragma once

#include "Components/Starts/PatchedPair.h"
#include "Components/Transforms/LinearTransforms.h"

namespace warpix {

// Moves each candidate to where the first image's patches correlate best nearby, and scores it from 0 to 1.
Candidates refined(const PatchedPair& pair, LinearKind kind, Candidates candidates, int steps = 12);

}  // namespace warpix
