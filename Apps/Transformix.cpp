#include "Apps/CompatibleProgram.h"
#include "Apps/Process.h"
#include "Common/Base/Error.h"
#include "Jobs/Apply/TransformixJob.h"

namespace warpix {
namespace {

constexpr std::string_view usage =
    R"(Applies a transform to an image or to points, or writes its field or Jacobian.

  transformix -tp FILE -out DIR [-in IMAGE] [-def POINTS|all] [-jac all] [-jacmat all]

  -tp FILE        transform file, such as TransformParameters.0.txt (required)
  -in IMAGE       resample a moving image onto the fixed image's grid: result.*
  -def POINTS     map points from the fixed to the moving image: outputpoints.txt or .vtk
  -def all        write the displacement field: deformationField.*
  -jac all        write the determinant of the Jacobian: spatialJacobian.*
  -jacmat all     write the Jacobian matrix: fullSpatialJacobian.*

"warpix transform" also inverts, keeps label maps intact, and takes many images at once.
)";

constexpr std::string_view examples = R"(
  transformix -tp TransformParameters.1.txt -in moving.mha -out .
  transformix -tp TransformParameters.1.txt -def fixed-points.txt -out .
  transformix -tp TransformParameters.1.txt -def all -jac all -out .
)";

bool asksForAll(const Flags& flags, const std::string& flag, Log& log) {
  const std::optional<std::string> value = flags.find(flag);
  if (value && value != "all") {
    log.warning(R"("{0} {1}" is ignored, as in elastix. Only "{0} all" writes an image.)", flag, *value);
  }
  return value == "all";
}

void run(const Flags& flags, const SharedOptions& options, Log& log) {
  if (flags.find("-def") && flags.find("-ipp"))
    throw Error(R"("-ipp" is an old name of "-def". Give only one of them.)");
  const std::optional<std::string> points = flags.find(flags.find("-ipp") ? "-ipp" : "-def");
  TransformixJob job;
  job.transformFile = flags.find("-tp").value_or("");
  job.image = flags.find("-in");
  job.writesField = points == "all";
  if (!job.writesField) job.points = points;
  job.writesDeterminant = asksForAll(flags, "-jac", log);
  job.writesJacobian = asksForAll(flags, "-jacmat", log);
  job.outputFolder = options.outputFolder;
  job.device = options.device;
  job.threads = options.threads;
  runTransformix(job, log);
}

const CompatibleProgram transformix{.name = "transformix",
                                    .usage = usage,
                                    .examples = examples,
                                    .lastWordsOnError = "Errors occurred",
                                    .flags = {.known = {"-tp", "-in", "-def", "-ipp", "-jac", "-jacmat"}},
                                    .required = {{"-tp"}, {"-in", "-def", "-ipp", "-jac", "-jacmat"}},
                                    .run = run};

}  // namespace
}  // namespace warpix

int main(int argc, char** argv) {
  warpix::runProcess([&] {
    return warpix::runCompatibleProgram(warpix::transformix, {argv + 1, argv + argc});
  });
}
