#pragma once

// A ray through a volume, by Joseph's method (1982): it crosses the planes of voxels along the axis that it
// follows most, and is interpolated bilinearly in each. Places are in voxels of the volume.

#include "Common/Compute/RealsMath.h"

WX_BEGIN_MATH

typedef struct {
  float4 size, spacing;
  int4 strides;
  float threshold;
  float padding[3];
} RayVolume;

// The rays of one pose, as linear functions of a pixel's place from the detector's centre. Their points lie
// near the volume and count from its centre, so float resolves the tiny steps of a derivative.
typedef struct {
  float4 point, pointPerX, pointPerY;
  float4 direction, directionPerX, directionPerY;
} RayFan;

// How a projection is stored: within a border of one pixel or more, which repeats its edge.
typedef struct {
  int width, height, stride, length;
} Sheet;

// A ray crosses the planes from First to before End along its Axis, at (U, V) + plane * (DU, DV). U is the
// lower of the other two axes.
enum { RayAxis, RayFirst, RayEnd, RayU, RayV, RayDU, RayDV, RayStepLength, RayParts };

WX_INLINE int axisOfU(int axis) { return axis == 0 ? 1 : 0; }
WX_INLINE int axisOfV(int axis) { return axis == 2 ? 1 : 2; }

WX_LANEWISE(Reals) Reals within(Reals values, Reals least, Reals most) {
  return atMost(atLeast(values, least), most);
}

WX_LANEWISE(Reals) Reals magnitudeOf(Reals values) { return atLeast(values, -values); }

// Orders three values as those along a ray's axis, along U and along V.
WX_LANEWISE(Reals) void alongRay(Reals axis, const Reals* values, Reals* ordered) {
  ordered[0] = axis == 0.0f ? values[0] : axis == 1.0f ? values[1] : values[2];
  ordered[1] = axis == 0.0f ? values[1] : values[0];
  ordered[2] = axis == 2.0f ? values[1] : values[2];
}

// Where a line enters and leaves the volume's box, along its axis. As in elastix, a face reaches beyond its
// edges by 100 mm^2 over their length, and the ray starts on the face that comes first in this order.
WX_LANEWISE(Reals)
void crossBox(const RayVolume* volume, Reals axis, const Reals* point, const Reals* direction, Reals middle,
              Reals pointAlong, Reals directionAlong, Reals* low, Reals* high, Reals* descends) {
  const Reals zero = axis * 0.0f;
  *low = zero + 1e9f;
  *high = zero - 1e9f;
  *descends = zero;
  WX_UNROLL
  for (int a = 0; a < 3; ++a) {
    const int b = axisOfU(a), c = axisOfV(a);
    const float4 halves = volume->size * 0.5f;
    const float overhang = 100.0f / (lane(volume->spacing, b) * lane(volume->spacing, c));
    const float reachB = lane(halves, b) + overhang / lane(volume->size, c);
    const float reachC = lane(halves, c) + overhang / lane(volume->size, b);
    const Reals slowness = 1.0f / direction[a];
    WX_UNROLL
    for (int face = 0; face < 2; ++face) {
      const float side = (a == 0) == (face == 0) ? -lane(halves, a) : lane(halves, a);
      const Reals time = (side - point[a]) * slowness;
      const Reals along = middle + (axis == (float)a ? zero + side : pointAlong + time * directionAlong);
      const Reals inB = magnitudeOf(point[b] + time * direction[b]) < reachB ? along : zero + NAN;
      const Reals hit = magnitudeOf(point[c] + time * direction[c]) < reachC ? inB : zero + NAN;
      *descends = hit > *high ? zero : hit < *low ? zero + 1.0f : *descends;
      *low = atMost(hit, *low);
      *high = atLeast(hit, *high);
    }
  }
}

// Narrows the planes from `first` to `last` to those where the ray has voxels on both sides along one axis.
WX_LANEWISE(Reals)
void keepInside(Reals start, Reals slope, Reals size, Reals planes, Reals* first, Reals* last) {
  const Reals zero = size * 0.0f;
  const Reals slowness = 1.0f / (magnitudeOf(slope) > 1e-12f ? slope : zero + 1e-12f);
  const Reals one = within(-start * slowness, zero - 1.0f, planes);
  const Reals other = within((size - 1.0f - start) * slowness, zero - 1.0f, planes);
  const Reals low = atMost(one, other), high = atLeast(one, other);
  *first = atLeast(*first, wholeReals(low) < low ? wholeReals(low) + 1.0f : wholeReals(low));
  *last = atMost(*last, wholeReals(high) > high ? wholeReals(high) - 1.0f : wholeReals(high));
}

// The ray of a sheet's pixel.
WX_LANEWISE(Reals)
void aimRay(const RayVolume* volume, const RayFan* fan, const Sheet* sheet, Reals column, Reals row,
            Reals* ray) {
  const Reals zero = column * 0.0f;
  const float lastX = (float)(sheet->width - 1), lastY = (float)(sheet->height - 1);
  const Reals x = within(column - 1.0f, zero, zero + lastX) - 0.5f * lastX;
  const Reals y = within(row - 1.0f, zero, zero + lastY) - 0.5f * lastY;
  Reals point[3], direction[3], size[3], squaredLength = zero;
  WX_UNROLL
  for (int a = 0; a < 3; ++a) {
    point[a] = lane(fan->point, a) + x * lane(fan->pointPerX, a) + y * lane(fan->pointPerY, a);
    direction[a] =
        lane(fan->direction, a) + x * lane(fan->directionPerX, a) + y * lane(fan->directionPerY, a);
    size[a] = zero + lane(volume->size, a);
    squaredLength += direction[a] * direction[a] * (lane(volume->spacing, a) * lane(volume->spacing, a));
  }
  const Reals alongY = magnitudeOf(direction[1]), alongZ = magnitudeOf(direction[2]);
  const Reals axis = magnitudeOf(direction[0]) >= atLeast(alongY, alongZ) ? zero
                     : alongY >= alongZ                                   ? zero + 1.0f
                                                                          : zero + 2.0f;
  Reals at[3], heading[3], extent[3], low, high, descends;
  alongRay(axis, point, at);
  alongRay(axis, direction, heading);
  alongRay(axis, size, extent);
  crossBox(volume, axis, point, direction, 0.5f * extent[0], at[0], heading[0], &low, &high, &descends);

  const Reals slowness = 1.0f / heading[0], toFirstPlane = 0.5f - 0.5f * extent[0] - at[0];
  ray[RayAxis] = axis;
  ray[RayDU] = heading[1] * slowness;
  ray[RayDV] = heading[2] * slowness;
  ray[RayU] = at[1] + toFirstPlane * ray[RayDU] + (0.5f * extent[1] - 0.5f);
  ray[RayV] = at[2] + toFirstPlane * ray[RayDV] + (0.5f * extent[2] - 0.5f);

  const Reals steps = wholeReals(atLeast(high - low, zero));
  Reals first = descends > 0.0f ? wholeReals(high) - 1.0f - steps : wholeReals(low);
  Reals last = atMost(first + steps, extent[0] - 1.0f);
  first = atLeast(first, zero);
  keepInside(ray[RayU], ray[RayDU], extent[1], extent[0], &first, &last);
  keepInside(ray[RayV], ray[RayDV], extent[2], extent[0], &first, &last);
  // elastix leaves out a ray's last plane, and a ray that the border has cut to a single step.
  const Reals count = last - first >= within(steps, zero + 1.0f, zero + 2.0f) ? last - first : zero;
  ray[RayFirst] = count > 0.0f ? first + descends : zero;
  ray[RayEnd] = ray[RayFirst] + count;
  ray[RayStepLength] = count > 0.0f ? rootOf(squaredLength) * magnitudeOf(slowness) : zero;
}

// Along U or V. Its whole part and the voxel after that lie within the volume, in any plane.
WX_LANEWISE(Reals) Reals placeInPlane(Reals start, Reals slope, Reals plane, Reals last) {
  return within(start + plane * slope, (Reals){0.0f}, last);
}

WX_INLINE float lastPlaceAlong(const RayVolume* volume, int axis) {
  return (lane(volume->size, axis) - 1.0f) * 0.9999998f;
}

// What a plane adds to a ray, from the voxels at (u, v), (u + 1, v), (u, v + 1) and (u + 1, v + 1).
WX_LANEWISE(Reals) Reals excessOf(const Reals* corners, Reals pastU, Reals pastV, float threshold) {
  const Reals low = corners[0] + pastU * (corners[1] - corners[0]);
  const Reals high = corners[2] + pastU * (corners[3] - corners[2]);
  return atLeast(low - threshold + pastV * (high - low), (Reals){0.0f});
}

WX_END_MATH
