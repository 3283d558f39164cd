#include "Components/Registrations/SavedTransform.h"

#include "Common/IO/Drafts.h"
#include "Common/IO/ImageFile.h"
#include "Common/IO/OutputChecks.h"
#include "Common/OutputFile.h"
#include "Common/ParameterFile.h"
#include "Components/Resamplers/OutputPlaces.h"
#include "Components/Transforms/ChainSeal.h"
#include "Components/Transforms/GridKeys.h"

namespace warpix {
namespace {

namespace fs = std::filesystem;

fs::path stagePath(const fs::path& folder, size_t number) {
  return folder / fmt::format("TransformParameters.{}.txt", number);
}

fs::path fieldPath(const fs::path& folder, size_t number) {
  return folder / fmt::format("field.{}.mha", number);
}

const DisplacementGrid* fieldOf(const Transform& transform) {
  const DisplacementGrid* grid = transform.grid();
  return grid != nullptr && grid->border == DisplacementGrid::Border::Clamp ? grid : nullptr;
}

void writeField(const DisplacementGrid& field, const fs::path& path) {
  const Image image({field.geometry, PixelType::Float32, field.geometry.dimension});
  std::ranges::copy(field.values, image.values<float>().begin());
  writeImage(image, path);
}

}  // namespace

StoredTransform storedTransformOf(TransformChain chain, const Geometry& grid, bool usesDirectionCosines,
                                  const ResultImage& settings) {
  StoredTransform stored{std::move(chain), grid.dimension,
                         parseParameters(settings.transformFileBlocks(), "the transform")};
  writeGridKeys(stored.keys, "", grid);
  stored.keys.set("UseDirectionCosines", usesDirectionCosines);
  return stored;
}

fs::path saveTransform(const StoredTransform& stored, const fs::path& folder, Log& log) {
  const auto& links = stored.chain.links;
  std::vector<fs::path> paths;
  for (size_t number = 0; number < links.size(); ++number) {
    if (fieldOf(*links[number].transform) != nullptr) paths.push_back(fieldPath(folder, number));
    paths.push_back(stagePath(folder, number));
  }
  checkOutputs(stored.files, paths);
  makeFolder(folder);

  const std::optional<ResultGrid> grid = stored.grid();
  TransformFileHeader header{.fixedGrid = grid ? grid->header : Geometry{.dimension = stored.dimension},
                             .useDirectionCosines = stored.usesDirections(),
                             .folder = folder};
  OutputsOfOneRun outputs;
  for (size_t number = 0; number < links.size(); ++number) {
    header.combination = links[number].combination;
    ParameterMap keys = transformFileKeys(*links[number].transform, header);
    if (const DisplacementGrid* field = fieldOf(*links[number].transform)) {
      writeField(*field, fieldPath(folder, number));
      keys.set("DeformationFieldFileName", fs::absolute(fieldPath(folder, number)).string());
    }
    for (const char* key : {"Size", "Index", "Spacing", "Origin", "Direction"}) {
      if (!grid) keys.erase(key);
    }
    writeTextFile(stagePath(folder, number), formatParameters(keys) +
                                                 ResultImage(stored.keys).transformFileBlocks() +
                                                 sealOf(stored.chain.first(number)));
    header.initialFileName = fs::absolute(stagePath(folder, number)).string();
  }
  outputs.commit();
  warnOfLaterStage(folder, links.size(), log);
  return paths.back();
}

void warnOfLaterStage(const fs::path& folder, size_t stages, Log& log) {
  const fs::path later = stagePath(folder, stages);
  if (std::error_code absent; !fs::exists(later, absent)) return;
  log.warning(
      fmt::format("{} is from an earlier run with more stages, and does not fit this run's files. Delete it, "
                  "with its result image and any later stages.",
                  later.string()));
}

}  // namespace warpix
