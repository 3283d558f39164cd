#pragma once

#include "Components/Starts/Candidate.h"
#include "Components/Starts/Descriptors.h"

namespace warpix {

// For each of `sought`, the number of the first of `known` with the greatest product.
std::vector<int> nearestDescriptors(Backend& backend, int dimension, const Descriptors& sought,
                                    const Descriptors& known);

// For each rotation in turn, and each voxel of the first miniature: the place of the second that looks most
// like it, once it is turned. All are in indices.
std::vector<math::float4> nearestPlaces(Backend& backend, const MiniaturePair& pair,
                                        const std::vector<math::int4>& voxels,
                                        std::span<const Matrix> rotations);

}  // namespace warpix
