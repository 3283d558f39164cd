#pragma once

// The two ends of a job's Workers. Each task says what it is and which inputs it is for, so that whatever
// carries it needs to know nothing. Each answer brings the worker's warnings along.

#include <mutex>
#include <set>

#include "Components/Blocks/Workers.h"
#include "Jobs/Register/JobInputs.h"
#include "Jobs/Register/RemoteInputs.h"

namespace warpix {

// In the job's process. The job has workers, and the arguments must outlive this.
class RemoteTasks {
 public:
  enum class Kind : uint8_t { Block, Tile };

  RemoteTasks(const RegistrationJob& job, const Inputs& inputs, Log& log);

  // They must not outlive this.
  std::shared_ptr<Workers> workersFor(Kind kind);
  bool hasSentAny() const { return !fingerprints_.empty(); }

 private:
  class OfKind;

  Workers& carrier_;
  const Inputs& inputs_;
  Log& log_;
  std::string description_;
  std::vector<uint64_t> fingerprints_;
  std::set<std::string> said_;  // each task may give the same warning
};

// In a worker. It opens the inputs at the first task.
class RemoteJob {
 public:
  explicit RemoteJob(std::vector<HeldInput> held) : held_(std::move(held)) {}

  // From several threads at once. Throws Error.
  std::string answer(std::string_view task, const std::optional<std::string>& device, int threads);

 private:
  const Inputs& inputsOf(RegistrationJob job, const std::vector<uint64_t>& fingerprints);

  std::vector<HeldInput> held_;
  std::mutex mutex_;
  std::optional<RegistrationJob> job_;
  std::optional<JobInputs> given_;
  std::optional<Inputs> inputs_;
};

}  // namespace warpix
