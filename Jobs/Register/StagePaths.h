#pragma once

#include <filesystem>

#include "Components/Registrations/StagePlan.h"

namespace warpix {

// elastix's names for a stage's files. A `tag` such as ".R2" marks an intermediate state.
struct StagePaths {
  const StagePlan& plan;
  int number;
  std::filesystem::path folder;

  std::filesystem::path transform(std::string_view tag = "") const;
  std::filesystem::path itkTransform(std::string_view tag) const;
  std::filesystem::path result(std::string_view tag) const;
  std::filesystem::path pyramid(Side side, int position, int level) const;
  std::filesystem::path mesh(int metric, size_t position, std::string_view tag) const;
  std::filesystem::path surface(int level) const;
  std::filesystem::path iterationInfo(int level) const;

  // Those that the stage will write. Of the files of single iterations, only those that exist already.
  std::vector<std::filesystem::path> planned() const;
  bool writesImages() const;
  // Throws if the stage writes images in a format that cannot hold them. `usual` is the type that the caller
  // expects where the keys name none.
  void checkFormat(const Geometry& fixed, std::optional<PixelType> usual = {}) const;

 private:
  void addTransformPaths(std::string_view tag, std::vector<std::filesystem::path>& paths) const;
  void addPathsOfLevel(int level, std::vector<std::filesystem::path>& paths) const;
};

}  // namespace warpix
