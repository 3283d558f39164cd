#pragma once

// `warpix report`, and the same as a part of `warpix register`.

#include "Apps/Options.h"
#include "Common/Base/Log.h"
#include "Jobs/Register/RegistrationJob.h"
#include "Jobs/Report/ReportJob.h"

namespace warpix {

// `flag`, if there is one, is what these options need.
inline void addTruthOptions(CLI::App& command, ReportJob& job, CLI::Option* flag = nullptr) {
  const auto addPair = [&](const std::string& name, ReportJob::File& fixed, ReportJob::File& moving,
                           const std::string& help) {
    CLI::Option* first = addInput(command, "--fixed-" + name, fixed, help);
    first->needs(addInput(command, "--moving-" + name, moving, "The same of the moving image")->needs(first));
    if (flag != nullptr) first->needs(flag);
  };
  addPair("landmarks", job.fixedLandmarks, job.movingLandmarks,
          "Points of the fixed image, for the report's landmark error");
  addPair("labels", job.fixedLabels, job.movingLabels,
          "Label map of the fixed image, for the report's Dice and distances");
}

inline CLI::App* addReport(CLI::App& app, ReportJob& job) {
  CLI::App& command =
      *app.add_subcommand("report", "Show a registration's result on a web page, with a verdict");
  addInput(command, "DIR", job.folder, "The output folder of warpix register or elastix")
      ->type_name("")
      ->required();
  addPath(command, "-o,--output", job.page,
          "The page; by default DIR/report.html. Its figures go to a .json beside it")
      ->type_name("FILE");
  addInput(command, "--fixed", job.fixed, "The fixed image; by default the one that DIR/elastix.log names");
  addInput(command, "--moving", job.moving, "The same for the moving image");
  addInput(command, "--fixed-mask", job.fixedMask,
           "Where folds and similarity count; by default the run's mask");
  addTruthOptions(command, job);
  addThreads(command, job.threads);
  return &command;
}

// For before the run, which removes any earlier report.
inline ReportJob reportAfter(const std::filesystem::path& folder, int threads, ReportJob job = {}) {
  job.folder = folder;
  job.threads = threads;
  job.endsRun = true;
  job.pageAccess = FileAccess::of(folder / "report.html");
  job.figuresAccess = FileAccess::of(folder / "report.json");
  return job;
}

// The run must keep the report's inputs too.
inline ReportJob planReport(RegistrationJob& run, ReportJob job) {
  job = reportAfter(run.outputFolder, run.threads, std::move(job));
  job.fixed = std::get<0>(run.fixed.images.front());
  job.moving = std::get<0>(run.moving.images.front());
  if (!run.fixed.masks.empty()) job.fixedMask = std::get<0>(run.fixed.masks.front());
  job.reading = run.reading;
  job.fixedReading = run.fixed.reading;
  job.movingReading = run.moving.reading;
  for (const ReportJob::File& file :
       {job.fixedLandmarks, job.movingLandmarks, job.fixedLabels, job.movingLabels}) {
    if (file) run.laterInputs.push_back(*file);
  }
  return job;
}

// Gives the verdict.
inline std::string runReport(const ReportJob& job, Log& log) {
  std::string verdict = writeReport(job, log).verdict;
  const ReportFiles files = filesOf(job);
  log.info("Report:       " + files.page.string());
  log.info("Figures:      " + files.figures.string());
  return verdict;
}

}  // namespace warpix
