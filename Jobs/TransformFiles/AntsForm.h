#pragma once

#include "Components/Transforms/TransformChain.h"

namespace warpix {

// The same map in the form of ANTs' composite files, which is all that some readers know: linear parts are
// affine transforms, and a field comes before the linear stages that skewed its grid. A field that is coarser
// than the fixed image gets nodes in between, which changes nothing for ITK. It is for nitransforms, which
// interpolates cubically. The chain must have no obstacleToItk().
TransformChain inAntsForm(const TransformChain& chain, int dimension, const std::optional<Geometry>& fixed);

}  // namespace warpix
