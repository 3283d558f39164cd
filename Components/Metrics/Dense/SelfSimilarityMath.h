#pragma once

// The mean squared difference of the images' MIND descriptors (Heinrich et al. 2012). The filter is a
// Gaussian. A voxel's distance to the patch behind it is that patch's to the one ahead, so one plane serves
// both neighbours along an axis.

#include "Components/Metrics/Dense/DenseMath.h"

WX_BEGIN_MATH
WX_BEGIN_FORMULAS(SelfSimilarity)

// A voxel whose neighbour is not in the plane lies in the border, where nothing that it reads counts.
WX_INLINE long neighbourOf(const DenseSettings* settings, const DensePlanes* planes, int axis, int side) {
  const long stride = axis == 0 ? 1 : axis == 1 ? settings->layout.rowStride : settings->layout.sliceStride;
  const long voxel = planes->at + stride * (side * settings->distance);
  return voxel < 0 || voxel > planes->planeLength - PlaneAlignment ? planes->at : voxel;
}

// 0 unless both voxels are shared.
WX_LANEWISE(Reals) Reals differenceFrom(const DensePlanes* planes, int image, long other, Reals zero) {
  return (WX_HERE(images, image) - WX_NEARBY(images, image, other)) * WX_HERE(images, SharedPlane) *
         WX_NEARBY(images, SharedPlane, other);
}

// exp(-x) for x from 0 to 6, within 1e-5 of itself. The library has none for native vectors.
WX_LANEWISE(Reals) Reals decayOf(Reals x) {
  const Reals t = x * -0.0625f;
  Reals power =
      1.0f +
      t * (1.0f + t * (1.0f / 2 + t * (1.0f / 6 + t * (1.0f / 24 + t * (1.0f / 120 + t * (1.0f / 720))))));
  WX_UNROLL
  for (int i = 0; i < 4; ++i) power *= power;
  return power;
}

// Turns the distances into their excess over the least, in units of their mean, and returns one over that.
WX_LANEWISE(Reals) Reals normalise(Reals* distances, int dim, float floor) {
  Reals least = distances[0], sum = distances[0];
  WX_UNROLL
  for (int i = 1; i < 2 * dim; ++i) {
    least = distances[i] < least ? distances[i] : least;
    sum += distances[i];
  }
  const Reals perMean = 1.0f / (sum * (0.5f / (float)dim) + floor);
  WX_UNROLL
  for (int i = 0; i < 2 * dim; ++i) distances[i] = (distances[i] - least) * perMean;
  return perMean;
}

// Leaves the cost's derivative with respect to each of the warped image's distances in a spare plane.
WX_LANEWISE(Reals)
Reals compare(const DenseSettings* settings, const DensePlanes* planes, int dim, Reals zero) {
  Reals fixed[6], moving[6], forces[6];
  WX_UNROLL
  for (int i = 0; i < 2 * dim; ++i) {
    const long voxel = i % 2 == 0 ? planes->at : neighbourOf(settings, planes, i / 2, -1);
    fixed[i] = WX_NEARBY(known, i / 2, voxel);
    moving[i] = WX_NEARBY(work, i / 2, voxel);
  }
  normalise(fixed, dim, settings->fixed.floor);
  const Reals perMean = normalise(moving, dim, settings->moving.floor);
  const float perNeighbour = 0.5f / (float)dim;
  const Reals weight = WX_HERE(images, ValidPlane) * perNeighbour;
  Reals cost = zero, ofLeast = zero, ofMean = zero, ties = zero;
  WX_UNROLL
  for (int i = 0; i < 2 * dim; ++i) {
    const Reals likeness = decayOf(moving[i]), difference = likeness - decayOf(fixed[i]);
    cost += difference * difference;
    forces[i] = -2.0f * weight * difference * likeness * perMean;
    ofLeast -= forces[i];
    ofMean -= forces[i] * moving[i];
    ties += moving[i] > zero ? zero : zero + 1.0f;
  }
  ofLeast /= ties;
  WX_UNROLL
  for (int i = 0; i < 2 * dim; ++i)
    WX_SET(images, FirstDerivativePlane + dim + i,
           forces[i] + ofMean * perNeighbour + (moving[i] > zero ? zero : ofLeast));
  return weight * cost;
}

WX_LANEWISE(Reals)
void runPass(const DenseSettings* settings, const DensePlanes* planes, int dim, int pass, Reals zero,
             Reals* sums) {
  if (pass == Compare) sums[CostSum] += compare(settings, planes, dim, zero);
  Reals force = zero;
  WX_UNROLL
  for (int axis = 0; axis < dim; ++axis) {
    const long ahead = neighbourOf(settings, planes, axis, 1),
               behind = neighbourOf(settings, planes, axis, -1);
    if (pass == StartKnown) {
      const Reals difference = differenceFrom(planes, FixedPlane, ahead, zero);
      WX_SET(known, axis, difference * difference);
    } else if (pass == StartWork) {
      const Reals difference = differenceFrom(planes, WarpedPlane, ahead, zero);
      WX_SET(work, axis, difference * difference);
    } else if (pass == JoinWork) {
      const int spare = FirstDerivativePlane + dim + 2 * axis;
      WX_SET(work, axis, WX_HERE(images, spare) + WX_NEARBY(images, spare + 1, ahead));
    } else if (pass == FindForce) {
      force += differenceFrom(planes, WarpedPlane, ahead, zero) * WX_HERE(work, axis) +
               differenceFrom(planes, WarpedPlane, behind, zero) * WX_NEARBY(work, axis, behind);
    }
  }
  if (pass == FindForce) WX_SET(images, ForcePlane, 2.0f * force);
}

WX_END_FORMULAS
WX_END_MATH
