// The launches before and after a metric under a sliding transform. A work-item takes a control point.

#include "Components/Metrics/SlidingNodeMath.h"

__kernel void expandSliding(SlidingShape shape, __global const Matrix3* axes,
                            __global const float4* parameters, __global float4* nodes) {
  const long point = get_global_id(0);
  if (point < shape.points) expandPoint(shape, axes[point], parameters + point, nodes + point);
}

__kernel void contractSliding(SlidingShape shape, __global const Matrix3* axes, __global GradientSum* sums,
                              long firstNode) {
  const long point = get_global_id(0);
  if (point < shape.points) contractPoint(shape, axes[point], sums + firstNode + point);
}
