#include "Components/Registrations/RegistrationJob.h"

#include <libdeflate.h>

#include <algorithm>
#include <cmath>

#include "Common/Error.h"
#include "Common/Parallel.h"
#include "Common/Stopwatch.h"
#include "Components/DeviceKeys.h"
#include "Components/Registrations/JobInputs.h"
#include "Components/Registrations/KnownKeys.h"
#include "Components/Registrations/Stage.h"

namespace warpix {
namespace {

// Two cores get through this many samples in less time than a GPU takes to start.
constexpr double smallWorkload = 3e6;

// As in elastix, the images are read once, so the first file decides for all.
bool readDirectionCosines(const std::vector<ParameterMap>& stages, Log& log) {
  const bool uses = stages.front().get("UseDirectionCosines", true);
  for (const ParameterMap& keys : stages) {
    if (keys.get("UseDirectionCosines", uses) == uses) continue;
    log.warning(fmt::format(
        "{}: UseDirectionCosines differs from the first parameter file, whose setting holds for all.",
        keys.source()));
  }
  return uses;
}

std::vector<StagePlan> planStages(const RegistrationJob& job, const JobHeaders& headers, Log& log) {
  std::vector<StagePlan> plans;
  for (const ParameterMap& keys : job.stages) {
    log.detail(
        fmt::format("=============== start of ParameterFile: {0} ===============\n{1}\n"
                    "=============== end of ParameterFile: {0} ===============\n",
                    keys.source(), keys.text()));
    warnOfUnknownKeys(keys, log);
    const StagePlan& plan = plans.emplace_back(keys, headers.fixed, headers.moving, log, headers.more);
    const auto writesImages = [](const LevelPlan& level) {
      return level.writesResult || level.writesResultEachIteration || level.writesPyramids;
    };
    if (plan.writesResult || std::ranges::any_of(plan.levels, writesImages))
      plan.result.checkWritable(headers.fixed, job.outputFolder);
  }
  return plans;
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
  request.logPrefix = "elastix";
  request.logFolder = job.outputFolder;
  return request;
}

uint32_t checksumOf(const Transform& transform) {
  std::vector<double> rounded = transform.parameters();
  for (double& value : rounded) value = std::round(value * 1e6) + 0.0;  // adding zero drops the sign of -0
  return libdeflate_crc32(0, rounded.data(), rounded.size() * sizeof(double));
}

std::shared_ptr<const Transform> optimise(const StageFiles& files, ImageStores& images, bool isLast) {
  std::shared_ptr<const Transform> transform;
  std::string backendName;
  files.devices.run(fmt::format("The registration of stage {}", files.number), [&](Backend& backend) {
    backendName = backend.name();
    try {
      transform = optimiseStage(backend, files, images, isLast);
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
  files.log.detail(fmt::format("Registration result checksum: {}", checksumOf(*transform)));
  for (const std::string& key : files.plan.keys.unreadKeys())
    files.log.detail(fmt::format("Unused parameter: {}", key));
  return transform;
}

RegistrationOutcome runStages(const RegistrationJob& job, Log& log) {
  if (job.stages.empty()) throw Error("A registration needs at least one parameter file.");
  const JobHeaders headers = readJobHeaders(job);
  const bool usesDirectionCosines = readDirectionCosines(job.stages, log);
  const std::vector<StagePlan> plans = planStages(job, headers, log);
  Devices devices(log, deviceRequestOf(job, plans, headers, log));

  const Stopwatch reading;
  StageInputs inputs = readJobInputs(job, headers.fixed.dimension, usesDirectionCosines, log);
  for (const StagePlan& plan : plans) readNamedImages(plan, usesDirectionCosines, inputs);
  log.detail(fmt::format("Reading images took {:.0f} ms.", 1000 * reading.seconds()));
  devices.preferred();
  log.detail(fmt::format("The images and the device were ready after {:.0f} ms.", 1000 * reading.seconds()));

  ImageStores images(devices.native());
  std::string initialFileName = job.initialTransform.value_or("").string();
  RegistrationOutcome outcome;
  for (int number = 0; number < std::ssize(plans); ++number) {
    const StagePlan& plan = plans[number];
    const bool isLast = number + 1 == std::ssize(plans);
    log.info(fmt::format("Running elastix with parameter file {}: \"{}\".", number, plan.keys.source()));
    inputs.combination = plan.combination;
    const StageFiles files{
        plan,    inputs, number, job.outputFolder, initialFileName, headers.fixed, usesDirectionCosines,
        devices, log};
    const std::shared_ptr<const Transform> transform = optimise(files, images, isLast);
    if (isLast) images.clear();

    outcome = {};
    if (plan.writesTransform) {
      files.writeTransform(*transform);
      files.writeItkTransforms(transform);
      outcome.transformFile = files.transformPath();
    }
    if (plan.writesResult) outcome.resultImage = files.writeResult(transform);
    inputs.initial = inputs.initial.then(transform, plan.combination);
    initialFileName = files.transformPath().string();
  }
  return outcome;
}

}  // namespace

RegistrationOutcome runRegistration(const RegistrationJob& job, Log& log) {
  RegistrationOutcome outcome;
  withThreadLimit(job.threads, [&] { outcome = runStages(job, log); });
  return outcome;
}

}  // namespace warpix
