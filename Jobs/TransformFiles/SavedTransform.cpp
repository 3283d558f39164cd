#include "Jobs/TransformFiles/SavedTransform.h"

#include "Common/Base/Error.h"
#include "Common/IO/Drafts.h"
#include "Common/IO/Files.h"
#include "Common/IO/OutputChecks.h"
#include "Common/IO/TextFile.h"
#include "Common/Parameters/ParameterText.h"
#include "Components/Registrations/ApplyTransform.h"
#include "Components/Transforms/GridTransforms.h"
#include "Jobs/Common/OutputPlaces.h"
#include "Jobs/TransformFiles/ChainChecksum.h"
#include "Jobs/TransformFiles/StageFile.h"

namespace warpix {
namespace {

namespace fs = std::filesystem;

// Writes any field too. Without a folder, the text names no other file.
std::string fileTextOf(const FittedTransform& transform, size_t number, const fs::path& folder) {
  const std::optional<ResultGrid> grid = transform.grid();
  const auto pathOf = [&](size_t stage) { return fs::absolute(stageFileIn(folder, stage)); };
  const TransformChain::Link& link = transform.chain.links[number];
  const TransformFileHeader header{
      .fixedGrid = grid ? grid->header : Geometry{.dimension = transform.dimension},
      .initialFileName = number == 0 || folder.empty() ? "" : pathOf(number - 1).string(),
      .combination = link.combination,
      .useDirectionCosines = transform.usesDirections(),
      .folder = folder};
  ParameterMap keys = storeTransform(*link.transform, header, pathOf(number));
  for (const char* key : {"Size", "Index", "Spacing", "Origin", "Direction"}) {
    if (!grid) keys.erase(key);
  }
  return formatParameters(keys) + ResultImage(transform.keys).transformFileBlocks() +
         checksumLine(transform.chain.first(number));
}

}  // namespace

fs::path saveTransform(const StoredTransform& stored, const fs::path& folder, Log& log) {
  const FittedTransform forward = forwardFormOf(stored, log);
  const auto& links = forward.chain.links;
  std::vector<fs::path> paths;
  for (size_t number = 0; number < links.size(); ++number) {
    if (fieldOf(*links[number].transform) != nullptr)
      paths.push_back(fieldFileOf(stageFileIn(folder, number)));
    paths.push_back(stageFileIn(folder, number));
  }
  checkOutputs(stored.files, paths);
  makeFolder(folder);
  OutputsOfOneRun outputs;
  for (size_t number = 0; number < links.size(); ++number)
    writeTextFile(stageFileIn(folder, number), fileTextOf(forward, number, folder.empty() ? "." : folder));
  outputs.commit();
  warnOfLaterStage(folder, links.size(), log);
  return paths.back();
}

std::vector<ParameterMap> parameterMapsOf(const FittedTransform& transform) {
  std::vector<ParameterMap> maps;
  for (const TransformChain::Link& link : transform.chain.links) {
    if (fieldOf(*link.transform) != nullptr)
      throw Error("A parameter object cannot hold a displacement field. Use warpix.register().");
    maps.push_back(parseParameters(fileTextOf(transform, maps.size(), {}), "the transform"));
  }
  return maps;
}

TransformChain initialChainOf(const FittedTransform& transform, int dimension, bool useDirectionCosines) {
  if (transform.dimension != dimension)
    throw Error("The initial transform is {}-D, and the images are {}-D. Give one that fits them.",
                transform.dimension, dimension);
  TransformChain chain = transform.chain;
  for (TransformChain::Link& link : chain.links) {
    const DisplacementGrid* field = fieldOf(*link.transform);
    if (field == nullptr || useDirectionCosines) continue;
    link.transform = std::make_shared<DeformationFieldTransform>(
        "", imageOf(*field).withGeometry(field->geometry.withoutDirection()), field->order);
  }
  return chain;
}

void warnOfLaterStage(const fs::path& folder, size_t stages, Log& log) {
  const fs::path later = stageFileIn(folder, stages);
  if (!isThere(later)) return;
  log.warning(
      "{} is from an earlier run with more stages, and does not fit this run's files. Delete it, "
      "with its result image and any later stages.",
      later.string());
}

}  // namespace warpix
