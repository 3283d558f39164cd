#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "Common/Log.h"
#include "Common/ParameterMap.h"

namespace warpix {

struct RegistrationJob {
  std::filesystem::path fixed, moving, outputFolder;
  std::optional<std::filesystem::path> fixedMask, movingMask, initialTransform;
  std::vector<ParameterMap> stages;
  std::optional<std::string> device;
  int threads = 0;  // 0: all
};

// The files of the last stage.
struct RegistrationOutcome {
  std::filesystem::path transformFile;  // empty if it was not asked for
  std::optional<std::filesystem::path> resultImage;
};

// Writes the results into the folder, under elastix's names. Throws Error.
RegistrationOutcome runRegistration(const RegistrationJob& job, Log& log);

}  // namespace warpix
