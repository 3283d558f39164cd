#include "Jobs/Register/RunFiles.h"

#include <unistd.h>

#include <algorithm>

#include "Common/IO/Files.h"
#include "Common/IO/Formats.h"
#include "Common/IO/OutputChecks.h"
#include "Jobs/Common/FolderRecord.h"
#include "Jobs/TransformFiles/NamedFiles.h"
#include "Jobs/TransformFiles/SavedTransform.h"
#include "Jobs/TransformFiles/StageFile.h"

namespace warpix {
namespace {

namespace fs = std::filesystem;

std::vector<fs::path> namesIn(const fs::path& folder) {
  std::vector<fs::path> names;
  std::error_code absent;
  for (const fs::path& file : fs::directory_iterator(folder, absent)) names.push_back(file.filename());
  return names;
}

std::set<fs::path> recordedIn(const fs::path& folder) {
  const std::vector<fs::path> names = FolderRecord(folder / "elastix.log").files();
  return {names.begin(), names.end()};
}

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

std::set<fs::path> RunFiles::leftovers(size_t stages) const {
  std::set<fs::path> names = recordedIn(folder_);
  if (isReportPage(folder_ / "report.html")) names.insert("report.html");
  if (isReportFigures(folder_ / "report.json")) names.insert("report.json");
  if (isFile(folder_ / "elastix_opencl.log")) names.insert("elastix_opencl.log");
  // No log tells of a saved transform, but its later files bear warpix's checksum.
  for (size_t stage = stages; isFile(stageFileIn(folder_, stage)); ++stage) {
    if (!hasChecksum(stageFileIn(folder_, stage))) break;
    names.insert(stageFileIn("", stage));
    if (hasOwnField(stageFileIn(folder_, stage))) names.insert(fieldFileOf(stageFileIn("", stage)));
  }
  std::erase_if(names, [&](const fs::path& name) { return written_.contains(name); });
  return names;
}

void RunFiles::removeLeftovers(size_t stages, std::vector<fs::path> needed) {
  const std::set<fs::path> names = leftovers(stages);
  const auto isUsers = [&](const fs::path& name) {
    return !names.contains(name) && !written_.contains(name) && isFile(folder_ / name);
  };
  // An image that is partly the user's stays whole.
  for (const fs::path& name : namesIn(folder_)) {
    const std::vector<fs::path> parts = filesOfImage(name);
    if (!names.empty() && parts.size() > 1 && std::ranges::any_of(parts, isUsers))
      needed.push_back(folder_ / name);
  }
  std::vector<fs::path> files;
  files.reserve(names.size());
  for (const fs::path& name : names) files.push_back(folder_ / name);
  for (const fs::path& file : withoutInputs(std::move(files), needed)) {
    std::error_code problem;
    if (fs::remove(file, problem))
      log_.detail("Removed a file of an earlier run: " + file.filename().string());
    if (problem)
      log_.warning("{} is from an earlier run, and cannot be removed: {}. Delete it.", file.string(),
                   problem.message());
    if (!fs::equivalent(file.parent_path(), folder_, problem)) rmdir(file.parent_path().c_str());
  }
  for (const fs::path& name : namesIn(folder_)) {
    if (looksLikeResult(name) && !written_.contains(name))
      log_.info(fmt::format("{} stays, but is no result of this run.", (folder_ / name).string()));
  }
}

}  // namespace warpix
