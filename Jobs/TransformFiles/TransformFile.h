#pragma once

#include <filesystem>
#include <string>

#include "Common/Parameters/ParameterMap.h"
#include "Components/Transforms/TransformChain.h"

namespace warpix {

// The grid of a result. Its two forms differ under (UseDirectionCosines "false").
struct ResultGrid {
  Geometry placed;  // where the transform applies
  Geometry header;
};

struct StoredTransform {
  TransformChain chain{};
  int dimension = 0;
  ParameterMap keys{};                         // of the outermost file; made up if that is not elastix's
  std::vector<std::filesystem::path> files{};  // all that were read
  // For the user: files that were found elsewhere than named, or that may be the wrong ones.
  std::vector<std::string> warnings{};

  bool usesDirections() const { return keys.get("UseDirectionCosines", true); }
  // An image's grid as the transform sees it.
  Geometry placed(const Geometry& image) const { return usesDirections() ? image : image.withoutDirection(); }
  // The fixed image's grid, which ITK's files do not record.
  std::optional<ResultGrid> grid() const;
  // The grid of an image, or of one frame of a series. Throws if it has too few axes.
  ResultGrid gridLike(const Geometry& image, const std::filesystem::path& nameForMessages) const;
  // For indices in point files. Unlike those of grid(), they count from Origin, whatever Index is.
  std::optional<AffineMap> fixedIndexToWorld() const;
};

// What a registration imposes on its initial transform. What is not given comes from the outermost file.
struct TransformUse {
  std::optional<int> dimension{};
  std::optional<bool> useDirectionCosines{};
};

// Reads elastix's file with all its predecessors, an ITK transform file, or an image of displacements.
StoredTransform readTransformFile(const std::filesystem::path& path, const TransformUse& use = {});

// The grid of the output images as their headers give it, with Index folded into the origin.
Geometry outputGridOf(const ParameterMap& keys, int dimension);

struct TransformFileHeader {
  Geometry fixedGrid;             // with its true direction
  std::string initialFileName{};  // empty: none
  Combination combination = Combination::Compose;
  bool useDirectionCosines = true;
  std::string fixedInternalType = "float";
  std::string movingInternalType = "float";
  // Where the file will lie. With it, an initialFileName that elastix cannot parse is made relative.
  std::filesystem::path folder{};
};

// How a file in the folder names another: as given, or relative to the folder if elastix could not parse
// that.
std::string nameWithin(const std::filesystem::path& folder, std::string name);

// Throws if no file in the folder can name this predecessor. For use before long work.
void checkPredecessorName(const std::string& initialFileName, const std::filesystem::path& folder);

// The transform block of a file. The caller adds the resampler's keys and writes it.
ParameterMap transformFileKeys(const TransformBase& transform, const TransformFileHeader& header);

}  // namespace warpix
