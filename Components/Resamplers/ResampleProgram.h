#pragma once

#include <span>

#include "Components/Resamplers/ResampleMath.h"
#include "Components/Resamplers/Warp.h"
#include "OpenCL/DeviceInfo.h"
#include "OpenCL/ProgramSource.h"

namespace warpix {

inline int readingOf(const WarpSettings& settings) {
  return settings.product == Product::Labels ? math::VotesOnLabel : settings.interpolator.order;
}

inline bool copiesValues(int reading) {
  return reading == math::CopiesNearest || reading == math::VotesOnLabel;
}

// What kernels write for an interpolated result of this type.
inline PixelType interpolatedTypeFor(PixelType result) {
  return bytesOf(result) > 2 ? PixelType::Float32 : result;
}

// Those that an image may need, after transforms of these spline orders, where 0 is linear.
opencl::Programs resamplePrograms(const opencl::DeviceInfo& device, const WarpSettings& settings,
                                  int dimension, int channels, std::span<const int> orders);

}  // namespace warpix
