#pragma once

// Between the parameters of SlidingModel.h and the nodes of the labels' splines. A call takes one control
// point.

#include "Components/Metrics/TermMath.h"

WX_BEGIN_MATH

typedef struct {
  long points;  // of one label
  int labels, copies;
} SlidingShape;

WX_INLINE void expandPoint(SlidingShape shape, Matrix3 axes, WX_GLOBAL const float4* parameters,
                           WX_GLOBAL float4* nodes) {
  for (long at = 0; at < shape.labels * shape.points; at += shape.points)
    nodes[at] = multiply(
        &axes, 3, makeFloat4(lane(*parameters, 0), lane(parameters[at], 1), lane(parameters[at], 2), 0.0f));
}

// The transpose, in place. It leaves all in the gradient's first copy.
WX_INLINE void contractPoint(SlidingShape shape, Matrix3 axes, WX_GLOBAL GradientSum* sums) {
  const long nodes = shape.labels * shape.points;
  float normal = 0.0f;
  for (long at = nodes - shape.points; at >= 0; at -= shape.points) {
    GradientSum total = sums[at];
    for (int copy = 1; copy < shape.copies; ++copy) {
      total += sums[copy * nodes + at];
      sums[copy * nodes + at] = emptySum();
    }
    const float4 force = valueOfSum(total);
    normal += sumOfLanes(force * axes.columns[0], 3);
    sums[at] = sumOfValue(makeFloat4(at == 0 ? normal : 0.0f, sumOfLanes(force * axes.columns[1], 3),
                                     sumOfLanes(force * axes.columns[2], 3), 0.0f));
  }
}

WX_END_MATH
