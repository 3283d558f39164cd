#pragma once

#include "Common/Base/Log.h"
#include "Components/Models/StageInputs.h"

namespace warpix {

// Begins every warning that stands for the verdict "unmatched".
constexpr std::string_view unmatchedWords = "The images do not correspond";

// A warning, with the remedy, if the first images differ under the chain over all or much of their overlap.
// It is empty if they correspond, or are too small or have too many axes to tell. The figures go to the log.
// `mirrorLead` is that of the search for a start, or 0.
std::string mismatchOf(const StageInputs& inputs, const TransformChain& chain, double mirrorLead, Log& log);

}  // namespace warpix
