#include "Jobs/TransformFiles/StoredLinks.h"

#include <algorithm>
#include <cmath>
#include <fstream>

#include "Common/Base/Error.h"
#include "Common/IO/FieldFile.h"
#include "Common/IO/Formats.h"
#include "Common/IO/ImageFile.h"
#include "Common/IO/ItkTransformFile.h"
#include "Common/Image/Coordinates.h"
#include "Components/Factory/TransformReaders.h"
#include "Components/Transforms/FieldInParts.h"
#include "Components/Transforms/GridKeys.h"
#include "Jobs/TransformFiles/MatrixFile.h"
#include "Jobs/TransformFiles/NiftyRegImport.h"

namespace warpix {
namespace {

namespace fs = std::filesystem;

// Older elastix can put the parameters in a file of raw doubles.
std::vector<double> readBinaryParameters(const fs::path& path, int64_t count) {
  const auto bytes = count * static_cast<int64_t>(sizeof(double));
  std::ifstream file(path, std::ios::binary | std::ios::ate);
  if (!file) throw Error("{} cannot be read; check its permissions.", path.string());
  if (const int64_t length = file.tellg(); length != bytes) {
    throw Error("{} has {} bytes, but {} transform parameters take {}. Copy the file again.", path.string(),
                length, count, bytes);
  }
  std::vector<double> values(count);
  file.seekg(0).read(reinterpret_cast<char*>(values.data()), bytes);
  if (!file ||
      !std::ranges::all_of(values, [](double value) { return std::abs(value) <= largestPlaceValue; })) {
    throw Error("{} is damaged: it must hold finite doubles. Copy the file again.", path.string());
  }
  return values;
}

ImportedChain readFieldImage(const fs::path& path, bool useDirectionCosines, Coordinates coordinates) {
  // A later link of an older chain was fitted to what ITK made of the file.
  if (auto file = coordinates == Coordinates::Itk52 ? std::nullopt : readNiftyRegFile(path))
    return importNiftyReg(std::move(*file));
  const Source stored = openDisplacementField(path, coordinates);
  const ImageInfo& info = stored.info();
  const int dimension = info.geometry.dimension;
  if (info.channels != dimension || info.isColour || dimension < 2 || dimension > spaceAxes) {
    throw Error(
        "{} is an image, but no displacement field, which has a vector with one component per axis in each "
        "voxel. Give a transform here, such as TransformParameters.0.txt.",
        path.string());
  }
  const Source field =
      stored.withGeometry(useDirectionCosines ? info.geometry : info.geometry.withoutDirection());
  return {{{{fieldTransformOf(path.string(), field, 1)}}}, dimension, field.info().geometry};
}

bool isImage(const fs::path& path) try {
  readImageInfo(path);
  return true;
} catch (const Error&) {
  return false;
}

// HDF5 holds images too, under the same endings.
std::optional<ItkTransformRecords> itkTransformsIn(const fs::path& path) try {
  return isItkTransformFile(path) ? std::optional(readItkTransformFile(path)) : std::nullopt;
} catch (const Error&) {
  if (kindOf(path).is("HDF5") && isImage(path)) return std::nullopt;
  throw;
}

ImportedChain importInline(const ParameterMap& keys, int dimension) {
  const std::optional<std::string> type = keys.find<std::string>("ITKTransformType");
  const char* fixed =
      keys.has("ITKTransformFixedParameters") ? "ITKTransformFixedParameters" : "CenterOfRotationPoint";
  return importItkTransforms({{type ? *type : itkTypeOf(keys, dimension),
                               finiteValues(keys, "ITKTransformParameters"), finiteValues(keys, fixed)}},
                             keys.source());
}

}  // namespace

TransformChain readLinks(const ParameterMap& keys, int dimension, bool useDirectionCosines,
                         const FileFinder& fileNamedBy, Coordinates coordinates,
                         const std::function<std::vector<SubTransform>()>& subTransforms) {
  const auto fitting = [&](const ImportedChain& imported, const char* key) {
    if (imported.dimension == dimension) return imported.chain;
    keys.reject(key, "gives a {}-D transform, but the images and every transform of the chain must be {}-D.",
                imported.dimension, dimension);
  };
  if (keys.require<std::string>("Transform") == "File") {
    const fs::path path = fileNamedBy("TransformFileName");
    return fitting(importItkTransforms(readItkTransformFile(path), path), "TransformFileName");
  }
  if (keys.has("ITKTransformParameters")) return fitting(importInline(keys, dimension), "ITKTransformType");
  const auto numbers = [&](const std::string& key, int64_t count) {
    return readBinaryParameters(fileNamedBy(key), count);
  };
  const auto field = [&](const std::string& key) {
    return openDisplacementField(fileNamedBy(key), coordinates);
  };
  const auto labels = [&](const std::string& key) {
    return openSlidingLabels(fileNamedBy(key), coordinates);
  };
  return {{{readTransform({keys, dimension, useDirectionCosines, numbers, field, subTransforms, labels})}}};
}

Source openSlidingLabels(const fs::path& path, Coordinates coordinates) {
  return inCoordinates(openImage(fs::absolute(path), {.labels = true}), coordinates);
}

bool isForeignFile(const fs::path& path) {
  return isItkTransformFile(path) || kindOf(path).format != nullptr || isMatrixFile(path);
}

ImportedChain readForeignFile(const fs::path& path, std::optional<int> dimension, bool useDirectionCosines,
                              Coordinates coordinates) {
  ImportedChain imported;
  if (isMatrixFile(path)) {
    imported = readMatrixFile(path, matrixFormatOf(path), {}, dimension);
  } else if (const std::optional<ItkTransformRecords> records = itkTransformsIn(path)) {
    imported = importItkTransforms(*records, path.string());
  } else {
    imported = readFieldImage(path, useDirectionCosines, coordinates);
  }
  if (dimension && dimension != imported.dimension) {
    throw Error("{} holds a {}-D transform, but the images and every transform of the chain must be {}-D.",
                path.string(), imported.dimension, *dimension);
  }
  return imported;
}

}  // namespace warpix
