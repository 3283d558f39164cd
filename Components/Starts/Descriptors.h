#pragma once

// A place is described by a block of cells around it, each with a histogram of the orientations of its edges.

#include <span>

#include "Components/Starts/Candidate.h"

namespace warpix {

// In voxels. Places are matched to the nearest cell.
constexpr int cellLength = 3;
constexpr int cellsPerSide = 4;

// For each rotation in turn, and each place of the first miniature: the place of the second that looks most
// like it, once it is turned. All are in indices.
std::vector<Vector> nearestPlaces(Backend& backend, const MiniaturePair& pair, std::span<const Vector> places,
                                  std::span<const Matrix> rotations);

}  // namespace warpix
