#pragma once

#include "Components/Optimizers/CostChange.h"
#include "Components/Quality/Verdict.h"
#include "Components/Starts/SearchScores.h"

namespace warpix {

constexpr const char* adviceOnFolds =
    "The result is torn or doubled there, and has no inverse. Use a coarser grid "
    "(FinalGridSpacingInPhysicalUnits), add TransformBendingEnergyPenalty, lower MaximumStepLength, or use "
    "DiffeomorphicTransform.";

struct OptimisedStage {
  std::shared_ptr<const TransformBase> start, end;  // the start includes the initial pose
  CostChange cost;
  SearchScores search{};
};

// `name` begins each warning.
StageVerdict judgeStage(const OptimisedStage& stage, const StageInputs& inputs, const std::string& name);

}  // namespace warpix
