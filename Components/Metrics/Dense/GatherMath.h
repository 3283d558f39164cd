#pragma once

// Where a grid of order 1 lies along the fixed image's axes, each node collects the forces of a box of
// voxels. The nodes of a linear transform collect those of all.

#include "Components/Transforms/LinearMath.h"
#include "Components/Transforms/NeighbourMath.h"

WX_BEGIN_MATH

// In voxels. Wider cells have too few nodes to keep a GPU busy.
enum { WidestGatheredCell = 8 };

// Voxel i lies at offset + i * cellsPerVoxel in the grid.
typedef struct {
  Layout nodes;
  float4 cellsPerVoxel, offset;
  Matrix3
      derivativeToSums;  // from a derivative per moving voxel to the world, in units of the gradient's sums
} Gathering;

// The voxels [first, end) that reach a node.
typedef struct {
  int4 first, end;
} VoxelBox;

WX_INLINE VoxelBox voxelsOfNode(const Gathering* plan, int4 imageSize, int4 node) {
  const float4 centre = toFloat4(node) - plan->offset, size = toFloat4(imageSize);
  const float4 low = (centre - 1.0f) / plan->cellsPerVoxel + 1.0f,
               high = (centre + 1.0f) / plan->cellsPerVoxel + 1.0f;
  const VoxelBox box = {truncated(clamped4(low, size)), truncated(clamped4(high, size))};
  return box;
}

WX_INLINE float shareOfVoxel(const Gathering* plan, int axis, int node, int voxel) {
  const float away = lane(plan->offset, axis) + (float)voxel * lane(plan->cellsPerVoxel, axis) - (float)node;
  return greater(1.0f - fabs(away), 0.0f);
}

// `moments` holds addLinearForce()'s sums of each force times its derivative per moving voxel.
WX_INLINE LinearNodes linearGradientOf(LinearNodes moments, const Matrix3* derivativeToWorld, int dim,
                                       int parametrisation, WX_GLOBAL const float4* parameters) {
  WX_UNROLL
  for (int i = 0; i < LinearNodeCount; ++i)
    moments.nodes[i] = multiply(derivativeToWorld, dim, moments.nodes[i]);
  toParameterGradient(parametrisation, parameters, &moments);
  return moments;
}

WX_INLINE LinearNodes noMoments(void) {
  const LinearNodes moments = {{splat(0.0f), splat(0.0f), splat(0.0f), splat(0.0f)}};
  return moments;
}

WX_INLINE LinearNodes mergeMoments(LinearNodes a, LinearNodes b) {
  WX_UNROLL
  for (int i = 0; i < LinearNodeCount; ++i) a.nodes[i] += b.nodes[i];
  return a;
}

WX_END_MATH
