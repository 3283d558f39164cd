#pragma once

#include <string>

#include "warpix/KernelManager.h"

namespace warpix {

// A user's program as a compiler takes it.
class UsersProgram {
 public:
  // `name` is for messages. Throws Error for a malformed define or a missing folder.
  UsersProgram(std::string name, const std::string& source, const ProgramOptions& options);

  std::string name, text, buildOptions;

 private:
  void addIncludeFolder(const std::filesystem::path& folder);

  std::vector<std::shared_ptr<void>> openFolders_;
};

}  // namespace warpix
