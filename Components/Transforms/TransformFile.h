#pragma once

#include <filesystem>
#include <string>

#include "Common/ParameterMap.h"
#include "Components/Transforms/TransformChain.h"

namespace warpix {

struct StoredTransform {
  TransformChain chain;
  int dimension = 0;
  ParameterMap keys;  // of the outermost file
  // For the user: files that were found elsewhere than named, or that may be the wrong ones.
  std::vector<std::string> warnings;
};

// What a registration imposes on its initial transform. What is not given comes from the outermost file.
struct TransformUse {
  std::optional<int> dimension{};
  std::optional<bool> useDirectionCosines{};
};

// Reads a transform file and all its predecessors.
StoredTransform readTransformFile(const std::filesystem::path& path, const TransformUse& use = {});

// The grid of the output images as their headers give it, with Index folded into the origin. Under
// (UseDirectionCosines "false") the transform applies to this grid withoutDirection().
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

// The transform block of a file. The caller adds the resampler's keys and writes it.
ParameterMap transformFileKeys(const Transform& transform, const TransformFileHeader& header);

}  // namespace warpix
