#pragma once

#include "Components/Starts/Candidate.h"
#include "Components/Transforms/LinearTransforms.h"

namespace warpix {

// Moves each candidate to where the first image's patches correlate best nearby, and scores it from 0 to 1.
Candidates refined(Backend& backend, const MiniaturePair& pair, LinearKind kind, Candidates candidates,
                   int steps = 12);

}  // namespace warpix
