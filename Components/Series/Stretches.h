#pragma once

#include "Components/Series/FrameResult.h"
#include "Components/Series/LinkFitter.h"

namespace warpix {

// Adds to the rigid poses of a stack's sound frames the stretch that sets each apart from its neighbours.
// Handed on in full, stretches would make a cylinder of any specimen.
void undoStretches(std::span<const ComparedFrame> frames, const Geometry& grid, LinearKind kind,
                   const LinkFitter& fitter, std::span<FrameResult> results, Log& log);

}  // namespace warpix
