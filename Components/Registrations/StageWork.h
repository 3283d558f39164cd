#pragma once

#include "Components/Registrations/StagePlan.h"

namespace warpix {

// About how many seconds one core would take natively for the parts of a stage.
struct StageWork {
  struct OfLevel {
    double pyramids = 0, iteration = 0;
  };

  StageWork(const StagePlan& plan, const Geometry& fixed, const Geometry& moving);

  double search = 0;
  std::vector<OfLevel> levels;
  double total = 0;  // with the rival's iterations
};

// The same for a dense field, on this many voxels in all its iterations.
double coreSecondsToFitField(int dimension, double voxels);

}  // namespace warpix
