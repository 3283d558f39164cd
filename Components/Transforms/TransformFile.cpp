#include "Components/Transforms/TransformFile.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "Common/ParameterFile.h"
#include "Components/Transforms/GridKeys.h"
#include "Components/Transforms/NamedFiles.h"
#include "Components/Transforms/TransformReaders.h"

namespace warpix {
namespace {

namespace fs = std::filesystem;

constexpr auto noPredecessor = "NoInitialTransform";
constexpr auto oldPredecessorKey = "InitialTransformParametersFileName";  // every elastix reads this one
constexpr auto newPredecessorKey = "InitialTransformParameterFileName";

std::optional<std::string> predecessorKey(const ParameterMap& keys) {
  const std::string key = keys.has(newPredecessorKey) ? newPredecessorKey : oldPredecessorKey;
  if (keys.get<std::string>(key, noPredecessor) == noPredecessor) return std::nullopt;
  return key;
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
      keys.reject(key,
                  fmt::format("does not fit here: the images and every transform of the chain must be {}-D.",
                              dimension));
    }
  }
}

// elastix takes "//" for a comment even inside quotes, and 5.0 refuses some characters in values.
std::string predecessorName(const TransformFileHeader& header) {
  if (header.initialFileName.empty()) return noPredecessor;
  const auto isPlain = [](const std::string& name) {
    return name.find_first_of(",;!@#$%&|<>?\"") == std::string::npos;
  };
  std::string name = header.initialFileName;
  name.erase(std::unique(name.begin(), name.end(), [](char a, char b) { return a == '/' && b == '/'; }),
             name.end());
  if (isPlain(name) || header.folder.empty()) return name;
  std::error_code unknown;
  const std::string relative =
      fs::relative(fs::absolute(name), fs::absolute(header.folder), unknown).string();
  return !relative.empty() && isPlain(relative) ? relative : name;
}

}  // namespace

StoredTransform readTransformFile(const fs::path& path, const TransformUse& use) {
  StoredTransform stored{{}, 0, readParameterFile(path), {}};
  stored.dimension = use.dimension ? *use.dimension : dimensionOf(stored.keys);
  const bool useDirectionCosines =
      use.useDirectionCosines.value_or(stored.keys.get<bool>("UseDirectionCosines", true));

  NamedFile file{path, path.parent_path()};
  std::set<fs::path> visited{fs::weakly_canonical(path)};
  std::optional<ParameterMap> inner;
  while (true) {
    const ParameterMap& keys = inner ? *inner : stored.keys;
    checkDimension(keys, stored.dimension);
    const auto fileNamedBy = [&](const std::string& key) {
      return findNamedFile(file, keys, key, stored.warnings).path;
    };
    stored.chain.links.push_back(
        {readTransform({keys, stored.dimension, useDirectionCosines, fileNamedBy}), combinationOf(keys)});

    const std::optional<std::string> key = predecessorKey(keys);
    if (!key) break;
    file = findNamedFile(file, keys, *key, stored.warnings);
    if (!visited.insert(fs::weakly_canonical(file.path)).second) {
      keys.reject(
          *key,
          fmt::format("leads back to {}, so the chain never ends. Its first file must have \"{}\" here.",
                      file.path.string(), noPredecessor));
    }
    inner = readParameterFile(file.path);
  }
  std::ranges::reverse(stored.chain.links);
  return stored;
}

Geometry outputGridOf(const ParameterMap& keys, int dimension) { return readGridKeys(keys, "", dimension); }

ParameterMap transformFileKeys(const Transform& transform, const TransformFileHeader& header) {
  ParameterMap keys;
  transform.writeKeys(keys);
  keys.set(oldPredecessorKey, predecessorName(header));
  keys.set("HowToCombineTransforms", header.combination == Combination::Compose ? "Compose" : "Add");
  keys.set("FixedImageDimension", header.fixedGrid.dimension);
  keys.set("MovingImageDimension", header.fixedGrid.dimension);
  keys.set("FixedInternalImagePixelType", header.fixedInternalType);
  keys.set("MovingInternalImagePixelType", header.movingInternalType);
  writeGridKeys(keys, "", header.fixedGrid);
  keys.set("UseDirectionCosines", header.useDirectionCosines);
  return keys;
}

}  // namespace warpix
