#pragma once

#include <cmath>

#include "Jobs/Report/RegisteredPair.h"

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

// At every voxel of the fixed image within its mask.
struct JacobianFigures {
  double least = INFINITY, most = -INFINITY;
  Index leastAt{};
  int64_t voxels = 0, foldedVoxels = 0;

  double foldedShare() const { return static_cast<double>(foldedVoxels) / static_cast<double>(voxels); }
};

// From the best to the worst.
enum class Outcome { Ok, Folded, Worse, Diverged };

struct Figures {
  Similarity similarity;
  JacobianFigures jacobian;
  std::vector<Change> landmarkErrors;
  std::vector<int64_t> labels;  // those that both maps have, but 0
  std::vector<Change> dice;     // of each of them
  Outcome outcome = Outcome::Ok;
  std::vector<std::string> findings;  // what led to the outcome, with the remedies
};

Figures measureFigures(const RegisteredPair& pair, const LoggedRun& record);

Change meanOf(const std::vector<Change>& changes);

}  // namespace warpix
