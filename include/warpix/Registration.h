#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "warpix/ReadOptions.h"
#include "warpix/RunRecord.h"
#include "warpix/Stage.h"
#include "warpix/Transform.h"

namespace warpix {

// The arguments of `warpix register`. Give parameter files or a preset; with neither it is "accurate".
struct Registration {
  std::filesystem::path fixed{}, moving{};
  std::filesystem::path outputFolder{};
  std::vector<std::filesystem::path> parameterFiles{};
  std::string preset{};
  std::optional<std::filesystem::path> fixedMask{}, movingMask{};
  std::optional<std::filesystem::path> initialTransform{};
  std::optional<std::string> device{};
  int threads = 0;  // 0: all
  // Called with the share of the iterations that is done. An exception from it ends the registration.
  std::function<void(double)> progress{};
  std::vector<Override> overrides{};
  ReadOptions fixedReading{}, movingReading{};
};

// The further inputs of a registration in memory.
struct RegistrationOptions {
  std::optional<Image> fixedMask{}, movingMask{};
  std::vector<Point> fixedPoints{}, movingPoints{};  // place and guide a preset, or serve a metric of points
  std::optional<Transform> initial{};
  std::filesystem::path outputFolder{};  // empty: nothing is written
  std::optional<std::string> device{};
  int threads = 0;
  std::function<void(double)> progress{};
  std::vector<Override> overrides{};
};

// The image and the files are absent if the last stage asks not to write them.
struct RegistrationResult : RunRecord {
  Transform transform;
  std::optional<Image> image;  // of a registration in memory
  std::optional<std::filesystem::path> transformFile, resultImage;
};

// Both may run on several threads at once. The first writes the files and the log of that command.
RegistrationResult registerImages(const Registration& registration);
RegistrationResult registerImages(const Image& fixed, const Image& moving,
                                  const std::vector<Stage>& stages = {Preset{}},
                                  const RegistrationOptions& options = {});

}  // namespace warpix
