#pragma once

#include "Components/Models/StageInputs.h"
#include "Components/Starts/SearchScores.h"

namespace warpix {

// Begins every warning that stands for the verdict "unmatched".
constexpr std::string_view unmatchedWords = "The images do not correspond";

struct Correspondence {
  std::string warning;  // with the remedy; empty if the images correspond, or are too small or have too many
                        // axes to tell
  std::string figures;  // for the log
};

// Whether the judged images differ under the chain, over all or much of their overlap.
Correspondence correspondenceOf(const StageInputs& inputs, const TransformChain& chain,
                                SearchScores search = {});

}  // namespace warpix
