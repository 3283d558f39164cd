#include <cstdio>
#include <map>

#include "Apps/BatchCommand.h"
#include "Apps/ComponentTable.h"
#include "Apps/FeaturesCommand.h"
#include "Apps/FilterCommand.h"
#include "Apps/HelpExamples.h"
#include "Apps/HelpLayout.h"
#include "Apps/Options.h"
#include "Apps/Process.h"
#include "Apps/RegisterCommand.h"
#include "Apps/ReportCommand.h"
#include "Apps/SeriesCommand.h"
#include "Apps/TransformCommands.h"
#include "Common/Base/Error.h"
#include "Common/Compute/Devices.h"
#include "Common/IO/ImageFile.h"
#include "Jobs/Cache/CacheJob.h"
#include "Jobs/Check/ParameterCheck.h"
#include "Jobs/Common/JobLog.h"
#include "Toolkit/SelfTest/SelfTest.h"

namespace warpix {
namespace {

constexpr int usageStatus = 2;

struct CheckOptions {
  std::vector<std::string> files;
  std::optional<std::filesystem::path> fixed;
};

CLI::App* addCache(CLI::App& app, CacheJob& job) {
  CLI::App& command = *app.add_subcommand("cache", "Compile a device's programs ahead of the first run");
  addStageOptions(command, job.stages, "each of them");
  command.add_option("--dimension", job.dimension, "Only for images of so many dimensions")
      ->check(CLI::IsMember({2, 3}))
      ->type_name("N");
  addPath(command, "-o,--output", job.sharedFolder,
          "Fill this folder for all users, in place of your own cache")
      ->type_name("DIR");
  addThreads(command, job.threads);
  addDevice(command, job.device);
  command.footer("Jobs read such a folder if WARPIX_SHARED_CACHE names it.");
  return &command;
}

CLI::App* addCheck(CLI::App& app, CheckOptions& options) {
  CLI::App& command =
      *app.add_subcommand("check", "Say whether parameter files will run, and what they get and need");
  command.add_option("FILE", options.files, "Parameter files or transform files")->type_name("")->required();
  addInput(command, "--fixed", options.fixed, "A fixed image to check them against");
  return &command;
}

void checkFiles(const CheckOptions& options) {
  std::optional<Geometry> fixed;
  if (options.fixed) fixed = readImageInfo(*options.fixed).geometry;
  if (fixed && (fixed->dimension < 2 || fixed->dimension > 4))
    throw Error("{} is a {}-D image. Give one of 2 to 4 dimensions.", options.fixed->string(),
                fixed->dimension);
  int refused = 0;
  for (const std::string& file : options.files) {
    const ParameterCheck check = checkParameterFile(file, fixed);
    std::fputs(reportOf(file, check).c_str(), stdout);
    refused += check.problems.empty() ? 0 : 1;
  }
  std::fflush(stdout);
  if (refused > 0) throw Error("{} of {} will not run.", refused, options.files.size());
}

int run(int argc, char** argv) {
  CLI::App app("Image registration on the GPU or the CPU, from elastix's parameter files.", "warpix");
  app.formatter(std::make_shared<HelpLayout>());
  app.set_version_flag("--version", "warpix " WARPIX_VERSION);
  app.require_subcommand(0, 1);
  JobLog log({stdout, stderr});
  std::map<const CLI::App*, std::function<void()>> workOf;
  RegisterOptions registerOptions;
  int status = 0;  // of work that has come to its end
  workOf[addRegister(app, registerOptions)] = [&] { status = registerImages(registerOptions, log); };
  SeriesOptions seriesOptions;
  workOf[addSeries(app, seriesOptions)] = [&] { status = alignSeries(seriesOptions, log); };
  app.add_subcommand("batch", "Run a table of registrations; needs the Python package");  // see main()
  TransformJob transformJob;
  workOf[addTransform(app, transformJob)] = [&] { runTransform(transformJob, log); };
  ExportJob exportJob;
  workOf[addExport(app, exportJob)] = [&] { runExport(exportJob, log); };
  FilterJob filterJob;
  workOf[addFilter(app, filterJob)] = [&] { runFilter(filterJob, log); };
  FeaturesJob featuresJob;
  workOf[addFeatures(app, featuresJob)] = [&] { runFeatures(featuresJob, log); };
  ReportJob reportJob;
  workOf[addReport(app, reportJob)] = [&] { log.info(verdictLine(runReport(reportJob, log))); };
  CheckOptions checkOptions;
  workOf[addCheck(app, checkOptions)] = [&] { checkFiles(checkOptions); };
  const CLI::App* components = app.add_subcommand("components", "List the components and their keys");
  workOf[components] = [] { std::fputs(componentPage().c_str(), stdout); };
  std::optional<std::string> device;
  CLI::App* devices = app.add_subcommand("devices", "List the devices, and the one that a job would use");
  addDevice(*devices, device);
  bool testsDevice = false;
  devices->add_flag("--test", testsDevice,
                    "Compare a device's main kernels with the native code, for a bug report");
  workOf[devices] = [&] {
    if (testsDevice) return testDevice(device, stdout);
    std::fputs(describeDevices(device).c_str(), stdout);
  };
  CacheJob cacheJob;
  workOf[addCache(app, cacheJob)] = [&] { fillCache(cacheJob, log); };
  addExamples(app);
  try {
    app.parse(argumentsToParse({argv + 1, argv + argc}));
  } catch (const CLI::ParseError& problem) {
    return app.exit(problem) == 0 ? 0 : usageStatus;
  }

  for (const auto& [command, work] : workOf) {
    if (command->parsed()) return exitCodeOf(log, work) == 0 ? status : 1;
  }
  std::fputs(app.help().c_str(), stderr);
  return usageStatus;
}

}  // namespace
}  // namespace warpix

int main(int argc, char** argv) {
  if (argc > 1 && std::string_view(argv[1]) == "batch") return warpix::becomeBatch({argv + 2, argv + argc});
  warpix::runProcess([&] { return warpix::run(argc, argv); });
}
