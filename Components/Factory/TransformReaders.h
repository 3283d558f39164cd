#pragma once

#include <functional>
#include <memory>

#include "Common/Image/Source.h"
#include "Common/Parameters/ParameterMap.h"
#include "Components/Transforms/WeightedCombination.h"

namespace warpix {

struct TransformSource {
  const ParameterMap& keys;
  int dimension;
  bool useDirectionCosines;
  // These fetch what a key names.
  std::function<std::vector<double>(const std::string& key, int64_t count)> numbersNamedBy;
  std::function<Source(const std::string& key)> fieldNamedBy;
  std::function<std::vector<SubTransform>()> subTransforms{};
  std::function<Source(const std::string& key)> labelsNamedBy{};
};

// What the keys describe, without its predecessors.
std::shared_ptr<const TransformBase> readTransform(const TransformSource& source);

// The type that ITK has for that transform.
std::string itkTypeOf(const ParameterMap& keys, int dimension);

}  // namespace warpix
