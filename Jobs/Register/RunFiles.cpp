#include "Jobs/Register/RunFiles.h"

#include <unistd.h>

#include <algorithm>

#include "Common/IO/Files.h"
#include "Common/IO/Formats.h"
#include "Common/IO/OutputChecks.h"
#include "Jobs/Common/FolderRecord.h"
#include "Jobs/TransformFiles/Leftovers.h"
#include "Jobs/TransformFiles/NamedFiles.h"
#include "Jobs/TransformFiles/SavedTransform.h"

namespace warpix {
namespace {

namespace fs = std::filesystem;

// Such as result.0.nii.gz.
bool looksLikeResult(const fs::path& name) {
  const std::string& text = name.native();
  constexpr std::string_view stem = "result.";
  const size_t end = text.find_first_not_of("0123456789", stem.size());
  return text.starts_with(stem) && end != std::string::npos && end > stem.size() &&
         text.substr(end) == kindOf(name).ending;
}

}  // namespace

RunFiles::RunFiles(fs::path folder, Log& log) : folder_(std::move(folder)), log_(log) {
  outputs_.emplace(OutputsOfOneRun::Rules{
      .hasStandardNames = true,
      .waitsFromStart = lastStageFileIn(folder_) || std::ranges::any_of(namesIn(folder_), looksLikeResult),
      .arrives = [this](const FinishedDraft::Move& move) { arrives(move); }});
}

RunFiles::~RunFiles() {
  outputs_.reset();
  if (!initialFolder_.empty()) rmdir(initialFolder_.c_str());  // only if it is empty
}

void RunFiles::arrives(const FinishedDraft::Move& move) {
  const fs::path name = move.to.lexically_normal().lexically_relative(folder_.lexically_normal());
  written_.insert(name);
  logWrittenFile(log_, move.from, name);
}

fs::path RunFiles::saveInitial(const StoredTransform& initial) {
  const std::set<fs::path> recorded = recordedIn(folder_);
  // The user may keep transforms under that name, or have loaded this one from there.
  const auto isFree = [&](const fs::path& within) {
    if (isThere(folder_ / within) && !isFolder(folder_ / within)) return false;
    return std::ranges::none_of(filesOfSaved(initial, within), [&](const fs::path& name) {
      return isThere(folder_ / name) &&
             (!recorded.contains(name) || withoutInputs({folder_ / name}, initial.files).empty());
    });
  };
  fs::path within = "initial";
  for (int number = 1; !isFree(within); ++number) within = fmt::format("initial.{}", number);
  if (!isThere(folder_ / within)) initialFolder_ = folder_ / within;
  return writeTransformFiles(initial, folder_ / within);
}

void RunFiles::warnOfEarlierReport() const {
  for (const fs::path& name : reportIn(folder_)) {
    log_.warning(R"({} describes an earlier run. Delete it, or renew it with "warpix report".)",
                 (folder_ / name).string());
  }
}

void RunFiles::removeLeftovers(size_t stages, std::vector<fs::path> needed) {
  warpix::removeLeftovers(folder_, written_, stages, std::move(needed), log_);
  for (const fs::path& name : namesIn(folder_)) {
    if (looksLikeResult(name) && !written_.contains(name))
      log_.info(fmt::format("{} stays, but is no result of this run.", (folder_ / name).string()));
  }
}

}  // namespace warpix
