#pragma once

// Serves a metric under a sliding transform: it reads the labels' splines, and its gradient is turned to the
// normals and tangents afterwards.

#include "Components/Metrics/ExpandedTerm.h"

namespace warpix {

opencl::ProgramSource slidingProgram();

std::unique_ptr<Term> makeSlidingTerm(Backend& backend, const Sliding& sliding, const TermBuffers& buffers,
                                      const TermMaker& makeInner);

Parameters splineNodesOf(const Sliding& sliding, const Parameters& parameters);

}  // namespace warpix
