#pragma once

#include <filesystem>
#include <functional>
#include <memory>

#include "Common/Parameters/ParameterMap.h"
#include "Components/Transforms/TransformChain.h"

namespace warpix {

struct TransformSource {
  const ParameterMap& keys;
  int dimension;
  bool useDirectionCosines;
  std::function<std::filesystem::path(const std::string& key)> fileNamedBy;
};

// What one file describes, without its predecessors. Only an ITK composite gives several links.
TransformChain readTransform(const TransformSource& source);

}  // namespace warpix
