// Repeats a registration in one process, from images in memory to the result in memory.
// Usage: warpix_warm_jobs REPEATS FIXED MOVING PARAMETERS...
// Prints the seconds of each job after the first, and the phases of the last.

#include <fmt/core.h>

#include <cstdio>
#include <span>

#include "Common/Base/Phases.h"
#include "Common/IO/ImageFile.h"
#include "Common/Parameters/ParameterFile.h"
#include "Components/Registrations/PairJob.h"

int main(int argc, char** argv) try {
  using namespace warpix;
  const std::span arguments(argv, argc);
  if (argc < 5) throw std::invalid_argument("Usage: warpix_warm_jobs REPEATS FIXED MOVING PARAMETERS...");
  const int repeats = std::stoi(arguments[1]);
  PairJob job{readImage(arguments[2]), readImage(arguments[3]), {}};
  for (const char* file : arguments.subspan(4)) job.stages.push_back(readParameterFile(file));

  Log log({stderr, stderr}, LogLevel::Warning);
  registerPair(job, log);
  for (int repeat = 1; repeat <= repeats; ++repeat) {
    PhaseTimes times;
    const Stopwatch stopwatch;
    const PairOutcome outcome = registerPair(job, log);
    fmt::print("seconds {}\n", stopwatch.seconds());
    if (repeat == repeats) fmt::print("{}\n", times.table());
  }
  return 0;
} catch (const std::exception& problem) {
  std::fputs(problem.what(), stderr);
  return 1;
}
