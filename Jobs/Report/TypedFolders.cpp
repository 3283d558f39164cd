#include "Jobs/Report/TypedFolders.h"

#include "Common/Base/Words.h"
#include "Common/IO/Files.h"
#include "Common/IO/Formats.h"

namespace warpix {
namespace {

namespace fs = std::filesystem;

// Names may hold blanks. In doubt the text is a folder's name, since that is then left out.
bool goesOnAfterPath(std::string_view text) {
  if (text.ends_with(' ') || text.find_first_of("\"\n") != std::string_view::npos) return true;
  Words words(text);
  for (std::string_view word = words.next(); !word.empty() && words.end() < text.size();
       word = words.next()) {
    const fs::path name = word.substr(0, word.find_last_not_of(".,;:)") + 1);
    if (kindOf(name).format != nullptr || name.extension() == ".txt") return true;
  }
  return false;
}

// Of the absolute path that the text starts with, up to its last slash.
size_t lengthOfFolders(std::string_view text) {
  size_t length = 1;
  for (size_t slash = 0; (slash = text.find('/', length)) != std::string_view::npos; length = slash + 1) {
    if (!isFolder(text.substr(0, slash)) && goesOnAfterPath(text.substr(length, slash - length))) break;
  }
  return length;
}

}  // namespace

TypedFolders::TypedFolders(const ReportInputs& inputs) {
  for (const fs::path& path : inputs.typedPaths) names_.insert(path.begin(), path.end());
  for (const auto& [key, path] : filesOf(inputs)) {
    if (path && path->is_relative()) names_.insert(path->begin(), path->end());
  }
  for (const auto& [flag, path] : inputs.run.paths) {
    if (path.is_relative()) names_.insert(path.begin(), path.end());
  }
}

std::string TypedFolders::shownPath(const fs::path& path) const {
  const fs::path file = path.has_filename() ? path : path.parent_path();
  fs::path shown;
  for (const fs::path& folder : file.parent_path()) shown = names_.contains(folder) ? shown / folder : "";
  return shown / file.filename();
}

std::string TypedFolders::shownText(std::string_view text) const {
  std::string shown;
  while (!text.empty()) {
    const bool startsPath =
        text.starts_with('/') &&
        (shown.empty() || std::string_view(" \"'(").find(shown.back()) != std::string::npos);
    const size_t length = startsPath ? lengthOfFolders(text) : 1;
    if (startsPath) {
      shown += shownPath(fs::path(text.substr(0, length)) / "_");
      shown.pop_back();  // the stand-in for the file's name, which follows as plain text
    } else {
      shown += text.front();
    }
    text.remove_prefix(length);
  }
  return shown;
}

}  // namespace warpix
