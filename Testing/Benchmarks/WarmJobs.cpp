// Repeats a registration in one process, through the public call, from images in memory to the result in
// memory. Usage: warpix_warm_jobs REPEATS FIXED MOVING STAGE... A stage is a parameter file or a preset.
// Prints the seconds of each job after the first, and the phases of the last.

#include <fmt/core.h>
#include <warpix/ImageFile.h>
#include <warpix/Registration.h>

#include <cstdio>
#include <span>

#include "Common/Base/Phases.h"

int main(int argc, char** argv) try {
  using namespace warpix;
  const std::span arguments(argv, argc);
  if (argc < 5) throw std::invalid_argument("Usage: warpix_warm_jobs REPEATS FIXED MOVING STAGE...");
  const int repeats = std::stoi(arguments[1]);
  const Image fixed = readImage(arguments[2]), moving = readImage(arguments[3]);
  std::vector<Stage> stages;
  for (const char* name : arguments.subspan(4))
    stages.push_back(std::filesystem::exists(name) ? Stage(std::filesystem::path(name)) : Preset{name});

  for (const std::string& warning : registerImages(fixed, moving, stages).warnings)
    fmt::print(stderr, "WARNING: {}\n", warning);
  for (int repeat = 1; repeat <= repeats; ++repeat) {
    PhaseTimes times;
    const Stopwatch stopwatch;
    const RegistrationResult result = registerImages(fixed, moving, stages);
    fmt::print("seconds {}\n", stopwatch.seconds());
    if (repeat == repeats) fmt::print("{}\n", times.table());
  }
  return 0;
} catch (const std::exception& problem) {
  std::fputs(problem.what(), stderr);
  return 1;
}
