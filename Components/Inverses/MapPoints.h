#pragma once

#include <string>
#include <vector>

#include "Common/Base/Log.h"
#include "Components/Transforms/TransformChain.h"

namespace warpix {

std::vector<Vector> mapPoints(const TransformChain& chain, int dimension, std::vector<Vector> points);

// Points without a solution become NaN. Warns of those, and of those that have several.
std::vector<Vector> invertPoints(const TransformChain& chain, int dimension, std::vector<Vector> points,
                                 Log& log);

// The text of transformix's outputpoints.txt. The maps lead from the world to each image's indices.
std::string pointTable(const std::vector<Vector>& inputs, const std::vector<Vector>& outputs, int dimension,
                       const AffineMap& toFixedIndex, const std::optional<AffineMap>& toMovingIndex);

}  // namespace warpix
