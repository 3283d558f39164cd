#include <cstdio>
#include <ctime>
#include <map>

#include "Apps/BatchCommand.h"
#include "Apps/ComponentTable.h"
#include "Apps/FeaturesCommand.h"
#include "Apps/FilterCommand.h"
#include "Apps/HelpExamples.h"
#include "Apps/Options.h"
#include "Apps/Process.h"
#include "Apps/ReportCommand.h"
#include "Common/Base/Error.h"
#include "Common/Base/Phases.h"
#include "Common/Compute/Devices.h"
#include "Common/IO/ImageFile.h"
#include "Components/Registrations/Presets.h"
#include "Jobs/Apply/TransformJob.h"
#include "Jobs/Check/ParameterCheck.h"
#include "Jobs/Common/JobLog.h"
#include "Jobs/Register/RegistrationJob.h"

namespace warpix {
namespace {

constexpr int usageStatus = 2;

struct RegisterOptions {
  RegistrationJob job;  // without the first images
  std::filesystem::path fixed, moving;
  std::vector<std::string> parameterFiles;
  std::string preset;
  bool showsProfile = false;
  bool writesReport = false;
  ReportJob report;
};

struct CheckOptions {
  std::vector<std::string> files;
  std::optional<std::filesystem::path> fixed;
};

// Each use of the option adds one file, so that it cannot swallow FIXED and MOVING.
template <class Path>
CLI::Option* addInputs(CLI::App& command, const std::string& name, std::vector<Path>& paths,
                       const std::string& help) {
  const auto set = [&paths](const std::vector<std::string>& names) {
    paths.assign(names.begin(), names.end());
  };
  return command.add_option_function<std::vector<std::string>>(name, set, help)
      ->allow_extra_args(false)
      ->check(CLI::ExistingPath.description(""))
      ->type_name("FILE");
}

CLI::App* addRegister(CLI::App& app, RegisterOptions& options) {
  CLI::App& command = *app.add_subcommand("register", "Register a moving image to a fixed image");
  RegistrationJob& job = options.job;
  addInput(command, "FIXED", options.fixed, "The image that stays in place")->required();
  addInput(command, "MOVING", options.moving, "The image to align with it")->required();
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
  addInputs(command, "--fixed-mask", job.fixed.masks,
            "Use the fixed image only where this is not 0; one per metric if repeated");
  addInputs(command, "--moving-mask", job.moving.masks, "The same for the moving image");
  addInputs(command, "--next-fixed", job.fixed.images, "The fixed image of the next metric; may be repeated");
  addInputs(command, "--next-moving", job.moving.images, "The same for the moving image");
  CLI::Option* points = addInput(command, "--fixed-points", job.fixed.points,
                                 "Points of the fixed image, for a metric of points");
  points->needs(addInput(command, "--moving-points", job.moving.points, "Their partners in the moving image")
                    ->needs(points));
  addInput(command, "--initial", job.initial, "Transform file to start from");
  addThreads(command, job.threads);
  addDevice(command, job.device);
  command.add_flag("--profile", options.showsProfile, "Show where the run's time went");
  addTruthOptions(command, options.report,
                  command.add_flag("--report", options.writesReport, "Also write DIR/report.html and .json"));
  command.callback([&options] {
    if (options.parameterFiles.empty() && options.preset.empty()) {
      throw CLI::RequiredError("Either -p FILE or --preset rigid|affine|bspline|accurate");
    }
  });
  return &command;
}

CLI::App& addTransformCommand(CLI::App& app, const std::string& name, const std::string& help, ExportJob& job,
                              const std::string& outputHelp) {
  CLI::App& command = *app.add_subcommand(name, help);
  addInput(command, "TRANSFORM", job.transformFile,
           "TransformParameters.N.txt, an ITK transform (.tfm, .h5, .mat) or a displacement field")
      ->required();
  addPath(command, "-o,--output", job.output, outputHelp)->type_name("OUT")->required();
  return command;
}

void addImageOptions(CLI::App& command, TransformJob& job, CLI::Option* images) {
  CLI::Option* labels =
      command
          .add_flag_callback(
              "--labels", [&job] { job.options.labels = true; },
              "The images are label maps, even if they do not look it: keep their values exact")
          ->needs(images);
  command
      .add_option("--order", job.options.order,
                  "Spline order, for label maps too: 0 is nearest; by default the transform file's, or 3")
      ->check(CLI::Range(0, 5).description(""))
      ->type_name("0..5")
      ->needs(images)
      ->excludes(labels);
  addPixelType(command, job.options.pixelType)->needs(images)->excludes(labels);
  command
      .add_option("--default-value", job.options.defaultValue,
                  "For voxels outside the input; by default its background after a preset, else the file's")
      ->type_name("VALUE")
      ->needs(images);
}

CLI::App* addTransform(CLI::App& app, TransformJob& job) {
  CLI::App& command =
      addTransformCommand(app, "transform", "Apply a transform, or its inverse, to images or points", job,
                          "A file, whose ending gives the format; a folder for several images");
  CLI::Option* images = addInputs(command, "--image", job.images, "Images to resample")->allow_extra_args();
  addInput(command, "--points", job.points, "Point file or VTK mesh to map")->excludes(images);
  command.add_flag("--inverse", job.inverts, "Apply the inverse of the transform");
  addInput(command, "--like", job.like, "Image that gives the grid of the results, or of an index file");
  addImageOptions(command, job, images);
  addThreads(command, job.options.threads);
  addDevice(command, job.options.device);
  command.footer(
      "Images and points travel in opposite directions:\n"
      "               images            points\n"
      "  by default   moving to fixed   fixed to moving\n"
      "  --inverse    fixed to moving   moving to fixed\n"
      "A transform file does not record the moving image's grid. To get an inverse image on it,\n"
      "add --like MOVING.");
  command.callback([&job] {
    if (job.images.empty() && !job.points) throw CLI::RequiredError("Either --image FILE or --points FILE");
  });
  return &command;
}

CLI::App* addExport(CLI::App& app, ExportJob& job) {
  CLI::App& command =
      addTransformCommand(app, "export", "Write a transform in a form that other tools open", job,
                          ".tfm or .h5 for an ITK transform; an image's ending for a displacement field");
  addInput(command, "--like", job.like, "Image that gives a field's grid; by default the fixed image's");
  addThreads(command, job.options.threads);
  addDevice(command, job.options.device);
  return &command;
}

// Until a job begins the process has one thread, which links libraries and parses the arguments.
double processorSeconds() { return static_cast<double>(std::clock()) / CLOCKS_PER_SEC; }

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

void registerImages(const RegisterOptions& options, JobLog& log) {
  PhaseTimes times;
  times.add(Phase::StartUp, processorSeconds());
  RegistrationJob job = options.job;
  job.fixed.images.insert(job.fixed.images.begin(), options.fixed);
  job.moving.images.insert(job.moving.images.begin(), options.moving);
  if (!options.preset.empty()) job.stages = {Preset{options.preset}};
  for (const std::string& file : options.parameterFiles) job.stages.emplace_back(file);

  const ReportJob report = planReport(job, options.report);
  const RegistrationOutcome outcome = runRegistration(job, log);

  if (outcome.resultImage) log.info("Result image: " + outcome.resultImage->string());
  if (outcome.transformFile) log.info("Transform:    " + outcome.transformFile->string());
  log.info("Log:          " + (job.outputFolder / "elastix.log").string());
  if (options.writesReport) runReport(report, log);
  if (options.showsProfile) log.info("\n" + times.table());
}

int run(int argc, char** argv) {
  CLI::App app("Image registration on the GPU or the CPU, from elastix's parameter files.", "warpix");
  app.set_version_flag("--version", "warpix " WARPIX_VERSION);
  app.require_subcommand(0, 1);
  JobLog log({stdout, stderr});
  std::map<const CLI::App*, std::function<void()>> workOf;
  RegisterOptions registerOptions;
  workOf[addRegister(app, registerOptions)] = [&] { registerImages(registerOptions, log); };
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
  workOf[addReport(app, reportJob)] = [&] { runReport(reportJob, log); };
  CheckOptions checkOptions;
  workOf[addCheck(app, checkOptions)] = [&] { checkFiles(checkOptions); };
  const CLI::App* components = app.add_subcommand("components", "List the components and their keys");
  workOf[components] = [] { std::fputs(componentPage().c_str(), stdout); };
  std::optional<std::string> device;
  CLI::App* devices = app.add_subcommand("devices", "List the devices, and the one that a job would use");
  addDevice(*devices, device);
  workOf[devices] = [&] { std::fputs(describeDevices(device).c_str(), stdout); };
  addExamples(app);
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& problem) {
    return app.exit(problem) == 0 ? 0 : usageStatus;
  }

  for (const auto& [command, work] : workOf) {
    if (command->parsed()) return exitCodeOf(log, work);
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
