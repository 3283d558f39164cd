#pragma once

// Many registrations in one call. On a GPU, jobs with the same stages share their launches, which makes a
// cohort several times quicker than one job after another. Each job gives the bits that it gives alone.

#include "warpix/Registration.h"

namespace warpix {

struct ImagePair {
  Image fixed, moving;
  RegistrationOptions options{};
};

struct CohortOptions {
  std::optional<std::string>
      device{};        // for the jobs that name none; by default a GPU, however small they are
  int threads = 0;     // for all jobs together; 0: all
  int jobsAtOnce = 0;  // 0: as the device, the threads and the memory suggest
  // Called on the caller's thread with the share of the jobs that has ended. An exception from it ends all.
  std::function<void(double)> progress{};
};

// A job has either a result or an error, which ends no other job.
struct PairOutcome {
  std::optional<RegistrationResult> result;
  std::string error;
};

// The outcomes are in the order of the jobs. Both throw, before any work, if two jobs have one output folder.
std::vector<PairOutcome> registerPairs(const std::vector<Registration>& registrations,
                                       const CohortOptions& options = {});
std::vector<PairOutcome> registerPairs(const std::vector<ImagePair>& pairs,
                                       const std::vector<Stage>& stages = {Preset{}},
                                       const CohortOptions& options = {});

}  // namespace warpix
