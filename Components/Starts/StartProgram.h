#pragma once

#include "Common/Compute/Frames.h"
#include "Common/Compute/Launch.h"
#include "Components/Starts/StartMath.h"

namespace warpix {

inline opencl::Kernel startKernel(opencl::Queue& queue, int dimension, const char* name) {
  return kernelOf(queue,
                  {.files = {"Components/Starts/Start.cl"}, .defines = {{"DIM", std::to_string(dimension)}}},
                  name);
}

inline Buffer uploadMaps(Backend& backend, std::span<const AffineMap> maps) {
  std::vector<math::IndexMap> narrow;
  narrow.reserve(maps.size());
  for (const AffineMap& map : maps) narrow.push_back({toMatrix3(map.linear), toFloat4(map.offset)});
  return backend.upload(narrow);
}

}  // namespace warpix
