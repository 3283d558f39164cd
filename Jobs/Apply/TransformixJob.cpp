#include "Jobs/Apply/TransformixJob.h"

#include "Common/Base/Error.h"
#include "Common/Base/Parallel.h"
#include "Common/IO/Drafts.h"
#include "Common/IO/ImageFile.h"
#include "Common/IO/OutputChecks.h"
#include "Components/Registrations/InternalType.h"
#include "Jobs/Apply/PointTable.h"
#include "Jobs/Apply/WarpFiles.h"
#include "Jobs/Common/LogFrame.h"
#include "Jobs/TransformFiles/TransformFile.h"
#include "OpenCL/Logger.h"

namespace warpix {
namespace {

namespace fs = std::filesystem;

void logOptions(const TransformixJob& job, Log& log) {
  log.detail("Command line options:");
  logOption(log, "-in", job.image);
  logOption(log, "-tp", job.transformFile);
  logOption(log, "-def", job.writesField ? "all" : job.points);
  logOption(log, "-jac", job.writesDeterminant ? "all" : "unspecified");
  logOption(log, "-jacmat", job.writesJacobian ? "all" : "unspecified");
  logSharedOptions(log, job.outputFolder, job.threads, job.device);
}

class Transformix {
 public:
  Transformix(const TransformixJob& job, Log& log)
      : job_(job),
        log_(log),
        stored_(loadTransform(job.transformFile, log, {.actsAsElastix = true})),
        inputFiles_(stored_.files) {
    if (job.points) inputFiles_.push_back(*job.points);
    if (!job.image) return;
    inputFiles_.push_back(*job.image);
    const Source image = openImage(*job.image);
    log.warnings(image.warnings());
    image_ = stored_.asFitted(image, Side::Moving, log);
    movingGrid_ = stored_.gridLike(image_->info().geometry, image_->name());
    if (stored_.grid()) return;
    log.info(fmt::format("{} names no grid, so results lie on that of {}.", job.transformFile.string(),
                         image_->name()));
  }

  void run() {
    WarpFiles files(stored_);
    const auto add = [&](WarpFile file) {
      checkOutputs(inputFiles_, {file.path});
      files.add(std::move(file));
    };
    if (job_.writesField) add(fieldFile(Product::Displacements, "deformationField"));
    if (job_.writesDeterminant) add(fieldFile(Product::JacobianDeterminant, "spatialJacobian"));
    if (job_.writesJacobian) add(fieldFile(Product::JacobianMatrix, "fullSpatialJacobian"));
    if (image_) add(imageFile(image_->withGeometry(stored_.placed(image_->info().geometry))));
    if (job_.points)
      writeOutputPoints(stored_, *job_.points, movingGrid_, job_.outputFolder, inputFiles_, log_);
    files.write(
        {.device = job_.device, .logger = std::make_shared<opencl::Logger>("transformix", job_.outputFolder)},
        log_);
  }

 private:
  WarpFile fieldFile(Product product, std::string_view stem) const {
    return {{transformixGridOf(stored_, movingGrid_), {.product = product}},
            job_.outputFolder / ResultImage(stored_.keys).named(stem, "")};
  }

  WarpFile imageFile(const Source& image) const {
    const ResultImage result(stored_.keys);
    const Source source = inInternalType(image, stored_.keys, result.settings().interpolator.order);
    WarpFile file{{transformixGridOf(stored_, movingGrid_), result.settings(), "", source},
                  job_.outputFolder / result.fileName(""),
                  result.compresses()};
    fitColoursToFormat(file, log_);
    return file;
  }

  const TransformixJob& job_;
  Log& log_;
  StoredTransform stored_;
  std::vector<fs::path> inputFiles_;
  std::optional<Source> image_;
  std::optional<ResultGrid> movingGrid_;
};

}  // namespace

void runTransformix(const TransformixJob& job, Log& log) {
  logOptions(job, log);
  withThreadLimit(job.threads, [&] {
    OutputsOfOneRun outputs({.hasStandardNames = true});
    Transformix(job, log).run();
    outputs.commit();
  });
}

}  // namespace warpix
