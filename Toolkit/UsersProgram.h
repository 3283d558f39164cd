#pragma once

#include <string>

#include "warpix/KernelManager.h"

namespace warpix {

// A user's program as a compiler takes it.
class UsersProgram {
 public:
  // `name` is for messages. Throws Error for a malformed define or a missing folder.
  UsersProgram(std::string name, const std::string& source, const ProgramOptions& options);

  // NVIDIA's compiler ignores #line, so its log is given the user's name and line numbers here.
  std::string withOwnPlaces(std::string log) const;

  std::string name, text, buildOptions;

 private:
  void addIncludeFolder(const std::filesystem::path& folder);

  int addedLines_;
  std::vector<std::shared_ptr<void>> openFolders_;
};

}  // namespace warpix
