#include "Apps/CompatibleProgram.h"
#include "Apps/JobLog.h"
#include "Apps/Process.h"
#include "Components/Resamplers/TransformixJob.h"

namespace warpix {
namespace {

constexpr std::string_view usage = R"(Applies a transform to an image.

  transformix -in IMAGE -tp FILE -out DIR

  -in IMAGE       image to resample (required)
  -tp FILE        transform file, such as TransformParameters.0.txt (required)
)";

std::optional<std::string> missingFeature(std::string_view flag) {
  if (flag == "-def" || flag == "-ipp") return "map points or write a displacement field";
  if (flag == "-jac" || flag == "-jacmat") return "write Jacobians";
  return std::nullopt;
}

void run(const Flags& flags, const SharedOptions& options, Log& log) {
  TransformixJob job;
  job.transformFile = *flags.find("-tp");
  job.image = flags.find("-in");
  job.outputFolder = options.outputFolder;
  job.device = options.device;
  job.threads = options.threads;
  logOptions(log, job);
  runTransformix(job, log);
}

CompatibleProgram transformix() {
  return {.name = "transformix",
          .usage = usage,
          .lastWordsOnError = "Errors occurred",
          .flags = {.known = {"-in", "-tp"}, .missingFeature = missingFeature},
          .required = {"-tp", "-in"},
          .run = run};
}

}  // namespace
}  // namespace warpix

int main(int argc, char** argv) {
  warpix::runProcess([&] {
    return warpix::runCompatibleProgram(warpix::transformix(), {argv + 1, argv + argc});
  });
}
