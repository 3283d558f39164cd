#pragma once

#include <vector>

#include "Common/Base/Log.h"
#include "Components/Transforms/TransformChain.h"

namespace warpix {

std::vector<Vector> mapPoints(const TransformChain& chain, int dimension, std::vector<Vector> points);

// Points without a solution become NaN. Warns of those, and of those that have several.
std::vector<Vector> invertPoints(const TransformChain& chain, int dimension, std::vector<Vector> points,
                                 Log& log);
// The same forwards, for a chain with nested inverses.
std::vector<Vector> solvePoints(const TransformChain& chain, int dimension, std::vector<Vector> points,
                                Log& log);

}  // namespace warpix
