#include "Jobs/Common/JobFolder.h"

#include <fcntl.h>
#include <unistd.h>

#include "Common/IO/FileAccess.h"
#include "Common/IO/Files.h"
#include "Common/IO/OutputChecks.h"
#include "Common/IO/TextFile.h"
#include "Jobs/Common/FolderRecord.h"
#include "Jobs/Common/LogFrame.h"

namespace warpix {
namespace {

namespace fs = std::filesystem;

// As elastix.1.log. Nothing if another job has taken the log meanwhile.
std::optional<fs::path> setAside(const fs::path& log) {
  std::error_code problem;
  fs::path aside;
  for (int number = 1; aside.empty() || exists(fs::symlink_status(aside, problem)); ++number)
    aside = fs::path(log).replace_extension(fmt::format(".{}.log", number));
  fs::rename(log, aside, problem);
  if (!problem) return aside;
  if (problem == std::errc::no_such_file_or_directory) return std::nullopt;
  throw Error("Cannot write the log {}: {}. Choose an output folder that you may write to.", log.string(),
              problem.message());
}

// The new file is private until it has the permissions of the old one.
void openInPlaceOf(JobLog& log, const fs::path& path, const FileAccess& access) {
  unlink(path.c_str());
  if (const int file = open(path.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600); file >= 0) close(file);
  log.openFile(path);
  access.giveTo(path);
}

// The OpenCL log is written in place, which must not reach a file that has another name too.
void detach(const fs::path& path) {
  std::error_code absent;
  if (isFile(path) && (fs::is_symlink(path, absent) || fs::hard_link_count(path, absent) > 1))
    writeTextFile(path, "");
}

}  // namespace

JobFolder::JobFolder(JobLog& log, std::string_view program, const fs::path& folder,
                     const std::vector<fs::path>& inputs)
    : log_(log) {
  const bool registers = program == "elastix";
  const fs::path path = folder / fmt::format("{}.log", program);
  const fs::path openclLog = folder / fmt::format("{}_opencl.log", program);
  if (registers) lock_.emplace(folder);
  checkInputsSurvive(inputs, {path, openclLog});
  detach(openclLog);

  const FolderRecord before(path);
  std::vector<fs::path> files = registers ? before.files() : std::vector<fs::path>();
  // The log of a run that left nothing describes no result, so such logs do not pile up.
  std::optional<fs::path> earlierLog = before.earlierLog();
  if (const std::optional<FileAccess> access = FileAccess::of(path)) {
    if (!before.leftNothing()) setAside_ = setAside(path);
    if (setAside_) earlierLog = files.emplace_back(setAside_->filename());
    openInPlaceOf(log, path, *access);
  } else {
    log.openFile(path);
  }
  logHead(log, program);
  if (earlierLog) logEarlierLog(log, *earlierLog);
  if (registers) logEarlierFiles(log, folder, files);
}

void JobFolder::finish(double seconds) {
  logTotalTime(log_, seconds);
  if (setAside_) unlink(setAside_->c_str());
}

}  // namespace warpix
