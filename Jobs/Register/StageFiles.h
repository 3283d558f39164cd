#pragma once

#include <filesystem>
#include <string>

#include "Components/Registrations/StagePlan.h"

namespace warpix {

// Writes a stage's files under elastix's names. A `tag` such as ".R2" marks an intermediate state.
struct StageFiles {
  const StagePlan& plan;
  const StageInputs& inputs;
  int number;
  std::filesystem::path folder;
  std::string initialFileName;  // empty: none
  Geometry headerGrid;          // the fixed image with its true direction
  bool usesDirectionCosines;
  Devices& devices;
  Log& log;
  const ImageSource* moving = nullptr;  // for result images: as it was given, with its gaps
  int stageCount = 1;

  std::filesystem::path transformPath(std::string_view tag = "") const;
  // Those that the stage will write. Of the files of single iterations, only those that exist already.
  std::vector<std::filesystem::path> plannedPaths() const;
  void writeTransform(const TransformBase& transform, std::string_view tag = "") const;
  void writeItkTransforms(const std::shared_ptr<const TransformBase>& transform) const;  // if the plan asks
  std::filesystem::path writeResult(std::shared_ptr<const TransformBase> transform,
                                    std::string_view tag = "") const;
  void writePyramidImage(const Image& image, Side side, int position, int level) const;
  void writeIterationInfo(std::string_view table, int level) const;
  // The image that writeResult() would write.
  Image computeResult(std::shared_ptr<const TransformBase> transform) const;

 private:
  std::filesystem::path resultPath(std::string_view tag) const;
  std::filesystem::path itkTransformPath(std::string_view tag) const;
  std::filesystem::path pyramidPath(Side side, int position, int level) const;
  std::filesystem::path iterationInfoPath(int level) const;
  void addTransformPaths(std::string_view tag, std::vector<std::filesystem::path>& paths) const;
  void addPathsOfLevel(int level, std::vector<std::filesystem::path>& paths) const;
  template <class Make>
  auto makeResult(std::shared_ptr<const TransformBase> transform, std::string_view tag, Make make) const;
};

}  // namespace warpix
