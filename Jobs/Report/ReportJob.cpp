#include "Jobs/Report/ReportJob.h"

#include <algorithm>

#include "Common/Base/Error.h"
#include "Common/Base/Parallel.h"
#include "Common/Base/Words.h"
#include "Common/IO/Drafts.h"
#include "Common/IO/Files.h"
#include "Common/IO/OutputChecks.h"
#include "Common/IO/TextFile.h"
#include "Jobs/Common/FolderRecord.h"
#include "Jobs/Common/OutputPlaces.h"
#include "Jobs/Report/SeriesView.h"
#include "Jobs/Runs/LoggedInputs.h"
#include "Jobs/TransformFiles/NamedFiles.h"
#include "Jobs/TransformFiles/StageFile.h"

namespace warpix {
namespace {

namespace fs = std::filesystem;

fs::path lastTransformIn(const fs::path& folder, const LoggedRun& record) {
  if (record.isUnfinished) {
    throw Error("{} is the log of a run that did not finish. See its last lines, and register again.",
                (folder / "elastix.log").string());
  }
  if (const auto last = record.paths.contains(seriesFlag) ? lastStageFileIn(folder) : std::nullopt)
    return *last;
  const size_t last = std::max<size_t>(record.stages.size(), 1) - 1;
  fs::path path = heldStageFileIn(folder, last);
  if (isThere(path)) return path;
  throw Error(
      R"({} does not exist. Give the output folder of a registration that ran with (WriteFinalTransformParameters "true"), which is the default.)",
      path.string());
}

void checkPaired(const ReportJob::File& fixed, const ReportJob::File& moving, const char* what) {
  if (fixed.has_value() == moving.has_value()) return;
  throw Error("{0} has no partner. Give both --fixed-{1} and --moving-{1}.",
              (fixed ? fixed : moving)->string(), what);
}

Error lostImage(const fs::path& folder, const LoggedRun& record, const std::string& flag, const char* role) {
  const fs::path log = fs::canonical(folder) / "elastix.log";
  const std::string cause =
      record.paths.contains(flag)
          ? fmt::format("names it as {}, which is not found", record.paths.at(flag).string())
          : (isThere(log) ? "does not name it" : "does not exist");
  return Error("The report needs the {0} image, and {1} {2}. Give it with --{0} IMAGE.", role, log.string(),
               cause);
}

std::optional<int> loggedChannel(const LoggedRun& record, const std::string& flag) {
  return record.paths.contains(flag) ? plainNumberIn<int>(record.paths.at(flag).native()) : std::nullopt;
}

void completeFromLog(ReportJob& job, const LoggedRun& record, std::vector<std::string>& warnings) {
  checkPaired(job.fixedLandmarks, job.movingLandmarks, "landmarks");
  checkPaired(job.fixedLabels, job.movingLabels, "labels");
  const LoggedInputs logged(job.folder, record);
  const auto find = [&](const std::string& flag) -> ReportJob::File {
    const std::optional<LoggedInputs::Found> found = logged.find(flag);
    if (!found) return std::nullopt;
    if (!found->path) {
      warnings.push_back(fmt::format("elastix.log names {}, which is not found. The report does without it.",
                                     found->named.string()));
    } else if (found->isGuessed) {
      warnings.push_back(fmt::format("elastix.log names {}; {} is taken for it.", found->named.string(),
                                     found->path->string()));
    }
    return found->path;
  };
  if (!job.fixed) job.fixed = find("-f");
  if (!job.fixed) throw lostImage(job.folder, record, "-f", "fixed");
  if (!job.moving) job.moving = find("-m");
  if (!job.moving) throw lostImage(job.folder, record, "-m", "moving");
  if (!job.fixedMask) job.fixedMask = find("-fMask");
  if (job.fixedLandmarks) return;
  const ReportJob::File fixed = find("-fp"), moving = find("-mp");
  if (!fixed || !moving) return;
  job.fixedLandmarks = fixed;
  job.movingLandmarks = moving;
  warnings.emplace_back(
      "The landmarks are the points that the registration was given, so their error is no independent "
      "check.");
}

void readSeries(const ReportJob& job, ReportInputs& inputs) {
  if (job.fixed || job.fixedMask || job.fixedLandmarks || job.fixedLabels)
    throw Error("{} holds a series, whose report takes no option but --moving. Leave the others out.",
                job.folder.string());
  std::vector<FileOr<Source>> series = job.series;
  if (series.empty()) {
    const ReportJob::File path =
        job.moving ? job.moving : LoggedInputs(job.folder, inputs.run).find(seriesFlag).value().path;
    if (!path) throw lostImage(job.folder, inputs.run, seriesFlag, "moving");
    series = {*path};
  }
  showSeries(series, job.reading, readMotionTable(job.folder / motionTableName), inputs);
}

// A file that the user has not named may be replaced only if it is an earlier report's.
void checkUnnamedFiles(const ReportJob& job, const ReportFiles& files) {
  const auto check = [](const fs::path& file, bool isReport) {
    std::error_code absent;
    if (isReport || !exists(fs::symlink_status(file, absent))) return;
    throw Error(
        "The report would replace {}, which warpix did not write. Move it, or give the page another name.",
        file.string());
  };
  if (job.endsRun) return;
  if (!job.page) check(files.page, isReportPage(files.page));
  check(files.figures, isReportFigures(files.figures));
}

void save(const Report& report, const ReportJob& job, const ReportFiles& files) {
  makeFolder(files.page.parent_path());
  OutputsOfOneRun outputs({.arrives = [&](const FinishedDraft::Move& move) {
    if (const auto& access = move.to == files.page ? job.pageAccess : job.figuresAccess)
      access->giveTo(move.from);
  }});
  writeTextFile(files.page, report.page);
  writeTextFile(files.figures, report.figures);
  outputs.commit();
}

}  // namespace

ReportInputs readReportInputs(const ReportJob& job) {
  if (!isFolder(job.folder))
    throw Error("{} is not a folder. Give the output folder of a registration.", job.folder.string());
  ReportInputs inputs{.reading = job.reading, .run = readLoggedRun(job.folder), .isFixedFromLog = !job.fixed};
  const LoggedRun& record = inputs.run;
  inputs.transform = readTransformFile(lastTransformIn(job.folder, record));
  inputs.warnings = inputs.transform.warnings;
  if (!record.earlierLog.empty()) {
    inputs.warnings.push_back(fmt::format(
        "The latest run in this folder did not finish. This report is of the one before, whose log is {}.",
        record.earlierLog.string()));
  }
  for (const ReportJob::File& path :
       {ReportJob::File(job.folder), job.page, job.fixed, job.moving, job.fixedMask, job.fixedLandmarks,
        job.movingLandmarks, job.fixedLabels, job.movingLabels}) {
    if (path && job.isTyped) inputs.typedPaths.push_back(*path);
  }

  if (record.paths.contains(seriesFlag)) {
    readSeries(job, inputs);
    return inputs;
  }
  ReportJob files = job;
  completeFromLog(files, record, inputs.warnings);
  inputs.fixed = {{*files.fixed}, {}, files.fixedLandmarks, job.fixedReading};
  inputs.moving = {{*files.moving}, {}, files.movingLandmarks, job.movingReading};
  inputs.fixed.reading.channel = loggedChannel(record, "-fChannel");
  inputs.moving.reading.channel = loggedChannel(record, "-mChannel");
  if (files.fixedMask) inputs.fixed.masks = {*files.fixedMask};
  inputs.fixedLabels = files.fixedLabels;
  inputs.movingLabels = files.movingLabels;
  return inputs;
}

ReportFiles filesOf(const ReportJob& job) {
  const fs::path page = job.page.value_or(job.folder / "report.html");
  if (const std::string ending = lowerCase(page.extension().string()); ending != ".html" && ending != ".htm")
    throw Error("The report {} is a web page. End its name with .html.", page.string());
  return {page, fs::path(page).replace_extension(".json")};
}

Report writeReport(const ReportJob& job, Log& log) {
  const ReportFiles files = filesOf(job);
  Report report;
  withThreadLimit(job.threads, [&] {
    const ReportInputs inputs = readReportInputs(job);
    std::vector<fs::path> read = inputs.transform.files;
    for (const auto& [key, path] : filesOf(inputs)) {
      if (path) read.push_back(*path);
    }
    checkOutputs(read, {files.page, files.figures});
    checkUnnamedFiles(job, files);
    report = makeReport(inputs, log);
  });
  save(report, job, files);
  return report;
}

void saveReport(const Report& report, const fs::path& page) {
  const ReportJob job{.page = page};
  const ReportFiles files = filesOf(job);
  checkOutputs({}, {files.page, files.figures});
  checkUnnamedFiles(job, files);
  save(report, job, files);
}

}  // namespace warpix
