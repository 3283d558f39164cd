#pragma once

#include <functional>
#include <string>
#include <vector>

#include "warpix/Device.h"

namespace warpix {

// A small computation on made-up images, whose numbers should be the same on any back end.
struct Trial {
  struct Target {
    std::string choice;  // as for --device
    Device device{choice};
  };

  const char* name;
  double tolerance;  // as a share of the largest number
  std::function<std::vector<double>(const Target&)> run;
};

// Together they take the main kernels.
std::vector<Trial> deviceTrials();

}  // namespace warpix
