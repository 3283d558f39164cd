#include "Apps/CompatibleProgram.h"
#include "Apps/JobLog.h"
#include "Apps/Process.h"
#include "Common/Error.h"
#include "Common/ParameterFile.h"
#include "Components/Registrations/RegistrationJob.h"

namespace warpix {
namespace {

constexpr std::string_view usage = R"(Registers a moving image to a fixed image.

  elastix -f FIXED -m MOVING -p FILE [-p FILE ...] -out DIR

  -f IMAGE        fixed image (required)
  -m IMAGE        moving image (required)
  -p FILE         parameter file (required); several run in order, each from the result of the last
  -fMask IMAGE    mask of the fixed image
  -mMask IMAGE    mask of the moving image
  -t0 FILE        transform file to start from
)";

std::optional<std::string> missingFeature(std::string_view flag) {
  if (flag == "-fp" || flag == "-mp") return "register point sets";
  const std::string_view stem = flag.substr(0, flag.find_last_not_of("0123456789") + 1);
  if (stem == "-f" || stem == "-m") return "register several pairs of images at once";
  if (stem == "-fMask" || stem == "-mMask") return "use several masks for one image";
  return std::nullopt;
}

std::string imagePath(const Flags& flags, const std::string& flag, std::string_view role) {
  if (const auto path = flags.find(flag)) return *path;
  throw Error(R"(No {} image is given. Name it with "{} IMAGE".)", role, flag);
}

void run(const Flags& flags, const SharedOptions& options, Log& log) {
  RegistrationJob job;
  job.fixed = imagePath(flags, "-f", "fixed");
  job.moving = imagePath(flags, "-m", "moving");
  job.fixedMask = flags.find("-fMask");
  job.movingMask = flags.find("-mMask");
  job.initialTransform = flags.find("-t0");
  job.outputFolder = options.outputFolder;
  job.device = options.device;
  job.threads = options.threads;
  for (const std::string& file : flags.all("-p")) job.stages.push_back(readParameterFile(file));
  logOptions(log, job);
  runRegistration(job, log);
}

CompatibleProgram elastix() {
  return {.name = "elastix",
          .usage = usage,
          .lastWordsOnError = "Errors occurred!",
          .flags = {.known = {"-f", "-m", "-p", "-fMask", "-mMask", "-t0"},
                    .aliases = {{"-f0", "-f"}, {"-m0", "-m"}, {"-fMask0", "-fMask"}, {"-mMask0", "-mMask"}},
                    .repeatable = "-p",
                    .missingFeature = missingFeature},
          .required = {{"-p"}},
          .run = run};
}

}  // namespace
}  // namespace warpix

int main(int argc, char** argv) {
  warpix::runProcess([&] {
    return warpix::runCompatibleProgram(warpix::elastix(), {argv + 1, argv + argc});
  });
}
