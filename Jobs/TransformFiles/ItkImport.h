#pragma once

#include "Common/IO/ItkTransformFile.h"
#include "Components/Transforms/TransformChain.h"

namespace warpix {

struct ImportedChain {
  TransformChain chain;
  int dimension = 0;
};

// Throws an Error that starts with `source`.
ImportedChain importItkTransforms(const ItkTransformRecords& records, const std::string& source);

}  // namespace warpix
