#pragma once

#include "Common/Compute/Frames.h"
#include "Components/Starts/Start.cl.h"

namespace warpix {

inline opencl::ProgramSource startProgram(int dimension) {
  return programWith({"Components/Starts/Start.cl"}, {{"DIM", dimension}});
}

inline Buffer uploadMaps(Backend& backend, std::span<const AffineMap> maps) {
  std::vector<math::IndexMap> narrow;
  narrow.reserve(maps.size());
  for (const AffineMap& map : maps) narrow.push_back({toMatrix3(map.linear), toFloat4(map.offset)});
  return backend.upload(narrow);
}

}  // namespace warpix
