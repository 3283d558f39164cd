#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "Common/Base/Log.h"
#include "Common/IO/ImageSource.h"
#include "Common/Parameters/ParameterMap.h"
#include "Components/Quality/Verdict.h"

namespace warpix {

struct StoredTransform;

// The fixed or the moving inputs. Image and mask i serve metric i, and there is at least one image.
struct SideFiles {
  std::vector<std::filesystem::path> images, masks;
  std::optional<std::filesystem::path> points;
};

struct RegistrationJob {
  SideFiles fixed, moving;
  std::filesystem::path outputFolder;  // empty: nothing is written
  std::optional<std::filesystem::path> initialTransform;
  std::vector<ParameterMap> stages;
  std::optional<std::string> device;
  int threads = 0;           // 0: all
  bool keepsColour = false;  // in result images, where elastix has the luminance

  // Images and masks that are no files, by the names that stand for them above and in messages.
  std::map<std::filesystem::path, Image> imagesInMemory;

  ImageSource sourceOf(const std::filesystem::path& image) const;
  // Without those that these name in turn.
  std::vector<std::filesystem::path> inputFiles() const;
};

struct RegistrationOutcome {
  std::shared_ptr<const StoredTransform> transform;
  Geometry movingGrid;
  std::optional<Image> image;  // the last stage's, for a job without a folder
  // The files of the last stage.
  std::filesystem::path transformFile;  // empty if it was not asked for
  std::optional<std::filesystem::path> resultImage;
  std::vector<StageVerdict> verdicts;  // of each stage

  // "ok", or the gravest of "folded", "worse" and "diverged".
  std::string verdict() const;
};

// Writes the results into the folder, under elastix's names. May run on several threads at once. Throws
// Error.
RegistrationOutcome runRegistration(const RegistrationJob& job, Log& log);

}  // namespace warpix
