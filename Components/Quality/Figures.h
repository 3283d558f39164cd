#pragma once

#include <cmath>

#include "Components/Quality/ComparedPair.h"

namespace warpix {

// NaN stands for what cannot be measured.
struct Change {
  double before = NAN, after = NAN;

  double& at(When when) { return when == When::After ? after : before; }
};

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

struct Figures {
  Similarity similarity;
  JacobianFigures jacobian;
  std::vector<Change> landmarkErrors;
  std::vector<int64_t> labels;  // those that both maps have, but 0
  std::vector<Change> dice;     // of each of them
};

Figures measureFigures(const ComparedPair& pair);

Change meanOf(const std::vector<Change>& changes);

}  // namespace warpix
