#pragma once

#include <filesystem>
#include <set>
#include <string>
#include <string_view>

#include "Jobs/Report/Report.h"

namespace warpix {

// A report is passed on, and a folder's name may be a patient's. So it shows only those that the user typed.
class TypedFolders {
 public:
  // A script or a cohort may have made the paths of the log and of the inputs absolute, so only the relative
  // ones count unasked.
  explicit TypedFolders(const ReportInputs& inputs);

  // The longest end of the path that has no other folder.
  std::string shownPath(const std::filesystem::path& path) const;
  // The same for each absolute path in a message.
  std::string shownText(std::string_view text) const;

 private:
  std::set<std::filesystem::path> names_{"/", ".", ".."};
};

}  // namespace warpix
