#include "Jobs/Runs/LoggedInputs.h"

#include <algorithm>

#include "Common/IO/Files.h"

namespace warpix {
namespace {

namespace fs = std::filesystem;

// The original elastix does not log it, but a relative -out that still fits gives it away. Empty if unknown.
fs::path workingFolderOf(const LoggedRun& record, const fs::path& folder) {
  const auto output = record.paths.find("-out");
  if (!record.workingFolder.empty() || output == record.paths.end() || output->second.is_absolute())
    return record.workingFolder;
  std::error_code absent;
  fs::path above = folder;
  while (!fs::equivalent(above / output->second, folder, absent)) {
    if (!above.has_relative_path()) return {};
    above = above.parent_path();
  }
  // From "../out", any folder beside it would fit.
  return std::ranges::count(output->second, fs::path("..")) > 0 ? fs::path() : above;
}

}  // namespace

LoggedInputs::LoggedInputs(const fs::path& folder, const LoggedRun& record)
    : folder_(fs::canonical(folder)), workingFolder_(workingFolderOf(record, folder_)), record_(record) {}

std::optional<LoggedInputs::Found> LoggedInputs::find(const std::string& flag) const {
  const auto entry = record_.paths.find(flag);
  if (entry == record_.paths.end()) return std::nullopt;
  const fs::path asLogged = workingFolder_ / entry->second, named = asLogged.lexically_normal();
  if (named.is_absolute() && isThere(asLogged)) return Found{named, asLogged};
  for (const fs::path& path : guessesFor(named)) {
    if (isThere(path)) return Found{named, path, true};
  }
  return Found{named};
}

std::vector<fs::path> LoggedInputs::guessesFor(const fs::path& named) const {
  std::vector<fs::path> guesses;
  if (const auto output = record_.paths.find("-out"); output != record_.paths.end()) {
    const fs::path fromOutput =
        named.lexically_relative((workingFolder_ / output->second).lexically_normal());
    if (!fromOutput.empty()) guesses.push_back((folder_ / fromOutput).lexically_normal());
  }
  guesses.insert(guesses.end(),
                 {named, folder_ / named.filename(), folder_.parent_path() / named.filename()});
  return named.has_filename() ? guesses : std::vector(guesses.begin(), guesses.end() - 2);
}

}  // namespace warpix
