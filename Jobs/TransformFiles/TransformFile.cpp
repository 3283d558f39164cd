#include "Jobs/TransformFiles/TransformFile.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <utility>

#include "Common/Base/Error.h"
#include "Common/IO/ParameterFile.h"
#include "Components/Factory/RetiredNames.h"
#include "Components/Transforms/CoordinateKeys.h"
#include "Components/Transforms/GridKeys.h"
#include "Components/Transforms/LinearTransforms.h"
#include "Jobs/TransformFiles/ChainChecksum.h"
#include "Jobs/TransformFiles/NamedFiles.h"
#include "Jobs/TransformFiles/StageFile.h"
#include "Jobs/TransformFiles/StoredLinks.h"

namespace warpix {
namespace {

namespace fs = std::filesystem;

constexpr size_t longestChain = 10000;
const std::string noPredecessor = "NoInitialTransform";
constexpr auto oldPredecessorKey = "InitialTransformParametersFileName";  // every elastix reads this one
constexpr auto newPredecessorKey = "InitialTransformParameterFileName";

std::optional<std::string> predecessorKey(const ParameterMap& keys) {
  std::string key = keys.has(newPredecessorKey) ? newPredecessorKey : oldPredecessorKey;
  if (keys.get<std::string>(key, noPredecessor) == noPredecessor) return std::nullopt;
  return key;
}

// That key came with an elastix whose ITK has the true axes.
Coordinates unrecordedCoordinatesOf(const ParameterMap& keys) {
  return keys.has(newPredecessorKey) ? Coordinates::Itk : Coordinates::Itk52;
}

int dimensionOf(const ParameterMap& keys) {
  const std::string key = keys.has("FixedImageDimension") ? "FixedImageDimension" : "MovingImageDimension";
  if (!keys.has(key) && !keys.has("Size"))
    keys.reject("FixedImageDimension", "is missing; set it to 2, 3 or 4.");
  const int dimension = keys.get<int>(key, static_cast<int>(keys.count("Size")));
  if (dimension < 2 || dimension > spaceAxes) {
    keys.reject(keys.has(key) ? key : "Size", "must describe 2, 3 or 4 dimensions.");
  }
  return dimension;
}

void checkDimension(const ParameterMap& keys, int dimension) {
  for (const char* key : {"FixedImageDimension", "MovingImageDimension"}) {
    if (keys.get<int>(key, dimension) != dimension) {
      keys.reject(key, "does not fit here: the images and every transform of the chain must be {}-D.",
                  dimension);
    }
  }
}

bool isWritable(const std::string& name) { return name.find_first_of("\"\n\r") == std::string::npos; }

StoredTransform storedForeignFile(const fs::path& path, const TransformUse& use) {
  return {transformOf(
              readForeignFile(path, use.dimension, use.useDirectionCosines.value_or(true), use.coordinates),
              path.string()),
          {path}};
}

// A file's own links, with the way that they join its predecessor.
TransformChain joined(TransformChain own, const ParameterMap& keys, int dimension, bool hasPredecessor) {
  const Combination combination = combinationOf(keys);
  if (const auto single = singleTransformOf(own, dimension)) return {{{single, combination}}};
  if (combination == Combination::Add && hasPredecessor) {
    keys.reject("HowToCombineTransforms",
                "cannot add a composite transform that is not linear. Convert that to a displacement field.");
  }
  return own;
}

// What one file adds to a chain.
struct ChainPart {
  NamedFile file;
  std::optional<ParameterMap> keys{};  // absent if the file is not elastix's
  TransformChain own{};
  std::vector<fs::path> namedFiles{};
  std::vector<std::string> warnings{};
};

// How far combinations of combinations have led.
struct Nesting {
  int depth = 0;
  std::shared_ptr<size_t> subTransforms = std::make_shared<size_t>();  // in all
};

StoredTransform readFile(const fs::path& path, const TransformUse& use, const Nesting& nesting);

StoredSubTransforms readListed(const NamedFile& naming, const ParameterMap& keys, const TransformUse& use,
                               Nesting nesting) {
  constexpr auto key = "SubTransforms";
  constexpr int deepest = 16;
  if (++nesting.depth > deepest)
    keys.reject(key, "nests combinations more than {} deep. Check that none of them names itself.", deepest);
  *nesting.subTransforms += keys.count(key);
  if (*nesting.subTransforms > longestChain)
    keys.reject(key, "makes a combination of more than {} files. Combine fewer.", longestChain);
  StoredSubTransforms all;
  for (const fs::path& path : findListedFiles(naming, keys, key, all.warnings)) {
    StoredTransform own = readFile(path, use, nesting);
    all.parts.push_back({nameWithin({}, fs::absolute(path).string()), std::move(own.chain)});
    std::ranges::move(own.files, std::back_inserter(all.files));
    std::ranges::move(own.warnings, std::back_inserter(all.warnings));
  }
  return all;
}

struct PartReader {
  int dimension;
  bool useDirectionCosines, actsAsElastix;
  Coordinates coordinates;  // of the files that do not say
  Nesting nesting;

  ChainPart read(const NamedFile& file, ParameterMap keys, bool followsMap = false) const {
    ChainPart part{file};
    checkDimension(keys, dimension);
    const auto fileNamedBy = [&](const std::string& key) {
      return part.namedFiles.emplace_back(findNamedFile(file, keys, key, part.warnings).path);
    };
    const Coordinates own = coordinatesIn(keys).value_or(coordinates);
    const auto subTransforms = [&] {
      StoredSubTransforms listed =
          readListed(file, keys, {dimension, useDirectionCosines, actsAsElastix, own}, nesting);
      std::ranges::move(listed.files, std::back_inserter(part.namedFiles));
      std::ranges::move(listed.warnings, std::back_inserter(part.warnings));
      return listed.parts;
    };
    part.own = joined(readLinks(keys, dimension, useDirectionCosines, fileNamedBy, own, subTransforms), keys,
                      dimension, predecessorKey(keys) || followsMap);
    part.keys = std::move(keys);
    return part;
  }

  ChainPart read(const NamedFile& file) const {
    if (!isForeignFile(file.path)) return read(file, readParameterFile(file.path));
    return {file, std::nullopt,
            readForeignFile(file.path, dimension, useDirectionCosines, coordinates).chain};
  }

  std::optional<ChainPart> readIfItFits(const NamedFile& file, uint32_t checksum) const try {
    ChainPart part = read(file);
    return endsWithChecksum(part.own, checksum) ? std::optional(std::move(part)) : std::nullopt;
  } catch (const Error&) {
    return std::nullopt;  // another candidate may be sound
  }

  ChainPart predecessorOf(const NamedFile& naming, const ParameterMap& keys, const std::string& key,
                          std::vector<std::string>& warnings) const {
    const std::optional<uint32_t> checksum = checksumIn(keys.text());
    if (!checksum) return read(findNamedFile(naming, keys, key, warnings));
    std::optional<ChainPart> part;
    const auto fits = [&](const NamedFile& file) {
      return (part = readIfItFits(file, *checksum)).has_value();
    };
    if (findFittingFile(naming, keys.require<std::string>(key), fits, warnings)) return std::move(*part);
    ChainPart named = read(findNamedFile(naming, keys, key, warnings));
    const std::string mismatch = mismatchText(keys.source(), named.file.path.string());
    if (!actsAsElastix) throw Error("{}", mismatch);
    warnings.push_back(mismatch);
    return named;
  }
};

// The last map is the outermost. The others precede it, whichever files they name.
StoredTransform readChain(std::vector<ParameterMap> maps, const TransformUse& use,
                          const Nesting& nesting = {}) {
  const fs::path path = maps.back().source();
  StoredTransform stored{{.keys = std::move(maps.back())}, {path}};
  maps.pop_back();
  stored.dimension = use.dimension ? *use.dimension : dimensionOf(stored.keys);
  PartReader reader{stored.dimension, use.useDirectionCosines.value_or(stored.usesDirections()),
                    use.actsAsElastix,
                    coordinatesIn(stored.keys).value_or(unrecordedCoordinatesOf(stored.keys)), nesting};

  std::set<fs::path> visited{fs::weakly_canonical(path)};
  ChainPart part = reader.read({path, path.parent_path()}, std::move(stored.keys), !maps.empty());
  stored.keys = *std::exchange(part.keys, std::nullopt);
  std::optional<Coordinates> coordinates;  // a file that was written by hand continues its predecessor's
  for (const ParameterMap* keys = &stored.keys;; keys = part.keys ? &*part.keys : nullptr) {
    if (!coordinates && keys != nullptr) {
      coordinates = coordinatesIn(*keys);
      if (coordinates) stored.movingGrid = movingGridIn(*keys, stored.dimension, *coordinates);
    }
    stored.coordinates = reader.coordinates = coordinates.value_or(reader.coordinates);
    stored.chain.links.insert(stored.chain.links.begin(), part.own.links.begin(), part.own.links.end());
    std::ranges::copy(part.namedFiles, std::back_inserter(stored.files));
    std::ranges::copy(part.warnings, std::back_inserter(stored.warnings));
    if (!maps.empty()) {
      part = reader.read(part.file, std::move(maps.back()), maps.size() > 1);
      maps.pop_back();
      continue;
    }
    const std::optional<std::string> key = keys != nullptr ? predecessorKey(*keys) : std::nullopt;
    if (!key) return stored;
    ChainPart earlier = reader.predecessorOf(part.file, *keys, *key, stored.warnings);
    if (!visited.insert(fs::weakly_canonical(earlier.file.path)).second) {
      keys->reject(*key, "leads back to {}, so the chain never ends. Its first file must have \"{}\" here.",
                   earlier.file.path.string(), noPredecessor);
    }
    if (visited.size() > longestChain) {
      keys->reject(*key, R"(makes a chain of more than {} files. Shorten it with "warpix export".)",
                   longestChain);
    }
    stored.files.push_back(earlier.file.path);
    part = std::move(earlier);
  }
}

StoredTransform readFile(const fs::path& path, const TransformUse& use, const Nesting& nesting) {
  if (isForeignFile(path)) return storedForeignFile(path, use);
  std::vector<ParameterMap> maps;
  maps.push_back(readParameterFile(path));
  return readChain(std::move(maps), use, nesting);
}

StoredTransform reported(StoredTransform stored, Log& log) {
  log.warnings(stored.warnings);
  replaceRetiredNames(stored.keys, log);
  return stored;
}

}  // namespace

FittedTransform transformOf(const ImportedChain& imported, const std::string& name) {
  FittedTransform transform{imported.chain, imported.dimension, ParameterMap(name), imported.movingGrid};
  transform.keys.set("ResultImagePixelType", "float");
  if (imported.fixedGrid) writeGridKeys(transform.keys, "", *imported.fixedGrid);
  writeCoordinateKeys(transform.keys, Coordinates::Stated, imported.fixedGrid.value_or(Geometry{}), {});
  return transform;
}

StoredTransform readTransformFile(const fs::path& path, const TransformUse& use) {
  return readFile(path, use, {});
}

StoredSubTransforms readSubTransforms(const ParameterMap& keys, const TransformUse& use) {
  const fs::path path = keys.source();
  StoredSubTransforms listed = readListed({path, path.parent_path()}, keys, use, {});
  for (const SubTransform& part : listed.parts) checkPredecessorName(part.file, {});
  return listed;
}

std::optional<FittedTransform> readPlacing(const fs::path& path) try {
  if (isForeignFile(path)) return std::nullopt;
  FittedTransform own{.keys = readParameterFile(path)};
  if (!coordinatesIn(own.keys) && predecessorKey(own.keys)) return readTransformFile(path);
  own.dimension = dimensionOf(own.keys);
  own.coordinates = coordinatesIn(own.keys).value_or(unrecordedCoordinatesOf(own.keys));
  own.movingGrid = movingGridIn(own.keys, own.dimension, own.coordinates);
  return own;
} catch (const Error&) {
  return std::nullopt;
}

StoredTransform loadTransform(const fs::path& path, Log& log, const TransformUse& use) {
  return reported(readTransformFile(lastStageFileIn(path).value_or(path), use), log);
}

StoredTransform loadTransform(std::vector<ParameterMap> maps, Log& log) {
  if (maps.empty())
    throw Error("The parameter object holds no transform. Pass the one that the registration returned.");
  return reported(readChain(std::move(maps), {.actsAsElastix = true}), log);
}

// elastix takes "//" for a comment even inside quotes, and 5.0 refuses some characters in values.
std::string nameWithin(const fs::path& folder, std::string name) {
  const auto isPlain = [](const std::string& text) {
    return text.find_first_of(",;!@#$%&|<>?\"\n\r") == std::string::npos;
  };
  name.erase(std::unique(name.begin(), name.end(), [](char a, char b) { return a == '/' && b == '/'; }),
             name.end());
  if (isPlain(name) || folder.empty()) return name;
  std::error_code unknown;
  const std::string relative = fs::relative(fs::absolute(name), fs::absolute(folder), unknown).string();
  return !relative.empty() && (isPlain(relative) || !isWritable(name)) ? relative : name;
}

void checkPredecessorName(const std::string& initialFileName, const fs::path& folder) {
  if (isWritable(nameWithin(folder, initialFileName))) return;
  throw Error(
      "{} cannot be named in a transform file, as its path holds a quotation mark or a line break. Rename "
      "it.",
      initialFileName);
}

ParameterMap transformFileKeys(const TransformBase& transform, const TransformFileHeader& header) {
  ParameterMap keys;
  transform.writeKeys(keys);
  const std::string& initial = header.initialFileName;
  keys.set(oldPredecessorKey, initial.empty() ? noPredecessor : nameWithin(header.folder, initial));
  keys.set("HowToCombineTransforms", header.combination == Combination::Compose ? "Compose" : "Add");
  keys.set("FixedImageDimension", header.fixedGrid.dimension);
  keys.set("MovingImageDimension", header.fixedGrid.dimension);
  keys.set("FixedInternalImagePixelType", header.fixedInternalType);
  keys.set("MovingInternalImagePixelType", header.movingInternalType);
  writeGridKeys(keys, "", header.fixedGrid);
  keys.set("UseDirectionCosines", header.useDirectionCosines);
  writeCoordinateKeys(keys, header.coordinates, header.fixedGrid, header.movingGrid);
  return keys;
}

}  // namespace warpix
