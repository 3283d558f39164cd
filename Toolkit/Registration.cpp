#include "warpix/Registration.h"

#include "Common/Base/Error.h"
#include "Common/Parameters/ParameterFile.h"
#include "Components/Registrations/Presets.h"
#include "Jobs/Common/JobLog.h"
#include "Jobs/Register/RegistrationJob.h"

namespace warpix {
namespace {

SideFiles sideOf(const std::filesystem::path& image, const std::optional<std::filesystem::path>& mask) {
  SideFiles side;
  side.images.push_back(image);
  if (mask) side.masks.push_back(*mask);
  return side;
}

RegistrationJob jobOf(const Registration& registration) {
  if (registration.outputFolder.empty()) throw Error("The registration has no outputFolder. Name one.");
  if (registration.preset.empty() == registration.parameterFiles.empty())
    throw Error("A registration takes either parameterFiles or a preset. Give one of the two.");
  RegistrationJob job;
  job.fixed = sideOf(registration.fixed, registration.fixedMask);
  job.moving = sideOf(registration.moving, registration.movingMask);
  job.outputFolder = registration.outputFolder;
  job.initialTransform = registration.initialTransform;
  job.device = registration.device;
  job.threads = registration.threads;
  job.keepsColour = registration.parameterFiles.empty();
  if (!registration.preset.empty()) job.stages = presetStages(registration.preset, job);
  for (const std::filesystem::path& file : registration.parameterFiles)
    job.stages.push_back(readParameterFile(file));
  return job;
}

}  // namespace

RegistrationResult registerImages(const Registration& registration) {
  RegistrationResult result;
  Log::Listener listener{[&](LogLevel level, std::string_view text) {
    if (level == LogLevel::Warning) result.warnings.emplace_back(text);
  }};
  if (registration.progress)
    listener.progress = [&](std::string_view, double share) { registration.progress(share); };
  Log log(listener);
  const RegistrationOutcome outcome = runLoggedRegistration(jobOf(registration), log);
  if (!outcome.transformFile.empty()) result.transformFile = outcome.transformFile;
  result.resultImage = outcome.resultImage;
  result.verdict = outcome.verdict();
  return result;
}

}  // namespace warpix
