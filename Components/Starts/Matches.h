#pragma once

#include "Components/Starts/Candidate.h"

namespace warpix {

// Rigid poses on which matches of local descriptors agree. Unless it `turns`, they are translations.
Candidates matchedPoses(Backend& backend, const MiniaturePair& pair, bool turns);

}  // namespace warpix
