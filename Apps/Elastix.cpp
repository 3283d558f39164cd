#include "Apps/CompatibleProgram.h"
#include "Apps/Process.h"
#include "Common/Base/Error.h"
#include "Jobs/Register/RegistrationJob.h"

namespace warpix {
namespace {

constexpr std::string_view usage = R"(Registers a moving image to a fixed image.

  elastix -f FIXED -m MOVING -p FILE [-p FILE ...] -out DIR

  -f IMAGE        fixed image (required)
  -m IMAGE        moving image (required)
  -p FILE         parameter file (required); several run in order, each from the result of the last
  -fMask IMAGE    mask of the fixed image
  -mMask IMAGE    mask of the moving image
  -fp FILE        points of the fixed image, for CorrespondingPointsEuclideanDistanceMetric
  -mp FILE        their partners in the moving image
  -t0 FILE        transform file to start from

Several metrics may each have their own images and masks: -f0 -f1, -m0 -m1, -fMask0 -fMask1 and so on.

Some components read further files:
  -fmeshA1 FILE     the first mesh of metric 1, such as MissingStructurePenalty; -fmeshB1 is the next
  -labels IMAGE     the regions of MultiBSplineTransformWithNormal
  -mean FILE        the mean shape of StatisticalShapePenalty, whose shape in the fixed image is -fp
  -covariance FILE  its covariance; or in its place -evectors FILE and -evalues FILE
)";

constexpr std::string_view examples = R"(
  elastix -f fixed.mha -m moving.mha -p affine.txt -p bspline.txt -out .
  elastix -f fixed.mha -m moving.mha -t0 TransformParameters.0.txt -p bspline.txt -out out
)";

SideJob sideFiles(const Flags& flags, const std::string& flag, std::string_view role) {
  const std::vector<std::string> images = flags.all(flag), masks = flags.all(flag + "Mask");
  if (images.empty()) throw Error(R"(No {} image is given. Name it with "{} IMAGE".)", role, flag);
  return {{images.begin(), images.end()}, {masks.begin(), masks.end()}, flags.find(flag + "p")};
}

void run(const Flags& flags, const SharedOptions& options, Log& log) {
  RegistrationJob job;
  job.fixed = sideFiles(flags, "-f", "fixed");
  job.moving = sideFiles(flags, "-m", "moving");
  job.initial = flags.find("-t0");
  job.fileFlags = flags.allOf(isFileFlag);
  job.outputFolder = options.outputFolder;
  job.device = options.device;
  job.threads = options.threads;
  job.actsAsElastix = true;
  for (const std::string& file : flags.all("-p")) job.stages.emplace_back(file);
  log.info(verdictLine(runWithinLog(job, log).record.verdict));
}

const CompatibleProgram elastix{
    .name = "elastix",
    .usage = usage,
    .examples = examples,
    .lastWordsOnError = "Errors occurred!",
    .flags = {.known = {"-f", "-m", "-p", "-fMask", "-mMask", "-fp", "-mp", "-t0"},
              .numbered = {"-f", "-m", "-fMask", "-mMask"},
              .repeatable = "-p",
              .isAlsoKnown = isFileFlag},
    .required = {{"-p"}},
    .run = run};

}  // namespace
}  // namespace warpix

int main(int argc, char** argv) {
  warpix::runProcess([&] { return warpix::runCompatibleProgram(warpix::elastix, {argv + 1, argv + argc}); });
}
