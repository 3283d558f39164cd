#include "Jobs/TransformFiles/TransformFile.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "Common/IO/Formats.h"
#include "Common/IO/ImageFile.h"
#include "Common/IO/ItkTransformFile.h"
#include "Common/Parameters/ParameterFile.h"
#include "Components/Factory/TransformReaders.h"
#include "Components/Transforms/GridKeys.h"
#include "Components/Transforms/GridTransforms.h"
#include "Components/Transforms/LinearTransforms.h"
#include "Jobs/TransformFiles/ChainChecksum.h"
#include "Jobs/TransformFiles/ItkImport.h"
#include "Jobs/TransformFiles/NamedFiles.h"

namespace warpix {
namespace {

namespace fs = std::filesystem;

constexpr size_t longestChain = 10000;
constexpr auto noPredecessor = "NoInitialTransform";
constexpr auto oldPredecessorKey = "InitialTransformParametersFileName";  // every elastix reads this one
constexpr auto newPredecessorKey = "InitialTransformParameterFileName";

std::optional<std::string> predecessorKey(const ParameterMap& keys) {
  std::string key = keys.has(newPredecessorKey) ? newPredecessorKey : oldPredecessorKey;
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

bool isWritable(const std::string& name) { return name.find_first_of("\"\n\r") == std::string::npos; }

std::string predecessorName(const TransformFileHeader& header) {
  return header.initialFileName.empty() ? noPredecessor : nameWithin(header.folder, header.initialFileName);
}

bool isForeignFile(const fs::path& path) {
  return isItkTransformFile(path) || kindOf(path).format != nullptr;
}

ImportedChain readFieldImage(const fs::path& path, bool useDirectionCosines) {
  const Image stored = readDisplacementField(path);
  const ImageInfo& info = stored.info();
  const int dimension = info.geometry.dimension;
  if (info.channels != dimension || info.isColour || dimension < 2 || dimension > spaceAxes) {
    throw Error(
        "{} is an image, but no displacement field, which has a vector with one component per axis in each "
        "voxel. Give a transform here, such as TransformParameters.0.txt.",
        path.string());
  }
  const Image field =
      stored.withGeometry(useDirectionCosines ? info.geometry : info.geometry.withoutDirection());
  return {{{{std::make_shared<DeformationFieldTransform>(path.string(), field, 1)}}}, dimension};
}

ImportedChain readForeignFile(const fs::path& path, const TransformUse& use) {
  ImportedChain imported = isItkTransformFile(path)
                               ? importItkTransforms(readItkTransformFile(path), path.string())
                               : readFieldImage(path, use.useDirectionCosines.value_or(true));
  if (use.dimension && use.dimension != imported.dimension) {
    throw Error("{} holds a {}-D transform, but the images and every transform of the chain must be {}-D.",
                path.string(), imported.dimension, *use.dimension);
  }
  return imported;
}

StoredTransform storedForeignFile(const fs::path& path, const TransformUse& use) {
  const ImportedChain imported = readForeignFile(path, use);
  StoredTransform stored{imported.chain, imported.dimension, ParameterMap(path.string()), {path}};
  stored.keys.set("ResultImagePixelType", "float");
  // A field that is applied first lies on the fixed image.
  const DisplacementGrid* first = stored.chain.links.front().transform->grid();
  if (first != nullptr && first->border == DisplacementGrid::Border::Clamp)
    writeGridKeys(stored.keys, "", first->geometry);
  return stored;
}

// What a file describes, with the way it joins its predecessor.
TransformChain linksOf(const TransformSource& source) {
  TransformChain own = readTransform(source);
  const Combination combination = combinationOf(source.keys);
  if (const auto single = singleTransformOf(own, source.dimension)) return {{{single, combination}}};
  if (combination == Combination::Add && predecessorKey(source.keys)) {
    source.keys.reject(
        "HowToCombineTransforms",
        "cannot add a composite transform that is not linear. Convert that to a displacement field.");
  }
  return own;
}

}  // namespace

StoredTransform readTransformFile(const fs::path& path, const TransformUse& use) {
  if (isForeignFile(path)) return storedForeignFile(path, use);
  StoredTransform stored{.keys = readParameterFile(path), .files = {path}};
  stored.dimension = use.dimension ? *use.dimension : dimensionOf(stored.keys);
  const bool useDirectionCosines = use.useDirectionCosines.value_or(stored.usesDirections());
  NamedFile file{path, path.parent_path()};
  ChainChecksum checksum;  // of the file that names `file`
  const auto prepend = [&, &links = stored.chain.links](const TransformChain& earlier) {
    checksum.check(earlier, file.path.string(), stored.warnings);
    links.insert(links.begin(), earlier.links.begin(), earlier.links.end());
  };

  std::set<fs::path> visited{fs::weakly_canonical(path)};
  std::optional<ParameterMap> inner;
  while (true) {
    const ParameterMap& keys = inner ? *inner : stored.keys;
    checkDimension(keys, stored.dimension);
    const auto fileNamedBy = [&](const std::string& key) {
      return stored.files.emplace_back(findNamedFile(file, keys, key, stored.warnings).path);
    };
    prepend(linksOf({keys, stored.dimension, useDirectionCosines, fileNamedBy}));

    const std::optional<std::string> key = predecessorKey(keys);
    if (!key) break;
    checksum = ChainChecksum(keys);
    file = findNamedFile(file, keys, *key, stored.warnings);
    if (!visited.insert(fs::weakly_canonical(file.path)).second) {
      keys.reject(
          *key,
          fmt::format("leads back to {}, so the chain never ends. Its first file must have \"{}\" here.",
                      file.path.string(), noPredecessor));
    }
    if (visited.size() > longestChain) {
      keys.reject(*key,
                  fmt::format(R"(makes a chain of more than {} files. Shorten it with "warpix export".)",
                              longestChain));
    }
    stored.files.push_back(file.path);
    if (isForeignFile(file.path)) {
      prepend(readForeignFile(file.path, {stored.dimension, useDirectionCosines}).chain);
      break;
    }
    inner = readParameterFile(file.path);
  }
  return stored;
}

std::optional<ResultGrid> StoredTransform::grid() const {
  if (!keys.has("Size")) return std::nullopt;
  const Geometry header = outputGridOf(keys, dimension);
  ResultGrid grid{placed(header), header};
  if (usesDirections()) return grid;
  const Vector start = findVector(keys, "Index", dimension).value_or(Vector::Zero());
  const Vector origin = findVector(keys, "Origin", dimension).value_or(Vector::Zero());
  for (int axis = 0; axis < dimension; ++axis)
    grid.placed.origin[axis] = origin[axis] + header.spacing[axis] * start[axis];
  return grid;
}

ResultGrid StoredTransform::gridLike(const Geometry& image, const fs::path& nameForMessages) const {
  if (image.dimension < dimension) {
    throw Error(
        "{} is a {}-D image, and {} holds a {}-D transform. Give an image with at least as many axes.",
        nameForMessages.string(), image.dimension, keys.source(), dimension);
  }
  Geometry frame{.dimension = dimension};
  for (int axis = 0; axis < dimension; ++axis) {
    frame.size[axis] = image.size[axis];
    frame.spacing[axis] = image.spacing[axis];
    frame.origin[axis] = image.origin[axis];
    std::copy_n(image.direction[axis].begin(), dimension, frame.direction[axis].begin());
  }
  return {placed(frame), frame};
}

std::optional<AffineMap> StoredTransform::fixedIndexToWorld() const {
  const std::optional<ResultGrid> fixed = grid();
  if (!fixed) return std::nullopt;
  return AffineMap{indexToWorld(fixed->placed).linear,
                   findVector(keys, "Origin", dimension).value_or(Vector::Zero())};
}

Geometry outputGridOf(const ParameterMap& keys, int dimension) { return readGridKeys(keys, "", dimension); }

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
  if (isWritable(predecessorName({.fixedGrid = {}, .initialFileName = initialFileName, .folder = folder})))
    return;
  throw Error(
      "{} cannot be named in a transform file, as its path holds a quotation mark or a line break. Rename "
      "it.",
      initialFileName);
}

ParameterMap transformFileKeys(const TransformBase& transform, const TransformFileHeader& header) {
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
