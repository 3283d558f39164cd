#pragma once

#include "Components/Models/TransformModel.h"

namespace warpix {

std::unique_ptr<TransformModel> makeAffineLogModel(const ComponentKeys& keys);
std::unique_ptr<TransformModel> makeAffineDTIModel(const ComponentKeys& keys);

// The part of linearTransformOf() for those two.
std::shared_ptr<const TransformBase> formTransformOf(const Basis& basis, int dimension,
                                                     const LinearParameters& nodes);

}  // namespace warpix
