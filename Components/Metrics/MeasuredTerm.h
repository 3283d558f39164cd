#pragma once

// For metrics that find their own samples or their own forces, and use the rest of a sampled term.

#include "Components/Metrics/SetMeasurer.h"

namespace warpix {

// Scatters what the measurer finds: its first sum is the value, and each sample's derivative the whole force.
std::unique_ptr<Term> makeMeasuredTerm(Backend& backend, std::shared_ptr<SetMeasurer> measurer,
                                       const LevelSetup& setup, const TermBuffers& buffers);
opencl::ProgramSource measuredTermProgram(const TermOutline& term);

// Evaluates the term at `count` points that it has itself, whatever the sampler draws.
std::unique_ptr<Term> withOwnPoints(std::unique_ptr<Term> term, int64_t count);

}  // namespace warpix
