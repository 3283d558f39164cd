#pragma once

#include "Components/Quality/LabelScores.h"

namespace warpix {

struct Similarity {
  Change mutualInformation, correlation;
  Change overlap;  // the share of the fixed image that maps into the moving one
};

// At every voxel of the fixed image within its mask, or about as many as its overview has.
struct JacobianFigures {
  double least = INFINITY, most = -INFINITY;
  Index leastAt{};
  int64_t voxels = 0, foldedVoxels = 0;

  double foldedShare() const { return static_cast<double>(foldedVoxels) / static_cast<double>(voxels); }
};

struct Figures : LabelScores {
  Similarity similarity;
  JacobianFigures jacobian;
  std::vector<Change> landmarkErrors;
};

Figures measureFigures(const ComparedPair& pair);

}  // namespace warpix
