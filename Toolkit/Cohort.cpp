#include "warpix/Cohort.h"

#include "Common/Base/SideBySide.h"
#include "Jobs/Register/CohortLayout.h"

namespace warpix {
namespace {

// `Options` is Registration or RegistrationOptions.
template <class Options>
Options withinCohort(Options own, const CohortLayout& layout, std::stop_token stop) {
  if (!own.device) own.device = layout.device;
  if (own.threads == 0) own.threads = layout.threadsOfAJob;
  own.progress = [stop = std::move(stop), tell = own.progress](double share) {
    endIfStopped(stop);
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
  const auto work = [&](size_t job, std::stop_token stop) {
    outcomes[job] =
        outcomeOf([&] { return run(jobs[job], withinCohort(optionsOf(jobs[job]), layout, stop)); });
  };
  const auto tell = [&](double share) {
    if (options.progress) options.progress(share);
  };
  tell(jobs.empty() ? 1 : 0);
  runSideBySide(jobs.size(), layout.jobsAtOnce, work, tell);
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
