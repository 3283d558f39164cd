#pragma once

#include "Jobs/Runs/LoggedRun.h"

namespace warpix {

// Finds the inputs that a log names, although the run had another working folder or its files have moved.
class LoggedInputs {
 public:
  struct Found {
    std::filesystem::path named;
    std::optional<std::filesystem::path> path{};  // absent if the file is lost
    bool isGuessed = false;
  };

  // The record must outlive it.
  LoggedInputs(const std::filesystem::path& folder, const LoggedRun& record);

  // Nothing if the log names none under this flag, such as "-f".
  std::optional<Found> find(const std::string& flag) const;

 private:
  std::vector<std::filesystem::path> guessesFor(const std::filesystem::path& named) const;

  std::filesystem::path folder_, workingFolder_;
  const LoggedRun& record_;
};

}  // namespace warpix
