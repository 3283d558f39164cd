#pragma once

#include "Components/Transforms/StageInputs.h"

namespace warpix {

// The control points of each level, coarsest first. They cover the fixed image, after the initial chain
// if that is composed.
std::vector<Geometry> bsplineGridsPerLevel(const ParameterMap& keys, const StageInputs& inputs, int levels,
                                           int order);

// The spline on the next level's grid that interpolates this one. The grids must share their direction.
DisplacementGrid refineGrid(const DisplacementGrid& coarse, const Geometry& next);

}  // namespace warpix
