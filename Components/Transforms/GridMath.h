#pragma once

// Displacements that a B-spline of order 0 to 3 interpolates between the nodes of a grid. A node is
// one float4 in world units; positions and derivatives are in grid coordinates.

#include "Common/Compute/SpaceMath.h"
#include "Components/Interpolators/SplineMath.h"

WX_BEGIN_MATH

typedef struct {
  Box valid;  // the displacement is zero outside; inside, every node in reach exists
  Layout layout;
} NodeGrid;

// A vector with its first and second derivatives. As a metric's force on a transform, it holds the
// derivatives of the cost with respect to each of those.
typedef struct {
  float4 value;
  float4 first[3];
  float4 second[6];  // by pairIndex()
} Jet;

WX_INLINE int pairIndex(int a, int b) { return a == b ? a : a + b + 2; }

WX_INLINE Jet zeroJet(void) {
  const float4 zero = splat(0.0f);
  const Jet jet = {zero, {zero, zero, zero}, {zero, zero, zero, zero, zero, zero}};
  return jet;
}

// The nodes that reach a point, with their weights and two derivatives of those.
typedef struct {
  int4 first;
  float4 weights[3][4];  // [derivative][tap], a lane per axis
} Stencil;

WX_INLINE Stencil stencilAt(int order, float4 at) {
  Stencil stencil;
  float4 fraction;
  stencil.first = splineSupport(order, at, &fraction);
  WX_UNROLL
  for (int derivative = 0; derivative < 3; ++derivative) {
    splineWeights(order, derivative, fraction, stencil.weights[derivative]);
  }
  return stencil;
}

WX_INLINE float stencilWeight(const Stencil* stencil, int dim, int axis, int derivative, int tap) {
  if (axis >= dim) return derivative == 0 ? 1.0f : 0.0f;
  return lane(stencil->weights[derivative][tap], axis);
}

// Inlining drops the derivatives that a caller does not use.
WX_INLINE Jet gridJet(WX_GLOBAL const float4* nodes, const NodeGrid* grid, int dim, int order, float4 at) {
  Jet jet = zeroJet();
  if (!isInside(&grid->valid, dim, at)) return jet;
  const Stencil stencil = stencilAt(order, at);
  WX_GLOBAL const float4* corner = nodes + offsetOf(&grid->layout, dim, stencil.first);
  WX_UNROLL
  for (int k = 0; k < slicesInReach(dim, order); ++k) {
    Jet plane = zeroJet();
    WX_UNROLL
    for (int j = 0; j <= order; ++j) {
      WX_GLOBAL const float4* row =
          corner + (long)k * grid->layout.sliceStride + (long)j * grid->layout.rowStride;
      float4 along[3];
      WX_UNROLL
      for (int derivative = 0; derivative < 3; ++derivative) {
        along[derivative] = row[0] * stencilWeight(&stencil, dim, 0, derivative, 0);
        WX_UNROLL
        for (int i = 1; i <= order; ++i)
          along[derivative] += row[i] * stencilWeight(&stencil, dim, 0, derivative, i);
      }
      const float y0 = stencilWeight(&stencil, dim, 1, 0, j), y1 = stencilWeight(&stencil, dim, 1, 1, j);
      plane.value += along[0] * y0;
      plane.first[0] += along[1] * y0;
      plane.first[1] += along[0] * y1;
      plane.second[0] += along[2] * y0;
      plane.second[1] += along[0] * stencilWeight(&stencil, dim, 1, 2, j);
      plane.second[3] += along[1] * y1;
    }
    if (dim == 2) return plane;
    const float z0 = stencilWeight(&stencil, dim, 2, 0, k), z1 = stencilWeight(&stencil, dim, 2, 1, k);
    jet.value += plane.value * z0;
    jet.first[0] += plane.first[0] * z0;
    jet.first[1] += plane.first[1] * z0;
    jet.first[2] += plane.value * z1;
    jet.second[0] += plane.second[0] * z0;
    jet.second[1] += plane.second[1] * z0;
    jet.second[2] += plane.value * stencilWeight(&stencil, dim, 2, 2, k);
    jet.second[3] += plane.second[3] * z0;
    jet.second[4] += plane.first[0] * z1;
    jet.second[5] += plane.first[1] * z1;
  }
  return jet;
}

// The transpose of gridJet(), for row (j, k) of the stencil: the node at tap i gets the sum over d of
// along[d] times the d-th derivative of its x weight. Without `bends` only the force's value counts.
WX_INLINE void rowForce(const Stencil* stencil, int dim, bool bends, const Jet* force, int j, int k,
                        float4* along) {
  const float y0 = stencilWeight(stencil, dim, 1, 0, j), z0 = stencilWeight(stencil, dim, 2, 0, k);
  if (!bends) {
    along[0] = force->value * z0 * y0;
    return;
  }
  const float y1 = stencilWeight(stencil, dim, 1, 1, j), y2 = stencilWeight(stencil, dim, 1, 2, j);
  const float z1 = stencilWeight(stencil, dim, 2, 1, k), z2 = stencilWeight(stencil, dim, 2, 2, k);
  along[0] = (force->value * z0 + force->first[2] * z1 + force->second[2] * z2) * y0 +
             (force->first[1] * z0 + force->second[5] * z1) * y1 + force->second[1] * z0 * y2;
  along[1] = (force->first[0] * z0 + force->second[4] * z1) * y0 + force->second[3] * z0 * y1;
  along[2] = force->second[0] * z0 * y0;
}

WX_INLINE float4 nodeForce(const float4* along, bool bends, float weight, float derivative, float curvature) {
  return bends ? along[0] * weight + along[1] * derivative + along[2] * curvature : along[0] * weight;
}

WX_END_MATH
