// Repeats a registration in one process, through the public calls, from images in memory to results in
// memory. Usage: warpix_warm_jobs REPEATS[xAT_ONCE] FIXED MOVING STAGE... A stage is a parameter file or a
// preset. Prints the seconds of each job after the first, and the phases of the last. With AT_ONCE, 0 for the
// usual number, the repeats are one cohort, whose rate it prints.

#include <fmt/format.h>
#include <warpix/Cohort.h>
#include <warpix/ImageFile.h>

#include <algorithm>
#include <cstdio>
#include <span>

#include "Common/Base/Phases.h"

namespace {

using namespace warpix;

void timeOneByOne(const ImagePair& pair, const std::vector<Stage>& stages, int repeats) {
  for (int repeat = 1; repeat <= repeats; ++repeat) {
    PhaseTimes times;
    const Stopwatch stopwatch;
    const RegistrationResult result = registerImages(pair.fixed, pair.moving, stages);
    fmt::print("seconds {}\n", stopwatch.seconds());
    if (repeat == repeats) fmt::print("{}\n", times.table());
  }
}

void timeCohort(const std::vector<ImagePair>& pairs, const std::vector<Stage>& stages, int atOnce,
                const Image& alone) {
  const Stopwatch stopwatch;
  const std::clock_t before = std::clock();
  const std::vector<PairOutcome> outcomes = registerPairs(pairs, stages, {.jobsAtOnce = atOnce});
  const auto jobs = static_cast<double>(pairs.size());
  fmt::print("jobs a second {}\nprocessor seconds a job {}\n", jobs / stopwatch.seconds(),
             static_cast<double>(std::clock() - before) / CLOCKS_PER_SEC / jobs);
  for (const PairOutcome& outcome : outcomes) {
    if (!outcome.result) throw std::runtime_error(outcome.error);
    if (!std::ranges::equal(outcome.result->image.value().bytes(), alone.bytes()))
      throw std::runtime_error("A job of the cohort gave another image than it does alone.");
  }
}

}  // namespace

int main(int argc, char** argv) try {
  const std::span arguments(argv, argc);
  if (argc < 5)
    throw std::invalid_argument("Usage: warpix_warm_jobs REPEATS[xAT_ONCE] FIXED MOVING STAGE...");
  const std::string counts = arguments[1];
  const ImagePair pair{readImage(arguments[2]), readImage(arguments[3])};
  std::vector<Stage> stages;
  for (const char* name : arguments.subspan(4))
    stages.push_back(std::filesystem::exists(name) ? Stage(std::filesystem::path(name)) : Preset{name});

  const RegistrationResult first = registerImages(pair.fixed, pair.moving, stages);
  for (const std::string& warning : first.warnings) fmt::print(stderr, "WARNING: {}\n", warning);
  if (const size_t times = counts.find('x'); times != std::string::npos) {
    timeCohort(std::vector(std::stoul(counts), pair), stages, std::stoi(counts.substr(times + 1)),
               first.image.value());
  } else {
    timeOneByOne(pair, stages, std::stoi(counts));
  }
  return 0;
} catch (const std::exception& problem) {
  std::fputs(problem.what(), stderr);
  return 1;
}
