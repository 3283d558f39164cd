#pragma once

#include "Common/Base/Log.h"
#include "Components/Models/StageInputs.h"

namespace warpix {

// The control points of each level, coarsest first. They cover the fixed image, after the initial chain
// if that is composed.
std::vector<Geometry> bsplineGridsPerLevel(const ParameterMap& keys, const StageInputs& inputs, int levels,
                                           int order);

// Lays the grids' last axis out over one period of the series, without border nodes.
void makeCyclic(std::vector<Geometry>& grids, const ParameterMap& keys, const Geometry& fixed, int order,
                Log& log);

// Throws if a B-spline is too large to hold.
void checkParameterCount(const ParameterMap& keys, double parameters, const Geometry& fixed);

// The spline on the next level's grid that interpolates this one. The grids must share their direction.
DisplacementGrid refineGrid(const DisplacementGrid& coarse, const Geometry& next);

}  // namespace warpix
