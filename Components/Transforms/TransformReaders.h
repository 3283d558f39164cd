#pragma once

#include <filesystem>
#include <functional>
#include <memory>

#include "Common/ParameterMap.h"
#include "Components/Transforms/Transform.h"

namespace warpix {

struct TransformSource {
  const ParameterMap& keys;
  int dimension;
  bool useDirectionCosines;
  std::function<std::filesystem::path(const std::string& key)> fileNamedBy;
};

// The transform that one file describes, without its predecessors.
std::shared_ptr<const Transform> readTransform(const TransformSource& source);

}  // namespace warpix
