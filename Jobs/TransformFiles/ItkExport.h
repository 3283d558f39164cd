#pragma once

#include "Common/IO/ItkTransformFile.h"
#include "Components/Transforms/TransformChain.h"

namespace warpix {

// Why ITK's transforms cannot express the chain; nothing if they can.
std::optional<std::string> obstacleToItk(const TransformChain& chain);

// Neither takes a chain with an obstacle. The second gives a single transform where one suffices.
ItkTransformRecords itkCompositeOf(const TransformChain& chain, int dimension);
ItkTransformRecords itkTransformsOf(const TransformChain& chain, int dimension);

}  // namespace warpix
