#pragma once

#include "Common/IO/ItkTransformFile.h"
#include "Components/Transforms/TransformChain.h"

namespace warpix {

struct ImportedChain {
  TransformChain chain;
  int dimension = 0;
  std::optional<Geometry> fixedGrid{};  // as of a field that is applied first, which lies on the fixed image
  std::optional<Geometry> movingGrid{};
};

// Throws an Error that starts with `source`.
ImportedChain importItkTransforms(const ItkTransformRecords& records, const std::string& source);

}  // namespace warpix
