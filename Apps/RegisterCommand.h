#pragma once

#include <ctime>

#include "Apps/Carrier.h"
#include "Apps/Options.h"
#include "Apps/ReportCommand.h"
#include "Common/Base/Error.h"
#include "Common/Base/Phases.h"
#include "Components/Registrations/Presets.h"
#include "Jobs/Register/RegistrationJob.h"

namespace warpix {

struct RegisterOptions {
  RegistrationJob job;  // without the first images
  std::filesystem::path fixed, moving;
  std::vector<std::string> overrides;
  std::optional<std::string> scheduler;
  bool showsProfile = false;
  bool writesReport = false;
  ReportJob report;
};

// Files and presets run in the order of the command line.
inline void addStageOptions(CLI::App& command, std::vector<Stage>& stages, const std::string& byDefault) {
  using Names = std::vector<std::string>;
  const auto addPresets = [&stages](const Names& names) {
    for (const std::string& name : names) stages.emplace_back(Preset{name});
  };
  const auto addFiles = [&stages](const Names& names) {
    stages.insert(stages.end(), names.begin(), names.end());
  };
  command
      .add_option_function<Names>(
          "--preset", addPresets,
          fmt::format("Ready-made settings; {} by default. Repeat it to chain them", byDefault))
      ->check(CLI::IsMember(presetNames(), CLI::ignore_case))
      ->delimiter(',')
      ->allow_extra_args(false)
      ->trigger_on_parse()
      ->type_name("NAME");
  command.add_option_function<Names>("-p,--parameters", addFiles, "Parameter files, run in order")
      ->trigger_on_parse()
      ->type_name("FILE");
}

inline CLI::App* addRegister(CLI::App& app, RegisterOptions& options) {
  CLI::App& command = *app.add_subcommand("register", "Register a moving image to a fixed image");
  RegistrationJob& job = options.job;
  addInput(command, "FIXED", options.fixed, "The image that stays in place")->required();
  addInput(command, "MOVING", options.moving, "The image to align with it")->required();
  addPath(command, "-o,--output", job.outputFolder, "Folder for the results; made if absent")
      ->type_name("DIR")
      ->required();
  addStageOptions(command, job.stages, Preset{}.name);
  command
      .add_option("--set", options.overrides,
                  "Change a key in all stages, or with N:KEY in stage N; may be repeated")
      ->allow_extra_args(false)
      ->type_name("KEY=VALUE");
  addInputs(command, "--fixed-mask", job.fixed.masks,
            "Use the fixed image only where this is not 0; one per metric if repeated");
  addInputs(command, "--moving-mask", job.moving.masks, "The same for the moving image");
  addInputs(command, "--next-fixed", job.fixed.images, "The fixed image of the next metric; may be repeated");
  addInputs(command, "--next-moving", job.moving.images, "The same for the moving image");
  CLI::Option* points = addInput(command, "--fixed-points", job.fixed.points,
                                 "Points of the fixed image, which place and guide a preset");
  points->needs(addInput(command, "--moving-points", job.moving.points, "Their partners in the moving image")
                    ->needs(points));
  addPath(command, "--initial", job.initial,
          "Transform file to start from, or identity to start from the headers")
      ->check([](std::string name) { return name == identityStart ? "" : CLI::ExistingPath(name); })
      ->type_name("FILE");
  addReadOptions(command, job.reading);
  addReadOptions(command, job.fixed.reading, "fixed");
  addReadOptions(command, job.moving.reading, "moving");
  addThreads(command, job.threads);
  addDevice(command, job.device);
  command
      .add_option("--scheduler", options.scheduler,
                  "Spread a large pair over Dask: its address or file, or local for all GPUs here")
      ->check([](const std::string& text) { return text.empty() ? "is empty" : ""; })
      ->type_name("ADDRESS");
  command.add_flag("--profile", options.showsProfile, "Show where the run's time went");
  addTruthOptions(command, options.report,
                  command.add_flag("--report", options.writesReport, "Also write DIR/report.html and .json"));
  command.footer("The exit status is 3 if the verdict is unmatched or diverged. The files are then kept.");
  return &command;
}

// Until a job begins the process has one thread, which links libraries and parses the arguments.
inline double processorSeconds() { return static_cast<double>(std::clock()) / CLOCKS_PER_SEC; }

inline int statusOf(Verdict verdict) {
  constexpr int unalignedStatus = 3;
  return isFailure(verdict) ? unalignedStatus : 0;
}

// Gives the exit status.
inline int registerImages(const RegisterOptions& options, JobLog& log) {
  PhaseTimes times;
  times.add(Phase::StartUp, processorSeconds());
  RegistrationJob job = options.job;
  job.fixed.images.insert(job.fixed.images.begin(), options.fixed);
  job.moving.images.insert(job.moving.images.begin(), options.moving);
  if (job.stages.empty()) job.stages = {Preset{}};
  std::ranges::transform(options.overrides, std::back_inserter(job.overrides), parseOverride);

  const ReportJob report = planReport(job, options.report);
  if (options.scheduler) {
    const InPhase connecting(Phase::StartUp);
    job.workers = workersOfScheduler(*options.scheduler, job.device, job.threads, log);
  }
  const RegistrationOutcome outcome = runRegistration(job, log);
  job.workers.reset();

  if (outcome.resultImage) log.info("Result image: " + outcome.resultImage->string());
  if (outcome.transformFile) log.info("Transform:    " + outcome.transformFile->string());
  log.info("Log:          " + (job.outputFolder / "elastix.log").string());
  const std::string verdict = options.writesReport ? runReport(report, log) : outcome.record.verdict;
  if (options.showsProfile) log.info("\n" + times.table());
  log.info(verdictLine(verdict));
  return statusOf(outcome.verdict);
}

}  // namespace warpix
