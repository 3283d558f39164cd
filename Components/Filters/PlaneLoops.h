#pragma once

// What the loops over planes share, on a device and natively.

#include <optional>

#include "Common/Compute/Launch.h"
#include "Components/Filters/Planes.h"

namespace warpix {

inline opencl::ProgramSource programFor(PixelType sumType, std::vector<std::string> files) {
  files.insert(files.begin(), "Components/Filters/PlaneTypes.cl");
  return {std::move(files),
          {{"SUM_IS_REAL", isInteger(sumType) ? "0" : "1"}, {"SUM_BYTES", std::to_string(bytesOf(sumType))}}};
}

inline opencl::Kernel planeKernel(opencl::Queue& queue, PixelType sumType, const char* name) {
  return kernelOf(queue,
                  programFor(sumType, {"Components/Filters/Planes.cl", "Components/Filters/Mean.cl",
                                       "Components/Filters/Stencil.cl"}),
                  name);
}

// Calls visitor(T{}) for one of the `Types`.
template <class... Types, class Visitor>
void visitOneOf(PixelType type, const Visitor& visitor) {
  ((type == pixelTypeOf<Types>() ? visitor(Types{}) : void()), ...);
}

// As wide as `floats` floats, and aligned to that.
template <class T, int floats>
struct VectorOf {
  typedef T Type __attribute__((vector_size(4 * floats)));
};

}  // namespace warpix
