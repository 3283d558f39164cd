#pragma once

#include <string>
#include <vector>

namespace warpix {

// One resolution of a stage.
struct LevelRecord {
  int iterations = 0;
  double metric = 0;  // where it was last evaluated
  std::string stop;   // why it ended
  double seconds = 0;
  double pyramidSeconds = 0, stepSizeSeconds = 0;  // of those, before the first iteration
};

struct StageRecord {
  std::string name;  // of its parameters
  std::string device;
  std::vector<LevelRecord> levels;
};

// How a registration went.
struct RunRecord {
  std::string verdict;  // "ok", or the gravest of "folded", "worse", "unmatched" and "diverged"
  std::vector<std::string> warnings;
  std::string device;  // several, joined by " and ", if the CPU took over a part
  std::vector<StageRecord> stages;
  double seconds = 0;
};

}  // namespace warpix
