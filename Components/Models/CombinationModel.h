#pragma once

#include "Components/Models/TransformModel.h"

namespace warpix {

// A WeightedCombinationTransform of the stage's subTransforms. Its parameters are their weights.
std::unique_ptr<TransformModel> makeCombinationModel(const ComponentKeys& keys);

}  // namespace warpix
