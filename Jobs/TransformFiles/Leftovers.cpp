#include "Jobs/TransformFiles/Leftovers.h"

#include <unistd.h>

#include <algorithm>

#include "Common/IO/Files.h"
#include "Common/IO/Formats.h"
#include "Common/IO/OutputChecks.h"
#include "Jobs/Common/FolderRecord.h"
#include "Jobs/TransformFiles/StageFile.h"

namespace warpix {
namespace {

namespace fs = std::filesystem;

std::set<fs::path> leftoversIn(const fs::path& folder, const std::set<fs::path>& written, size_t stages) {
  std::set<fs::path> names = recordedIn(folder);
  for (const fs::path& name : reportIn(folder)) names.insert(name);
  if (isFile(folder / "elastix_opencl.log")) names.insert("elastix_opencl.log");
  // No log tells of a saved transform, but its later files bear warpix's checksum.
  for (size_t stage = stages; isFile(stageFileIn(folder, stage)); ++stage) {
    if (!hasChecksum(stageFileIn(folder, stage))) break;
    names.insert(stageFileIn("", stage));
    if (hasOwnField(stageFileIn(folder, stage))) names.insert(fieldFileOf(stageFileIn("", stage)));
  }
  std::erase_if(names, [&](const fs::path& name) { return written.contains(name); });
  return names;
}

}  // namespace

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

std::vector<fs::path> reportIn(const fs::path& folder) {
  std::vector<fs::path> names;
  if (isReportPage(folder / "report.html")) names.emplace_back("report.html");
  if (isReportFigures(folder / "report.json")) names.emplace_back("report.json");
  return names;
}

void removeLeftovers(const fs::path& folder, const std::set<fs::path>& written, size_t stages,
                     std::vector<fs::path> needed, Log& log) {
  const std::set<fs::path> names = leftoversIn(folder, written, stages);
  const auto isUsers = [&](const fs::path& name) {
    return !names.contains(name) && !written.contains(name) && isFile(folder / name);
  };
  // An image that is partly the user's stays whole.
  for (const fs::path& name : namesIn(folder)) {
    const std::vector<fs::path> parts = filesOfImage(name);
    if (!names.empty() && parts.size() > 1 && std::ranges::any_of(parts, isUsers))
      needed.push_back(folder / name);
  }
  std::vector<fs::path> files;
  files.reserve(names.size());
  for (const fs::path& name : names) files.push_back(folder / name);
  for (const fs::path& file : withoutInputs(std::move(files), needed)) {
    std::error_code problem;
    if (kindOf(file).is("OME-Zarr") ? fs::remove_all(file, problem) > 0 && !problem
                                    : fs::remove(file, problem))
      log.detail("Removed a file of an earlier run: " + file.filename().string());
    if (problem)
      log.warning("{} is from an earlier run, and cannot be removed: {}. Delete it.", file.string(),
                  problem.message());
    if (!fs::equivalent(file.parent_path(), folder, problem)) rmdir(file.parent_path().c_str());
  }
}

}  // namespace warpix
