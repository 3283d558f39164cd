#include <CLI/CLI.hpp>
#include <cstdio>

#include "Apps/JobLog.h"
#include "Apps/Presets.h"
#include "Apps/Process.h"
#include "Common/Devices.h"
#include "Common/Error.h"
#include "Common/Log.h"
#include "Common/ParameterFile.h"
#include "Common/Stopwatch.h"
#include "Components/Registrations/RegistrationJob.h"

namespace warpix {
namespace {

constexpr int usageStatus = 2;

struct RegisterOptions {
  RegistrationJob job;
  std::vector<std::string> parameterFiles;
  std::string preset;
};

// CLI11's own conversion to a path stops at the first space.
template <class Path>
CLI::Option* addPath(CLI::App& command, const std::string& name, Path& path, const std::string& help) {
  return command.add_option_function<std::string>(
      name, [&path](const std::string& text) { path = text; }, help);
}

template <class Path>
CLI::Option* addInput(CLI::App& command, const std::string& name, Path& path, const std::string& help) {
  return addPath(command, name, path, help)->check(CLI::ExistingPath.description(""))->type_name("FILE");
}

void addDevice(CLI::App& command, std::optional<std::string>& device) {
  command.add_option("--device", device, "auto, native, gpu[:ID] or opencl-cpu[:ID]")->type_name("DEVICE");
}

CLI::App* addRegister(CLI::App& app, RegisterOptions& options) {
  CLI::App& command = *app.add_subcommand("register", "Register a moving image to a fixed image");
  RegistrationJob& job = options.job;
  addInput(command, "FIXED", job.fixed, "The image that stays in place")->required();
  addInput(command, "MOVING", job.moving, "The image to align with it")->required();
  addPath(command, "-o,--output", job.outputFolder, "Folder for the results; made if absent")
      ->type_name("DIR")
      ->required();
  CLI::Option* files =
      command.add_option("-p,--parameters", options.parameterFiles, "Parameter files, run in order")
          ->type_name("FILE");
  command.add_option("--preset", options.preset, "Ready-made settings, in place of -p")
      ->check(CLI::IsMember(presetNames()))
      ->type_name("NAME")
      ->excludes(files);
  addInput(command, "--fixed-mask", job.fixedMask, "Use the fixed image only where this is not 0");
  addInput(command, "--moving-mask", job.movingMask, "Use the moving image only where this is not 0");
  addInput(command, "--initial", job.initialTransform, "Transform file to start from");
  command.add_option("--threads", job.threads, "Most CPU threads to use; all by default")
      ->check(CLI::Range(0, 1 << 16).description(""))
      ->type_name("N");
  addDevice(command, job.device);
  command.callback([&options] {
    if (options.parameterFiles.empty() && options.preset.empty()) {
      throw CLI::RequiredError("Either -p FILE or --preset rigid|affine|bspline");
    }
  });
  return &command;
}

void makeFolder(const std::filesystem::path& folder) {
  std::error_code problem;
  std::filesystem::create_directories(folder, problem);
  if (problem) {
    throw Error("Cannot make the output folder {}: {}. Choose another with -o.", folder.string(),
                problem.message());
  }
}

void registerImages(const RegisterOptions& options, Log& log) {
  const Stopwatch stopwatch;
  RegistrationJob job = options.job;
  if (!options.preset.empty()) job.stages = presetStages(options.preset, job);
  for (const std::string& file : options.parameterFiles) job.stages.push_back(readParameterFile(file));

  makeFolder(job.outputFolder);
  openJobLog(log, "elastix", job.outputFolder);
  logOptions(log, job);
  const RegistrationOutcome outcome = runRegistration(job, log);
  logTotalTime(log, stopwatch.seconds());

  if (outcome.resultImage) log.info("Result image: " + outcome.resultImage->string());
  if (!outcome.transformFile.empty()) log.info("Transform:    " + outcome.transformFile.string());
  log.info("Log:          " + (job.outputFolder / "elastix.log").string());
}

int run(int argc, char** argv) {
  CLI::App app("Image registration on the GPU or the CPU, from elastix's parameter files.", "warpix");
  app.set_version_flag("--version", "warpix " WARPIX_VERSION);
  app.require_subcommand(0, 1);
  RegisterOptions registerOptions;
  const CLI::App* registerCommand = addRegister(app, registerOptions);
  std::optional<std::string> device;
  CLI::App* devicesCommand =
      app.add_subcommand("devices", "List the devices, and the one that a job would use");
  addDevice(*devicesCommand, device);
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& problem) {
    return app.exit(problem) == 0 ? 0 : usageStatus;
  }

  Log log({stdout, stderr});
  if (registerCommand->parsed()) return exitCodeOf(log, [&] { registerImages(registerOptions, log); });
  if (devicesCommand->parsed())
    return exitCodeOf(log, [&] { std::fputs(describeDevices(device).c_str(), stdout); });
  std::fputs(app.help().c_str(), stderr);
  return usageStatus;
}

}  // namespace
}  // namespace warpix

int main(int argc, char** argv) {
  warpix::runProcess([&] { return warpix::run(argc, argv); });
}
