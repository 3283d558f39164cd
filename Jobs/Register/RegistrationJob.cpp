#include "Jobs/Register/RegistrationJob.h"

#include <algorithm>

#include "Common/Base/Error.h"
#include "Common/Base/Parallel.h"
#include "Common/Base/Phases.h"
#include "Common/Base/Stopwatch.h"
#include "Common/IO/Drafts.h"
#include "Common/IO/OutputChecks.h"
#include "Common/Image/Gaps.h"
#include "Components/Factory/KnownKeys.h"
#include "Components/Factory/RetiredNames.h"
#include "Components/Registrations/DeviceKeys.h"
#include "Components/Registrations/JobInputs.h"
#include "Components/Registrations/PairJob.h"
#include "Components/Registrations/Screening.h"
#include "Components/Registrations/SeriesRules.h"
#include "Components/Registrations/Stage.h"
#include "Components/Registrations/StageReview.h"
#include "Jobs/TransformFiles/ChainChecksum.h"
#include "Jobs/TransformFiles/SavedTransform.h"

namespace warpix {
namespace {

// Two cores get through this many samples in less time than a GPU takes to start.
constexpr double smallWorkload = 5e6;

// As in elastix, the images are read once, so the first file decides for all.
bool readDirectionCosines(const std::vector<ParameterMap>& stages, Log& log) {
  if (stages.empty()) throw Error("A registration needs at least one parameter file.");
  const bool uses = stages.front().get("UseDirectionCosines", true);
  for (const ParameterMap& keys : stages) {
    if (keys.get("UseDirectionCosines", uses) == uses) continue;
    log.warning(fmt::format(
        "{}: UseDirectionCosines differs from the first parameter file, whose setting holds for all.",
        keys.source()));
  }
  return uses;
}

std::vector<ParameterMap> currentFormOf(std::vector<ParameterMap> stages, Log& log) {
  for (ParameterMap& keys : stages) replaceRetiredNames(keys, log);
  return stages;
}

std::vector<StagePlan> planStages(const std::vector<ParameterMap>& stages, const RegistrationJob& job,
                                  const JobHeaders& headers, Log& log) {
  const GivenInputs given{.hasFixedMask = !job.fixed.masks.empty(),
                          .hasPointSets = job.fixed.points && job.moving.points};
  std::vector<StagePlan> plans;
  for (const ParameterMap& keys : stages) {
    log.detail(
        fmt::format("=============== start of ParameterFile: {0} ===============\n{1}\n"
                    "=============== end of ParameterFile: {0} ===============\n",
                    keys.source(), keys.text()));
    warnOfUnknownKeys(keys, log);
    reviewStage(plans.emplace_back(keys, headers.fixed, headers.moving, log, headers.more), headers.fixed,
                given, log);
  }
  return plans;
}

void dropIntermediateFiles(StagePlan& plan) {
  plan.writesIterationInfo = plan.writesTransformEachLevel = plan.writesTransformEachIteration = false;
  for (LevelPlan& level : plan.levels)
    level.writesPyramids = level.writesResult = level.writesResultEachIteration = false;
}

// A job has one device, which the first file with device keys chooses.
DeviceRequest deviceRequestOf(const RegistrationJob& job, const std::vector<StagePlan>& plans,
                              const JobHeaders& headers, Log& log) {
  DeviceRequest request;
  double workload = 0;
  for (const StagePlan& plan : plans) {
    workload += plan.workload(headers.fixed, headers.moving);
    const DeviceRequest own = warpix::deviceRequestOf(plan.keys);
    if (!request.type && !request.id) request = own;
    if ((own.type && own.type != request.type) || (own.id && own.id != request.id)) {
      log.warning(fmt::format("{}: an earlier parameter file has already chosen the OpenCL device.",
                              plan.keys.source()));
    }
  }
  request.device = job.device;
  request.isSmallJob = workload < smallWorkload;
  if (!job.outputFolder.empty()) request.logPrefix = "elastix";
  request.logFolder = job.outputFolder;
  return request;
}

OptimisedStage optimise(const StageFiles& files, ImageStores& images, bool isLast) {
  OptimisedStage stage;
  std::string backendName;
  files.devices.run(fmt::format("The registration of stage {}", files.number), [&](Backend& backend) {
    backendName = backend.name();
    try {
      stage = optimiseStage(backend, files, images, isLast);
    } catch (...) {
      images.clear();  // what is on the device may be spoilt, and later parts may need its memory
      throw;
    }
  });
  for (const Side side : {Side::Fixed, Side::Moving}) {
    const Pyramid& pyramid =
        (side == Side::Fixed ? files.plan.fixedPyramids : files.plan.movingPyramids).front();
    files.log.detail(fmt::format("{} pyramid was computed by {}.", nameOf(side),
                                 pyramid.mayUseDevice ? backendName : files.devices.native().name()));
  }
  files.log.detail(fmt::format("Registration result checksum: {}", checksumOf(*stage.end)));
  for (const std::string& key : files.plan.keys.unreadKeys())
    files.log.detail(fmt::format("Unused parameter: {}", key));
  return stage;
}

StageVerdict judge(const OptimisedStage& stage, const StageFiles& files) {
  StageVerdict verdict = judgeStage(stage, files.inputs, files.plan.keys.source());
  files.log.detail(
      fmt::format("On equal samples the stage took the metric from {:.6g} to {:.6g}. Its least Jacobian "
                  "determinant is {:.3g}.",
                  verdict.startValue, verdict.endValue, verdict.leastDeterminant));
  for (const std::string& warning : verdict.warnings) files.log.warning(warning);
  return verdict;
}

// Results come from the file as any other command reads it, where that differs from the registration's image.
ImageSource resultSourceOf(const RegistrationJob& job, const Image& moving) {
  const bool mayBeLuminance = job.keepsColour && moving.pixelType() == PixelType::Float32;
  if (mayBeLuminance || hasGaps(moving)) {
    const ImageSource file = job.sourceOf(job.moving.images.front());
    if (file.info().isColour ? job.keepsColour : hasGaps(moving)) return file.withGeometry(moving.geometry());
  }
  return ImageSource(moving);
}

// A job from the moment that its headers are known. The device opens while the caller fetches the pixels.
class JobRun {
 public:
  using StageEnd = std::function<void(const StageFiles&, const std::shared_ptr<const TransformBase>&)>;

  JobRun(const RegistrationJob& job, const JobHeaders& headers, Log& log,
         const std::function<void(StagePlan&)>& adjust)
      : job_(job),
        log_(log),
        headerGrid_(headers.fixed),
        stages_(currentFormOf(job.stages, log)),
        usesDirectionCosines_(readDirectionCosines(stages_, log)),
        plans_(planStages(stages_, job, headers, log)) {
    std::ranges::for_each(plans_, adjust);
    devices_.emplace(log, deviceRequestOf(job, plans_, headers, log));
  }

  bool usesDirectionCosines() const { return usesDirectionCosines_; }

  const std::vector<StageVerdict>& verdicts() const { return verdicts_; }

  // `files` are those that the job reads, but for the images that its stages name.
  void checkOutputsAgainst(std::vector<std::filesystem::path> files) {
    std::vector<std::filesystem::path> outputs;
    const StageInputs none;
    for (int number = 0; number < std::ssize(plans_); ++number) {
      std::ranges::copy(filesOf(number, none, "").plannedPaths(), std::back_inserter(outputs));
      for (const TermPlan& term : plans_[number].levels.front().terms)
        for (const NamedImage& image : term.metric.namedImages) files.emplace_back(image.path);
    }
    checkOutputs(files, outputs);
  }

  // Returns the whole chain.
  StoredTransform run(StageInputs inputs, const StageEnd& atStageEnd) {
    inputs.usesDirectionCosines = usesDirectionCosines_;
    planSeriesChain(plans_, inputs, log_);
    moving_ = resultSourceOf(job_, inputs.moving);
    const Screening screening = inPhase(Phase::Reading, [&] { return Screening(job_, inputs, log_); });
    for (const StagePlan& plan : plans_) screening.review(plan, inputs, log_);
    for (const StagePlan& plan : plans_)
      inPhase(Phase::Reading, [&] { readNamedImages(plan, usesDirectionCosines_, inputs); });
    log_.detail(fmt::format("Reading images took {:.0f} ms.", 1000 * stopwatch_.seconds()));
    devices_->preferred();
    log_.detail(
        fmt::format("The images and the device were ready after {:.0f} ms.", 1000 * stopwatch_.seconds()));

    ImageStores images(devices_->native());
    screening.leaveOutGaps(images);
    std::string initialFileName = job_.initialTransform.value_or("").string();
    for (int number = 0; number < std::ssize(plans_); ++number) {
      const StagePlan& plan = plans_[number];
      const bool isLast = number + 1 == std::ssize(plans_);
      log_.info(fmt::format("Running elastix with parameter file {}: \"{}\".", number, plan.keys.source()));
      inputs.combination = plan.combination;
      const StageFiles files = filesOf(number, inputs, initialFileName);
      const OptimisedStage stage = optimise(files, images, isLast);
      if (isLast) images.clear();
      verdicts_.push_back(judge(stage, files));
      atStageEnd(files, stage.end);
      inputs.initial = inputs.initial.then(stage.end, plan.combination);
      initialFileName = files.transformPath().string();
    }
    return storedTransformOf(inputs.initial, headerGrid_, usesDirectionCosines_, plans_.back().result);
  }

 private:
  StageFiles filesOf(int number, const StageInputs& inputs, const std::string& initialFileName) {
    return {plans_[number],
            inputs,
            number,
            job_.outputFolder,
            initialFileName,
            headerGrid_,
            usesDirectionCosines_,
            *devices_,
            log_,
            moving_ ? &*moving_ : nullptr,
            static_cast<int>(plans_.size())};
  }

  const RegistrationJob& job_;
  Log& log_;
  Geometry headerGrid_;
  std::vector<ParameterMap> stages_;
  bool usesDirectionCosines_;
  std::vector<StagePlan> plans_;
  std::optional<Devices> devices_;
  std::optional<ImageSource> moving_;
  Stopwatch stopwatch_;
  std::vector<StageVerdict> verdicts_;
};

void writeStage(const StageFiles& files, const std::shared_ptr<const TransformBase>& transform,
                RegistrationOutcome& outcome) {
  outcome.transformFile = files.plan.writesTransform ? files.transformPath() : "";
  if (files.plan.writesTransform) {
    files.writeTransform(*transform);
    files.writeItkTransforms(transform);
  }
  outcome.resultImage = files.plan.writesResult ? std::optional(files.writeResult(transform)) : std::nullopt;
}

}  // namespace

std::vector<std::filesystem::path> RegistrationJob::inputFiles() const {
  std::vector<std::filesystem::path> files;
  for (const SideFiles* side : {&fixed, &moving}) {
    files.insert(files.end(), side->images.begin(), side->images.end());
    files.insert(files.end(), side->masks.begin(), side->masks.end());
    if (side->points) files.push_back(*side->points);
  }
  if (initialTransform) files.push_back(*initialTransform);
  for (const ParameterMap& keys : stages) files.emplace_back(keys.source());
  return files;
}

ImageSource RegistrationJob::sourceOf(const std::filesystem::path& image) const {
  const auto held = imagesInMemory.find(image);
  return held != imagesInMemory.end() ? ImageSource(held->second) : ImageSource(image);
}

std::string RegistrationOutcome::verdict() const {
  if (std::ranges::any_of(verdicts, &StageVerdict::hasDiverged)) return "diverged";
  if (std::ranges::any_of(verdicts, &StageVerdict::isWorse)) return "worse";
  return std::ranges::any_of(verdicts, &StageVerdict::folds) ? "folded" : "ok";
}

RegistrationOutcome runRegistration(const RegistrationJob& job, Log& log) {
  const bool writesFiles = !job.outputFolder.empty();
  RegistrationOutcome outcome;
  withThreadLimit(job.threads, [&] {
    const JobHeaders headers = inPhase(Phase::Reading, [&] { return readJobHeaders(job, log); });
    JobRun run(job, headers, log, [&](StagePlan& plan) {
      writesFiles ? checkWritable(plan, headers.fixed, job.outputFolder) : dropIntermediateFiles(plan);
    });
    StoredTransform initial = inPhase(Phase::Reading, [&] {
      return readInitialTransform(job, headers.fixed.dimension, run.usesDirectionCosines(), log);
    });
    std::ranges::copy(job.inputFiles(), std::back_inserter(initial.files));
    if (writesFiles) run.checkOutputsAgainst(initial.files);
    StageInputs inputs =
        inPhase(Phase::Reading, [&] { return readJobInputs(job, run.usesDirectionCosines(), log); });
    inputs.initial = std::move(initial.chain);
    OutputsOfOneRun outputs;
    outcome.transform = std::make_shared<StoredTransform>(
        run.run(std::move(inputs), [&](const StageFiles& files, const auto& transform) {
          if (writesFiles) return writeStage(files, transform, outcome);
          if (files.number + 1 == std::ssize(job.stages) && files.plan.writesResult)
            outcome.image = files.computeResult(transform);
        }));
    outputs.commit();
    outcome.movingGrid = headers.moving;
    outcome.verdicts = run.verdicts();
    if (!outcome.transformFile.empty()) warnOfLaterStage(job.outputFolder, job.stages.size(), log);
  });
  return outcome;
}

PairOutcome registerPair(const PairJob& pair, Log& log) {
  RegistrationJob job;
  job.fixed.images = {"The fixed image"};
  job.moving.images = {"The moving image"};
  job.imagesInMemory = {{job.fixed.images[0], pair.fixed}, {job.moving.images[0], pair.moving}};
  job.stages = pair.stages;
  job.device = pair.device;
  job.threads = pair.threads;
  const RegistrationOutcome outcome = runRegistration(job, log);
  return {outcome.transform->chain, outcome.image, outcome.verdicts};
}

}  // namespace warpix
