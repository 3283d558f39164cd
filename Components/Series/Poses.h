#pragma once

// A pose is a linear map from a reference's world to a frame's.

#include <span>

#include "Components/Starts/PatchRuns.h"
#include "Components/Transforms/LinearTransforms.h"

namespace warpix {

// By LinearKind.
constexpr std::array linearPresets{"translation", "rigid", "similarity", "affine"};

inline const char* presetOf(LinearKind kind) { return linearPresets[static_cast<size_t>(kind)]; }

// The nearest of this kind that takes the centre to the same place.
AffineMap poseOfKind(const AffineMap& pose, LinearKind kind, const Vector& centre, int dimension);
AffineMap meanPoseOf(std::span<const AffineMap> poses, LinearKind kind, const Vector& centre, int dimension);

// The best displacement of this kind, as a map from the grid's world to vectors. The equations' levers count
// from the grid's centre, in `radius` voxels.
AffineMap solveForKind(const PatchEquations& equations, LinearKind kind, const Geometry& grid, double radius);

}  // namespace warpix
