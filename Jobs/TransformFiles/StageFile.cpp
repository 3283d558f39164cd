#include "Jobs/TransformFiles/StageFile.h"

#include <fmt/format.h>

#include <algorithm>

#include "Common/Base/Error.h"
#include "Common/IO/Files.h"
#include "Common/IO/ImageStream.h"
#include "Common/Image/Regions.h"
#include "Components/Transforms/FieldInParts.h"
#include "Components/Transforms/GridTransforms.h"
#include "Components/Transforms/SeriesTransforms.h"
#include "Components/Transforms/SlidingTransform.h"
#include "Jobs/TransformFiles/ChainChecksum.h"

namespace warpix {
namespace {

namespace fs = std::filesystem;

// Empty if the file cannot be read.
std::string textOf(const fs::path& file) try { return InputFile(file).text(); } catch (const Error&) {
  return "";
}

void writeField(const Source& field, const fs::path& path) {
  constexpr int64_t nodesAtOnce = 1 << 20;
  ImageStream stream(field.info(), path);
  forEachBlock(field.info().geometry.whole(), nodesAtOnce,
               [&](const Region& block) { stream.write(field.read(block), block.start); });
  stream.commit();
}

}  // namespace

fs::path stageFileIn(const fs::path& folder, size_t stage, std::string_view tag) {
  return folder / fmt::format("TransformParameters.{}{}.txt", stage, tag);
}

fs::path heldStageFileIn(const fs::path& folder, size_t stage) {
  const fs::path text = stageFileIn(folder, stage), toml = fs::path(text).replace_extension(".toml");
  std::error_code absent;  // the time is then the earliest
  return fs::last_write_time(toml, absent) > fs::last_write_time(text, absent) ? toml : text;
}

fs::path fieldFileOf(const fs::path& stageFile) {
  const std::string stem = stageFile.stem();
  return stageFile.parent_path() / fmt::format("field.{}.mha", stem.substr(stem.find('.') + 1));
}

bool hasChecksum(const fs::path& stageFile) { return checksumIn(textOf(stageFile)).has_value(); }

bool hasOwnField(const fs::path& stageFile) {
  return textOf(stageFile).find(fieldFileOf(stageFile).filename().string() + "\")") != std::string::npos;
}

bool isField(const TransformBase& transform) {
  const DisplacementGrid* grid = transform.grid();
  return grid != nullptr ? grid->border == DisplacementGrid::Border::Clamp : inParts(transform) != nullptr;
}

Source displacementsOf(const TransformBase& field) {
  const FieldInParts* large = inParts(field);
  return large != nullptr ? large->source() : Source(imageOf(*field.grid()));
}

ParameterMap storeTransform(const TransformBase& transform, const TransformFileHeader& header,
                            const fs::path& stageFile) {
  if (asEveryFrame(transform) != nullptr) {
    throw Error(
        "No transform file can hold a series' transform together with a deformation of all its frames. Save "
        "each, "
        "and list them when you apply them.");
  }
  ParameterMap keys = transformFileKeys(transform, header);
  if (const SlidingTransform* sliding = asSliding(transform))
    keys.set(SlidingTransform::labelsKey, nameWithin(header.folder, sliding->labels().name));
  if (isField(transform)) {
    writeField(displacementsOf(transform), fieldFileOf(stageFile));
    keys.set("DeformationFieldFileName", nameWithin(header.folder, fieldFileOf(stageFile)));
  }
  return keys;
}

}  // namespace warpix
