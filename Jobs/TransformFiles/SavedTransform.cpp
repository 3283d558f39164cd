#include "Jobs/TransformFiles/SavedTransform.h"

#include "Common/Base/Error.h"
#include "Common/IO/Drafts.h"
#include "Common/IO/Files.h"
#include "Common/IO/FolderLock.h"
#include "Common/IO/OutputChecks.h"
#include "Common/IO/TextFile.h"
#include "Common/Parameters/ParameterText.h"
#include "Components/Registrations/ApplyTransform.h"
#include "Components/Transforms/FieldInParts.h"
#include "Jobs/Common/FolderRecord.h"
#include "Jobs/Common/OutputPlaces.h"
#include "Jobs/TransformFiles/ChainChecksum.h"
#include "Jobs/TransformFiles/Leftovers.h"
#include "Jobs/TransformFiles/NamedFiles.h"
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
      .folder = folder,
      .coordinates = transform.coordinates,
      .movingGrid = transform.movingGrid};
  ParameterMap keys = storeTransform(*link.transform, header, pathOf(number));
  for (const char* key : {"Size", "Index", "Spacing", "Origin", "Direction"}) {
    if (!grid) keys.erase(key);
  }
  return formatParameters(keys) + ResultImage(transform.keys).transformFileBlocks() +
         checksumLine(transform.chain.first(number));
}

// A field may replace only that of the transform file which is replaced with it.
void checkFields(const FittedTransform& transform, const fs::path& folder) {
  for (size_t number = 0; number < transform.chain.links.size(); ++number) {
    const fs::path file = stageFileIn(folder, number), field = fieldFileOf(file);
    if (!isField(*transform.chain.links[number].transform) || !isThere(field) || hasOwnField(file)) continue;
    throw Error(
        "{} would be replaced, but belongs to no transform in its folder. Move or delete it, or choose "
        "another folder.",
        field.string());
  }
}

// A combination goes on naming the files of its parts.
std::vector<fs::path> filesBehind(const StoredTransform& stored) {
  std::vector<fs::path> files = stored.files;
  for (const TransformChain::Link& link : stored.chain.links) {
    if (const WeightedCombination* combination = asCombination(*link.transform))
      std::ranges::transform(combination->parts(), std::back_inserter(files), &SubTransform::file);
  }
  return files;
}

bool holdsSame(const fs::path& file, const FittedTransform& transform) try {
  WarningList unheard;
  const StoredTransform held = loadTransform(file, unheard);
  const auto checksum = [](const TransformChain::Link& link) { return checksumOf(*link.transform); };
  return held.keys.list<double>("Size") == transform.keys.list<double>("Size") &&
         std::ranges::equal(held.chain.links, transform.chain.links, {}, checksum, checksum);
} catch (const Error&) {
  return false;
}

// Its images, report and log would pass for those of the saved transform.
void removeRegistration(const fs::path& folder, const FittedTransform& saved,
                        const std::vector<fs::path>& inputs, Log& log) {
  const std::vector<fs::path> written = filesOfSaved(saved, "");
  removeLeftovers(folder, {written.begin(), written.end()}, saved.chain.links.size(), inputs, log);
  std::error_code readOnly;
  fs::remove(folder / "elastix.log", readOnly);
  log.warning(
      "{} held a registration with another transform. This one replaces it, with its results and its log.",
      folder.string());
}

}  // namespace

std::vector<fs::path> filesOfSaved(const FittedTransform& forward, const fs::path& folder) {
  const auto& links = forward.chain.links;
  std::vector<fs::path> paths;
  for (size_t number = 0; number < links.size(); ++number) {
    if (isField(*links[number].transform)) paths.push_back(fieldFileOf(stageFileIn(folder, number)));
    paths.push_back(stageFileIn(folder, number));
  }
  return paths;
}

fs::path writeTransformFiles(const FittedTransform& forward, const fs::path& folder) {
  const size_t count = forward.chain.links.size();
  makeFolder(folder);
  for (size_t number = 0; number < count; ++number)
    writeTextFile(stageFileIn(folder, number), fileTextOf(forward, number, folder.empty() ? "." : folder));
  return stageFileIn(folder, count - 1);
}

fs::path saveTransform(const StoredTransform& stored, const fs::path& folder, Log& log,
                       const std::optional<Geometry>& like) {
  const FittedTransform forward = forwardFormOf(stored, log, {.like = like});
  const std::vector<fs::path> inputs = filesBehind(stored);
  checkOutputs(inputs, filesOfSaved(forward, folder));
  checkFields(forward, folder);
  makeFolder(folder);
  const FolderLock lock(folder);
  const FolderRecord record(folder / "elastix.log");
  const bool holdsRun = isFile(folder / "elastix.log") && (!record.leftNothing() || record.earlierLog());
  if (const std::optional<fs::path> held = lastStageFileIn(folder); held && holdsRun) {
    if (holdsSame(*held, forward)) return *held;
    if (!record.isOurs()) {
      throw Error(
          "{} belongs to another program's registration, whose results would not fit this transform. Choose "
          "another folder.",
          held->string());
    }
  }
  OutputsOfOneRun outputs;
  fs::path last = writeTransformFiles(forward, folder);
  outputs.commit();
  if (holdsRun && record.isOurs()) removeRegistration(folder, forward, inputs, log);
  warnOfLaterStage(folder, forward.chain.links.size(), log);
  return last;
}

std::vector<ParameterMap> parameterMapsOf(const FittedTransform& transform, size_t first) {
  std::vector<ParameterMap> maps;
  for (size_t number = first; number < transform.chain.links.size(); ++number) {
    if (isField(*transform.chain.links[number].transform))
      throw Error("A parameter object cannot hold a displacement field. Use warpix.register().");
    maps.push_back(parseParameters(fileTextOf(transform, number, {}), "the transform"));
  }
  return maps;
}

TransformChain initialChainOf(const FittedTransform& transform, int dimension, bool useDirectionCosines) {
  if (transform.dimension != dimension)
    throw Error("The initial transform is {}-D, and the images are {}-D. Give one that fits them.",
                transform.dimension, dimension);
  TransformChain chain = transform.chain;
  for (TransformChain::Link& link : chain.links) {
    if (useDirectionCosines || !isField(*link.transform)) continue;
    const FieldInParts* large = inParts(*link.transform);
    const Source field = displacementsOf(*link.transform);
    link.transform = fieldTransformOf("", field.withGeometry(field.info().geometry.withoutDirection()),
                                      large != nullptr ? large->order() : link.transform->grid()->order);
  }
  return chain;
}

void warnOfLaterStage(const fs::path& folder, size_t stages, Log& log) {
  const fs::path later = heldStageFileIn(folder, stages);
  if (!isThere(later)) return;
  log.warning(
      "{} is from an earlier run with more stages, and does not fit this run's files. Delete it, "
      "with its result image and any later stages.",
      later.string());
}

}  // namespace warpix
