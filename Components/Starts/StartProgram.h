#pragma once

#include "Common/Compute/Frames.h"
#include "Components/Starts/Start.cl.h"

namespace warpix {

inline opencl::ProgramSource startProgram(int dimension) {
  return programWith({"Components/Starts/Start.cl"}, {{"DIM", dimension}});
}

inline math::IndexMap toIndexMap(const AffineMap& map) {
  return {toMatrix3(map.linear), toFloat4(map.offset)};
}

}  // namespace warpix
