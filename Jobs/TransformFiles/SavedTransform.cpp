#include "Jobs/TransformFiles/SavedTransform.h"

#include "Common/IO/Drafts.h"
#include "Common/IO/OutputChecks.h"
#include "Common/IO/OutputFile.h"
#include "Common/Parameters/ParameterFile.h"
#include "Components/Transforms/GridKeys.h"
#include "Jobs/Common/OutputPlaces.h"
#include "Jobs/TransformFiles/ChainChecksum.h"
#include "Jobs/TransformFiles/StageFile.h"

namespace warpix {
namespace fs = std::filesystem;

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
    if (fieldOf(*links[number].transform) != nullptr)
      paths.push_back(fieldFileOf(stageFileIn(folder, number)));
    paths.push_back(stageFileIn(folder, number));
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
    ParameterMap keys =
        storeTransform(*links[number].transform, header, fs::absolute(stageFileIn(folder, number)));
    for (const char* key : {"Size", "Index", "Spacing", "Origin", "Direction"}) {
      if (!grid) keys.erase(key);
    }
    writeTextFile(stageFileIn(folder, number), formatParameters(keys) +
                                                   ResultImage(stored.keys).transformFileBlocks() +
                                                   checksumLine(stored.chain.first(number)));
    header.initialFileName = fs::absolute(stageFileIn(folder, number)).string();
  }
  outputs.commit();
  warnOfLaterStage(folder, links.size(), log);
  return paths.back();
}

void warnOfLaterStage(const fs::path& folder, size_t stages, Log& log) {
  const fs::path later = stageFileIn(folder, stages);
  if (std::error_code absent; !fs::exists(later, absent)) return;
  log.warning(
      fmt::format("{} is from an earlier run with more stages, and does not fit this run's files. Delete it, "
                  "with its result image and any later stages.",
                  later.string()));
}

}  // namespace warpix
