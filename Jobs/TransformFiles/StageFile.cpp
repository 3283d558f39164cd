#include "Jobs/TransformFiles/StageFile.h"

#include <fmt/core.h>

#include <algorithm>

#include "Common/IO/Files.h"
#include "Common/IO/ImageFile.h"
#include "Jobs/TransformFiles/ChainChecksum.h"

namespace warpix {
namespace {

namespace fs = std::filesystem;

// Empty if the file cannot be read.
std::string textOf(const fs::path& file) try { return InputFile(file).text(); } catch (const Error&) {
  return "";
}

}  // namespace

fs::path stageFileIn(const fs::path& folder, size_t stage, std::string_view tag) {
  return folder / fmt::format("TransformParameters.{}{}.txt", stage, tag);
}

fs::path fieldFileOf(const fs::path& stageFile) {
  const std::string stem = stageFile.stem();
  return stageFile.parent_path() / fmt::format("field.{}.mha", stem.substr(stem.find('.') + 1));
}

bool hasChecksum(const fs::path& stageFile) { return checksumIn(textOf(stageFile)).has_value(); }

bool hasOwnField(const fs::path& stageFile) {
  return textOf(stageFile).find(fieldFileOf(stageFile).filename().string() + "\")") != std::string::npos;
}

const DisplacementGrid* fieldOf(const TransformBase& transform) {
  const DisplacementGrid* grid = transform.grid();
  return grid != nullptr && grid->border == DisplacementGrid::Border::Clamp ? grid : nullptr;
}

Image imageOf(const DisplacementGrid& field) {
  const bool fitsFloat =
      std::ranges::all_of(field.values, [](double value) { return static_cast<float>(value) == value; });
  Image image(
      {field.geometry, fitsFloat ? PixelType::Float32 : PixelType::Float64, field.geometry.dimension});
  if (fitsFloat) {
    std::ranges::copy(field.values, image.values<float>().begin());
  } else {
    std::ranges::copy(field.values, image.values<double>().begin());
  }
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
