#pragma once

// Stand-ins for what only the host can evaluate: its values on a grid, as a displacement field.

#include <functional>

#include "Components/Transforms/TransformChain.h"

namespace warpix {

// Equals `map` at the grid's voxels, and is interpolated with `order`, 0 or 1, between them.
TransformChain sampledOn(const Geometry& grid, int order, const std::function<Vector(const Index&)>& map);

// A stage's initial chain, with the links up to its last spline kernel, or combination that stays folded,
// sampled over the fixed images. A FieldInParts is cropped to them, or sampled too if it is finer than they
// are.
TransformChain initialForBackends(const TransformChain& chain, const std::vector<Geometry>& fixedGrids);

}  // namespace warpix
