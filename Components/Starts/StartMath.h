#pragma once

// The two loops of the search for a start. Positions are indices of miniatures, which hold NaN where they
// have no value.

#include "Components/Interpolators/InterpolationMath.h"
#include "Components/Transforms/NeighbourMath.h"

WX_BEGIN_MATH

typedef struct {
  Matrix3 linear;
  float4 offset;
} IndexMap;

// Boxes of points, one after the other, each of which a map lays over a miniature.
typedef struct {
  Layout miniature;
  int4 size;
} OrientedBoxes;

enum { OrientationBins = 6 };

// Lines at equal angles: half a hexagon's diagonals and its heights, or an icosahedron's diagonals.
WX_INLINE float4 lineOfBin(int dim, int bin) {
  if (dim == 2) return makeFloat4(cos(0.5235988f * (float)bin), sin(0.5235988f * (float)bin), 0.0f, 0.0f);
  return unitVector(bin / 2) * 0.8506508f +
         unitVector((bin / 2 + 1) % 3) * (bin % 2 == 0 ? 0.5257311f : -0.5257311f);
}

// The line nearest to a point's gradient, as the box sees it. The sign is ignored, as contrast may be
// reversed. A gradient's last lane holds its weight.
WX_INLINE void orientPoint(const OrientedBoxes* boxes, const IndexMap* map, WX_GLOBAL const float4* gradients,
                           int dim, int4 point, WX_GLOBAL int* bin, WX_GLOBAL float* weight) {
  const float4 at = multiply(&map->linear, dim, toFloat4(point)) + map->offset + 0.5f;
  const Box whole = {splat(0.0f), toFloat4(boxes->miniature.size)};
  const float4 gradient =
      isInside(&whole, dim, at) ? gradients[offsetOf(&boxes->miniature, dim, truncated(at))] : splat(0.0f);
  float4 seen = splat(0.0f);
  WX_UNROLL
  for (int axis = 0; axis < dim; ++axis)
    seen += unitVector(axis) * sumOfLanes(map->linear.columns[axis] * gradient, dim);
  int nearest = 0;
  float best = 0.0f;
  WX_UNROLL
  for (int i = 0; i < OrientationBins; ++i) {
    const float along = fabs(sumOfLanes(lineOfBin(dim, i) * seen, dim));
    nearest = along > best ? i : nearest;
    best = greater(along, best);
  }
  *bin = nearest;
  *weight = lane(gradient, 3);
}

// Patches of the first miniature, which each of several maps lays over the second.
typedef struct {
  Layout first, second;
  int4 patchSize;
  int patchCount, mapCount;
  float varianceFloor, padding;
} PatchPairs;

// How well a patch correlates, and the normal equations of the shift that would raise that most.
typedef struct {
  float4 force;
  Matrix3 stiffness;
  float score, padding[3];
} PatchFit;

// A Gauss-Newton step on what is left of the first image after its regression on the second. The score is
// the correlation to the fourth power, so that a few patches that truly match outweigh many that happen to.
WX_INLINE PatchFit fitPatch(const PatchPairs* pairs, const IndexMap* map, WX_GLOBAL const float* first,
                            WX_GLOBAL const float* second, int dim, int4 corner) {
  const float4 zero = splat(0.0f);
  const Box inner = {zero, lastPositionIn(&pairs->second)};
  // Sums of (f, s, 1), and of f, s and each derivative times (f, s) or the derivatives.
  float4 values = zero, squares = zero, derivatives = zero, ofFirst = zero, ofSecond = zero;
  Matrix3 products = {{zero, zero, zero}};
  for (int z = 0; z < intLane(pairs->patchSize, 2); ++z) {
    for (int y = 0; y < intLane(pairs->patchSize, 1); ++y) {
      for (int x = 0; x < intLane(pairs->patchSize, 0); ++x) {
        const int4 voxel = corner + makeInt4(x, y, z, 0);
        const float4 at = multiply(&map->linear, dim, toFloat4(voxel)) + map->offset;
        if (!isInside(&inner, dim, at)) continue;
        const Interpolated read =
            sumTaps(second, &pairs->second, dim, 1, truncated(at), at - wholeParts(at), true);
        const float f = first[offsetOf(&pairs->first, dim, voxel)], s = read.value;
        if (!isfinite(f + s)) continue;
        values += makeFloat4(f, s, 1.0f, 0.0f);
        squares += makeFloat4(f * f, s * s, f * s, 0.0f);
        derivatives += read.derivative;
        ofFirst += read.derivative * f;
        ofSecond += read.derivative * s;
        WX_UNROLL
        for (int axis = 0; axis < dim; ++axis)
          products.columns[axis] += read.derivative * lane(read.derivative, axis);
      }
    }
  }
  PatchFit fit = {zero, {{zero, zero, zero}}, 0.0f, {0.0f, 0.0f, 0.0f}};
  const float count = lane(values, 2);
  const float share = count / (float)(intLane(pairs->patchSize, 0) * intLane(pairs->patchSize, 1) *
                                      intLane(pairs->patchSize, 2));
  if (share < 0.5f) return fit;
  const float4 means = values * (1.0f / count);
  const float firstVariance =
      greater(lane(squares, 0) - lane(values, 0) * lane(means, 0), 0.0f) + count * pairs->varianceFloor;
  const float secondVariance =
      greater(lane(squares, 1) - lane(values, 1) * lane(means, 1), 0.0f) + count * pairs->varianceFloor;
  const float covariance = lane(squares, 2) - lane(values, 0) * lane(means, 1),
              gain = covariance / secondVariance;
  const float squared = lesser(gain * covariance / firstVariance, 1.0f),
              weight = share * squared / firstVariance;
  ofFirst -= derivatives * lane(means, 0);
  ofSecond -= derivatives * lane(means, 1);
  fit.score = share * squared * squared;
  fit.force = (ofFirst - ofSecond * gain) * (gain * weight);
  WX_UNROLL
  for (int axis = 0; axis < dim; ++axis) {
    fit.stiffness.columns[axis] = (products.columns[axis] - derivatives * (lane(derivatives, axis) / count) -
                                   ofSecond * (lane(ofSecond, axis) / secondVariance)) *
                                  (gain * gain * weight);
  }
  return fit;
}

WX_END_MATH
