#pragma once

// What the loops over planes share, on a device and natively.

#include "Common/Compute/Launch.h"
#include "Components/Filters/Planes.h"

namespace warpix {

inline opencl::ProgramSource programFor(PixelType sumType, std::vector<std::string> files) {
  return programWith(std::move(files),
                     {{"SUM_IS_REAL", !isInteger(sumType)}, {"SUM_BYTES", bytesOf(sumType)}});
}

inline opencl::ProgramSource planeProgram(PixelType sumType) {
  return programFor(sumType, {"Components/Filters/PlaneTypes.cl", "Components/Filters/Planes.cl",
                              "Components/Filters/Mean.cl", "Components/Filters/Stencil.cl"});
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
