#pragma once

#include <set>

#include "Common/IO/Drafts.h"
#include "Jobs/TransformFiles/TransformFile.h"

namespace warpix {

// Keeps the files that this thread's registration writes apart from those that its folder holds already.
class RunFiles {
 public:
  // The folder must exist.
  RunFiles(std::filesystem::path folder, Log& log);
  ~RunFiles();
  RunFiles(const RunFiles&) = delete;
  RunFiles& operator=(const RunFiles&) = delete;

  // Writes a transform that was given in memory to a folder within, and returns its last file.
  std::filesystem::path saveInitial(const StoredTransform& initial);

  // Puts the run's files in place of the earlier run's.
  void commit() { outputs_->commit(); }
  // After that, removes what warpix wrote for earlier runs, except the files that are `needed`.
  void removeLeftovers(size_t stages, std::vector<std::filesystem::path> needed);
  // In place of that, for a run that deletes nothing.
  void warnOfEarlierReport() const;

 private:
  void arrives(const FinishedDraft::Move& move);

  std::filesystem::path folder_, initialFolder_;
  Log& log_;
  std::set<std::filesystem::path> written_;  // relative to the folder
  std::optional<OutputsOfOneRun> outputs_;
};

}  // namespace warpix
