#include "warpix/Cohort.h"

#include <tbb/concurrent_queue.h>

#include <atomic>
#include <thread>

#include "Jobs/Register/CohortLayout.h"

namespace warpix {
namespace {

// No std::exception, so that nothing on the way out takes it for a problem of its own.
struct Cancelled {};

// `Options` is Registration or RegistrationOptions.
template <class Options>
Options withinCohort(Options own, const CohortLayout& layout, std::stop_token stop) {
  if (!own.device) own.device = layout.device;
  if (own.threads == 0) own.threads = layout.threadsOfAJob;
  own.progress = [stop = std::move(stop), tell = own.progress](double share) {
    if (stop.stop_requested()) throw Cancelled{};  // NOLINT(hicpp-exception-baseclass)
    if (tell) tell(share);
  };
  return own;
}

PairOutcome outcomeOf(const auto& registration) try {
  return {registration(), {}};
} catch (const std::exception& problem) {
  return {std::nullopt, problem.what()};
} catch (...) {
  return {std::nullopt, "An exception from the function for progress has ended the job."};
}

std::vector<PairOutcome> runCohort(const auto& jobs, const auto& optionsOf, const CohortOptions& options,
                                   const auto& run) {
  std::vector<std::filesystem::path> folders;
  folders.reserve(jobs.size());
  for (const auto& job : jobs) folders.push_back(optionsOf(job).outputFolder);
  const CohortLayout layout = cohortLayoutFor(folders, options.device, options.threads, options.jobsAtOnce);

  std::vector<PairOutcome> outcomes(jobs.size());
  std::atomic<size_t> next = 0;
  tbb::concurrent_bounded_queue<size_t> ended;
  std::stop_source stop;
  const auto work = [&] {
    for (size_t job = next++; job < jobs.size() && !stop.stop_requested(); job = next++) {
      outcomes[job] = outcomeOf(
          [&] { return run(jobs[job], withinCohort(optionsOf(jobs[job]), layout, stop.get_token())); });
      ended.push(job);
    }
  };
  if (options.progress) options.progress(jobs.empty() ? 1 : 0);
  std::vector<std::jthread> workers;
  try {
    while (std::ssize(workers) < layout.jobsAtOnce) workers.emplace_back(work);
    for (size_t count = 1, job = 0; count <= jobs.size(); ++count) {
      ended.pop(job);
      if (options.progress) options.progress(static_cast<double>(count) / static_cast<double>(jobs.size()));
    }
  } catch (...) {
    stop.request_stop();
    throw;
  }
  return outcomes;
}

}  // namespace

std::vector<PairOutcome> registerPairs(const std::vector<Registration>& registrations,
                                       const CohortOptions& options) {
  return runCohort(
      registrations, std::identity{}, options,
      [](const Registration& /*given*/, const Registration& own) { return registerImages(own); });
}

std::vector<PairOutcome> registerPairs(const std::vector<ImagePair>& pairs, const std::vector<Stage>& stages,
                                       const CohortOptions& options) {
  return runCohort(pairs, std::mem_fn(&ImagePair::options), options,
                   [&](const ImagePair& pair, const RegistrationOptions& own) {
                     return registerImages(pair.fixed, pair.moving, stages, own);
                   });
}

}  // namespace warpix
