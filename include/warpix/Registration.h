#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <vector>

namespace warpix {

// The arguments of `warpix register`. Give either parameter files or a preset.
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
};

// A file is absent if the last parameter file asks not to write it.
struct RegistrationResult {
  std::optional<std::filesystem::path> transformFile, resultImage;
  std::string verdict;  // "ok", "worse", "folded" or "diverged"
  std::vector<std::string> warnings;
};

// Writes the files and the log of that command. May run on several threads at once.
RegistrationResult registerImages(const Registration& registration);

}  // namespace warpix
