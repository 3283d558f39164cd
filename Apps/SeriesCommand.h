#pragma once

#include "Apps/RegisterCommand.h"
#include "Jobs/Series/SeriesJob.h"

namespace warpix {

struct SeriesOptions {
  SeriesJob job;
  std::string reference = "mean";
  std::optional<int64_t> anchor;
  std::vector<std::string> overrides;
  bool showsProfile = false;
  bool writesReport = false;
};

inline CLI::App* addSeries(CLI::App& app, SeriesOptions& options) {
  CLI::App& command = *app.add_subcommand("series", "Align the frames of a file, or the files of a folder");
  SeriesJob& job = options.job;
  addInputs(command, "INPUT", job.series,
            "An image whose last axis counts the frames, a folder, or the frames' files")
      ->allow_extra_args()
      ->required();
  addPath(command, "-o,--output", job.outputFolder, "Folder for the results; made if absent")
      ->type_name("DIR")
      ->required();
  command
      .add_option("--reference", options.reference,
                  "mean (the default), neighbour, a frame's number from 0, or an image")
      ->type_name("WHAT");
  command
      .add_option("--anchor", options.anchor, "The frame that stays in place among neighbours; by default 0")
      ->type_name("N");
  command.add_option("--preset", job.preset, fmt::format("What may change; {} by default", job.preset))
      ->check(CLI::IsMember(presetNames(), CLI::ignore_case))
      ->type_name("NAME");
  command.add_option("--set", options.overrides, "Change a key of the deformable stage; may be repeated")
      ->allow_extra_args(false)
      ->type_name("KEY=VALUE");
  addInput(command, "--mask", job.mask, "Use the reference only where this is not 0");
  command.add_option("--radius", job.radius, "For the framewise displacement; 50 mm for a head")
      ->type_name("MM");
  addReadOptions(command, job.reading)[0]->description("The only channel to compare; the result has all");
  command.add_option("--order", job.result.order, "Spline order of the result: 0 is nearest; 3 by default")
      ->check(CLI::Range(0, 5).description(""))
      ->type_name("0..5");
  addPixelType(command, job.result.pixelType);
  command
      .add_option("--format", job.format, "Of the result, such as nii.gz or ome.tif; by default the input's")
      ->type_name("ENDING");
  addThreads(command, job.result.threads);
  addDevice(command, job.result.device);
  command.add_flag("--profile", options.showsProfile, "Show where the run's time went");
  command.add_flag("--report", options.writesReport, "Also write DIR/report.html and .json");
  command.footer("The exit status is 3 if the verdict is unmatched. The files are then kept.");
  return &command;
}

inline ReportJob withFrames(ReportJob report, const SeriesJob& job) {
  report.series = job.series;
  report.reading = job.reading;
  return report;
}

// Gives the exit status.
inline int alignSeries(const SeriesOptions& options, JobLog& log) {
  PhaseTimes times;
  times.add(Phase::StartUp, processorSeconds());
  SeriesJob job = options.job;
  job.reference = referenceCalled(options.reference);
  if (options.anchor) setAnchor(job, *options.anchor);
  std::ranges::transform(options.overrides, std::back_inserter(job.overrides), parseOverride);
  const ReportJob report = reportAfter(job.outputFolder, job.result.threads);
  const SeriesOutcome outcome = runSeries(job, log);
  log.info("Aligned:      " + outcome.imageFile.value().string());
  if (outcome.meanFile) log.info("Mean:         " + outcome.meanFile->string());
  log.info("Transform:    " + outcome.transformFile.value().string());
  log.info("Table:        " + outcome.tableFile.value().string());
  if (options.writesReport) runReport(withFrames(report, job), log);
  if (options.showsProfile) log.info("\n" + times.table());
  log.info(verdictLine(nameOf(outcome.verdict)));
  return statusOf(outcome.verdict);
}

}  // namespace warpix
