#pragma once

#include <filesystem>
#include <string>

#include "Components/Registrations/FittedTransform.h"
#include "Components/Transforms/WeightedCombination.h"

namespace warpix {

// Its keys are those of the outermost file, and made up if that is not elastix's.
struct StoredTransform : FittedTransform {
  std::vector<std::filesystem::path> files{};  // all that were read
  // For the user: files that were found elsewhere than named, or that may be the wrong ones.
  std::vector<std::string> warnings{};
};

// What a registration imposes on its initial transform. What is not given comes from the outermost file.
struct TransformUse {
  std::optional<int> dimension{};
  std::optional<bool> useDirectionCosines{};
  // Its callers edit predecessors on purpose, so one that does not fit its checksum is only warned of.
  bool actsAsElastix = false;
  Coordinates coordinates = Coordinates::Stated;  // of a field, which cannot record any
};

struct ImportedChain;
// Another program's transform, which has no settings of the resampler. `name` is for messages.
FittedTransform transformOf(const ImportedChain& imported, const std::string& name);

// Reads elastix's file with all its predecessors, an ITK transform file, an LTA, or an image of
// displacements.
StoredTransform readTransformFile(const std::filesystem::path& path, const TransformUse& use = {});

struct StoredSubTransforms {
  std::vector<SubTransform> parts{};
  std::vector<std::filesystem::path> files{};  // all that were read
  std::vector<std::string> warnings{};
};
// Those that a stage's keys list, each with its predecessors.
StoredSubTransforms readSubTransforms(const ParameterMap& keys, const TransformUse& use);

// What a transform file says of its grids and coordinates. Nothing if it cannot be read, or is an ITK
// transform or a field.
std::optional<FittedTransform> readPlacing(const std::filesystem::path& path);

// As readTransformFile(), for applying it, with its warnings passed on. A folder stands for its last
// TransformParameters.N.txt.
StoredTransform loadTransform(const std::filesystem::path& path, Log& log, const TransformUse& use = {});
// From the keys of its files, of which each follows the one before. Acts as elastix.
StoredTransform loadTransform(std::vector<ParameterMap> maps, Log& log);

struct TransformFileHeader {
  Geometry fixedGrid;             // with its true direction
  std::string initialFileName{};  // empty: none
  Combination combination = Combination::Compose;
  bool useDirectionCosines = true;
  std::string fixedInternalType = "float";
  std::string movingInternalType = "float";
  // Where the file will lie. With it, an initialFileName that elastix cannot parse is made relative.
  std::filesystem::path folder{};
  Coordinates coordinates = Coordinates::Itk52;
  std::optional<Geometry> movingGrid{};
};

// How a file in the folder names another: as given, or relative to the folder if elastix could not parse
// that.
std::string nameWithin(const std::filesystem::path& folder, std::string name);

// Throws if no file in the folder can name this predecessor. For use before long work.
void checkPredecessorName(const std::string& initialFileName, const std::filesystem::path& folder);

// The transform block of a file. The caller adds the resampler's keys and writes it.
ParameterMap transformFileKeys(const TransformBase& transform, const TransformFileHeader& header);

}  // namespace warpix
