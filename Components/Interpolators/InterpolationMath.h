#pragma once

// B-spline interpolation of an image with mirrored borders. From order 2 on, the pixels must have
// been through the spline's prefilter.

#include "Common/Compute/SpaceMath.h"
#include "Components/Interpolators/SplineMath.h"

WX_BEGIN_MATH

typedef struct {
  float value;
  float4 derivative;  // per voxel, along the image's axes
} Interpolated;

// In the interior, taps count from the first one, and near a border from the image's corner.
WX_INLINE int tapIndex(int4 first, int4 size, int axis, int tap, bool isInterior) {
  return isInterior ? tap : mirrored(intLane(first, axis) + tap, intLane(size, axis));
}

WX_INLINE float4 loadTaps(WX_GLOBAL const float* row, const int* columns, int count, bool isInterior) {
  if (isInterior && count == 4) return loadFour(row + columns[0]);
  if (isInterior && count == 2) return loadTwo(row + columns[0]);
  return makeFloat4(row[columns[0]], count > 1 ? row[columns[1]] : 0.0f, count > 2 ? row[columns[2]] : 0.0f,
                    count > 3 ? row[columns[3]] : 0.0f);
}

// Rows are summed as vectors of up to four taps along x, and weighted along x last.
WX_INLINE Interpolated sumTaps(WX_GLOBAL const float* pixels, const Layout* layout, int dim, int order,
                               int4 first, float4 fraction, bool isInterior) {
  float4 weights[MaxSplineTaps];
  float4 derivatives[MaxSplineTaps];
  splineWeights(order, 0, fraction, weights);
  splineWeights(order, 1, fraction, derivatives);
  int columns[MaxSplineTaps];
  long rows[MaxSplineTaps];
  WX_UNROLL
  for (int i = 0; i <= order; ++i) {
    columns[i] = tapIndex(first, layout->size, 0, i, isInterior);
    rows[i] = (long)tapIndex(first, layout->size, 1, i, isInterior) * layout->rowStride;
  }

  pixels += isInterior ? offsetOf(layout, dim, first) : layout->start;
  Interpolated result = {0.0f, splat(0.0f)};
  WX_UNROLL
  for (int i = 0; i <= order; i += 4) {
    const int count = order - i < 4 ? order - i + 1 : 4;
    float4 sum = splat(0.0f), sumY = splat(0.0f), sumZ = splat(0.0f);
    WX_UNROLL
    for (int k = 0; k < slicesInReach(dim, order); ++k) {
      WX_GLOBAL const float* slice = pixels;
      if (dim > 2) slice += (long)tapIndex(first, layout->size, 2, k, isInterior) * layout->sliceStride;
      float4 plane = splat(0.0f), planeY = splat(0.0f);
      WX_UNROLL
      for (int j = 0; j <= order; ++j) {
        const float4 taps = loadTaps(slice + rows[j], columns + i, count, isInterior);
        plane += taps * lane(weights[j], 1);
        planeY += taps * lane(derivatives[j], 1);
      }
      const float weight = dim > 2 ? lane(weights[k], 2) : 1.0f;
      sum += plane * weight;
      sumY += planeY * weight;
      if (dim > 2) sumZ += plane * lane(derivatives[k], 2);
    }
    const float4 alongX = weightsAlong(weights + i, 0, count);
    result.value += sumOfLanes(sum * alongX, count);
    result.derivative += makeFloat4(sumOfLanes(sum * weightsAlong(derivatives + i, 0, count), count),
                                    sumOfLanes(sumY * alongX, count), sumOfLanes(sumZ * alongX, count), 0.0f);
  }
  return result;
}

// `at` is a continuous index near the image. A caller that ignores the derivative does not pay for it.
WX_INLINE Interpolated interpolate(WX_GLOBAL const float* pixels, const Layout* layout, int dim, int order,
                                   float4 at) {
  float4 fraction;
  const int4 first = splineSupport(order, at, &fraction);
  if (allLanes((first >= 0) & (first + order < layout->size), dim)) {
    return sumTaps(pixels, layout, dim, order, first, fraction, true);
  }
  return sumTaps(pixels, layout, dim, order, first, fraction, false);
}

WX_END_MATH
