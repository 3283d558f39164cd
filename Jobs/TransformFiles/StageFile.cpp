#include "Jobs/TransformFiles/StageFile.h"

#include <fmt/core.h>

#include "Common/IO/ImageFile.h"

namespace warpix {

namespace fs = std::filesystem;

fs::path stageFileIn(const fs::path& folder, size_t stage, std::string_view tag) {
  return folder / fmt::format("TransformParameters.{}{}.txt", stage, tag);
}

fs::path fieldFileOf(const fs::path& stageFile) {
  const std::string stem = stageFile.stem();
  return stageFile.parent_path() / fmt::format("field.{}.mha", stem.substr(stem.find('.') + 1));
}

const DisplacementGrid* fieldOf(const TransformBase& transform) {
  const DisplacementGrid* grid = transform.grid();
  return grid != nullptr && grid->border == DisplacementGrid::Border::Clamp ? grid : nullptr;
}

Image imageOf(const DisplacementGrid& field) {
  Image image({field.geometry, PixelType::Float32, field.geometry.dimension});
  std::ranges::copy(field.values, image.values<float>().begin());
  return image;
}

ParameterMap storeTransform(const TransformBase& transform, const TransformFileHeader& header,
                            const fs::path& stageFile) {
  ParameterMap keys = transformFileKeys(transform, header);
  if (const DisplacementGrid* field = fieldOf(transform)) {
    writeImage(imageOf(*field), fieldFileOf(stageFile));
    keys.set("DeformationFieldFileName", nameWithin(header.folder, fieldFileOf(stageFile)));
  }
  return keys;
}

}  // namespace warpix
