#include "warpix/Registration.h"

#include "Common/Base/Error.h"
#include "Jobs/Register/RegistrationJob.h"
#include "Toolkit/Access.h"
#include "Toolkit/ImageChecks.h"

namespace warpix {
namespace {

class ProgressLog final : public Log {
 public:
  explicit ProgressLog(const std::function<void(double)>& call) : call_(call) {}

  void progress(std::string_view /*label*/, double share) override {
    if (call_) call_(share);
  }

 private:
  const std::function<void(double)>& call_;
};

// `options` has the members that both calls share.
RegistrationResult run(RegistrationJob job, const auto& options) {
  job.outputFolder = options.outputFolder;
  job.device = options.device;
  job.threads = options.threads;
  job.overrides = options.overrides;
  ProgressLog progress(options.progress);
  JobLog log(&progress);
  RegistrationOutcome outcome = runRegistration(job, log);
  return {std::move(outcome.record), detail::Access::transform({std::move(outcome.transform)}), outcome.image,
          outcome.transformFile, outcome.resultImage};
}

SideJob sideOf(const std::string& side, const Image& image, const std::optional<Image>& mask,
               const std::vector<Point>& points) {
  SideJob job{{checked(image, fmt::format("<{} image>", side))}};
  if (mask) job.masks = {checked(*mask, fmt::format("<{} mask>", side))};
  if (!points.empty()) job.points = PointSet{fmt::format("<{} points>", side), vectorsOf(points)};
  return job;
}

}  // namespace

RegistrationResult registerImages(const Registration& registration) {
  if (registration.outputFolder.empty()) throw Error("The registration has no outputFolder. Name one.");
  if (!registration.preset.empty() && !registration.parameterFiles.empty())
    throw Error("A registration takes either parameterFiles or a preset. Give one of the two.");
  RegistrationJob job{{{registration.fixed}}, {{registration.moving}}};
  job.fixed.reading = registration.fixedReading;
  job.moving.reading = registration.movingReading;
  if (registration.fixedMask) job.fixed.masks = {*registration.fixedMask};
  if (registration.movingMask) job.moving.masks = {*registration.movingMask};
  job.stages.assign(registration.parameterFiles.begin(), registration.parameterFiles.end());
  if (job.stages.empty()) job.stages = {registration.preset.empty() ? Preset{} : Preset{registration.preset}};
  job.initial = registration.initialTransform;
  return run(std::move(job), registration);
}

RegistrationResult registerImages(const Image& fixed, const Image& moving, const std::vector<Stage>& stages,
                                  const RegistrationOptions& options) {
  RegistrationJob job{sideOf("fixed", fixed, options.fixedMask, options.fixedPoints),
                      sideOf("moving", moving, options.movingMask, options.movingPoints), stages};
  if (options.initial) job.initial = detail::Access::stored(*options.initial);
  job.keptImage = KeptImage::IfWritten;
  return run(std::move(job), options);
}

}  // namespace warpix
