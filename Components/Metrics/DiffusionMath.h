#pragma once

// The mean over a grid's nodes of their squared derivatives towards the next node along each axis.

#include "Components/Metrics/TermMath.h"
#include "Components/Transforms/NeighbourMath.h"

WX_BEGIN_MATH

typedef struct {
  Layout layout;
  float4 perSquaredSpacing;
  long nodeCount;
  float unit;  // of the gradient's sums, before the division by the node count
  int addsGradient;
} DiffusionSettings;

// Adds to the squared derivatives and the force of a node, or natively of several side by side.
WX_LANEWISE(Floats)
void diffuseAlong(const DiffusionSettings* settings, int axis, Floats previous, Floats own, Floats next,
                  Floats* squares, Floats* force) {
  const float weight = lane(settings->perSquaredSpacing, axis);
  const Floats ahead = next - own;
  *squares += ahead * ahead * weight;
  *force += (own - previous - ahead) * (weight * 2.0f / settings->unit);
}

// `rest` may be null.
WX_INLINE float4 strainedAt(WX_GLOBAL const float4* nodes, WX_GLOBAL const float4* rest, long at) {
  return rest ? nodes[at] - rest[at] : nodes[at];
}

// Returns the node's squared derivatives, a lane for each component.
WX_INLINE float4 diffuseNode(const DiffusionSettings* settings, WX_GLOBAL const float4* nodes,
                             WX_GLOBAL const float4* rest, int dim, int4 node,
                             WX_GLOBAL GradientSum* gradient) {
  const long at = offsetOf(&settings->layout, dim, node);
  float4 squares = splat(0.0f), force = splat(0.0f);
  WX_UNROLL
  for (int axis = 0; axis < dim; ++axis)
    diffuseAlong(settings, axis, strainedAt(nodes, rest, at + toPrevious(&settings->layout, node, axis)),
                 strainedAt(nodes, rest, at),
                 strainedAt(nodes, rest, at + toNext(&settings->layout, node, axis)), &squares, &force);
  if (settings->addsGradient) gradient[at] += sumOfValue(force);
  return squares;
}

WX_INLINE TermResult diffusionResult(const DiffusionSettings* settings, float4 squares) {
  PartialSum all = emptyPartial();
  all.drawn = all.valid = settings->nodeCount;
  const float perNode = 1.0f / (float)settings->nodeCount;
  return termResult(&all, 0.0f, sumOfLanes(squares, 3) * perNode, settings->unit * perNode);
}

WX_END_MATH
