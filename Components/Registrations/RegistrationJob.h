#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "Common/Log.h"
#include "Common/ParameterMap.h"
#include "Components/Registrations/Verdict.h"

namespace warpix {

// The fixed or the moving inputs. Image and mask i serve metric i, and there is at least one image.
struct SideFiles {
  std::vector<std::filesystem::path> images, masks;
  std::optional<std::filesystem::path> points;
};

struct RegistrationJob {
  SideFiles fixed, moving;
  std::filesystem::path outputFolder;
  std::optional<std::filesystem::path> initialTransform;
  std::vector<ParameterMap> stages;
  std::optional<std::string> device;
  int threads = 0;           // 0: all
  bool keepsColour = false;  // in result images, where elastix has the luminance

  // Without those that these name in turn.
  std::vector<std::filesystem::path> inputFiles() const;
};

struct RegistrationOutcome {
  // The files of the last stage.
  std::filesystem::path transformFile;  // empty if it was not asked for
  std::optional<std::filesystem::path> resultImage;
  std::vector<StageVerdict> verdicts;  // of each stage
};

// Writes the results into the folder, under elastix's names. Throws Error.
RegistrationOutcome runRegistration(const RegistrationJob& job, Log& log);

}  // namespace warpix
