#pragma once

// Minus the squared correlation of the images in the window around each voxel. The filter is a mean; windows
// count their shared voxels only.

#include "Components/Metrics/Dense/DenseMath.h"

WX_BEGIN_MATH
WX_BEGIN_FORMULAS(LocalCorrelation)

// After FinishKnown.
enum { PerSharedPlane, FixedMeanPlane, PerFixedVariancePlane };

WX_LANEWISE(Reals) void finishKnown(const DenseSettings* settings, const DensePlanes* planes, Reals zero) {
  const Reals perShared = WX_HERE(images, SharedPlane) / atLeast(WX_HERE(known, 0), zero + 1e-9f);
  const Reals mean = WX_HERE(known, 1) * perShared;
  const Reals variance = atLeast(WX_HERE(known, 2) * perShared - mean * mean, zero) + settings->fixed.floor;
  WX_SET(known, PerSharedPlane, perShared);
  WX_SET(known, FixedMeanPlane, mean);
  WX_SET(known, PerFixedVariancePlane, 1.0f / variance);
}

// Turns the window's means of M, M^2 and F M into the factors of F, M and 1 in its force on each of its
// voxels.
WX_LANEWISE(Reals) Reals compare(const DenseSettings* settings, const DensePlanes* planes, Reals zero) {
  const Reals perShared = WX_HERE(known, PerSharedPlane), fixedMean = WX_HERE(known, FixedMeanPlane);
  const Reals mean = WX_HERE(work, 0) * perShared;
  // This floor rewards a warp for raising the contrast, so it is kept low.
  const float floor = 0.2f * settings->moving.floor;
  const Reals perVariance = 1.0f / (atLeast(WX_HERE(work, 1) * perShared - mean * mean, zero) + floor);
  const Reals covariance = WX_HERE(work, 2) * perShared - fixedMean * mean;
  const Reals ratio = covariance * WX_HERE(known, PerFixedVariancePlane) * perVariance;
  // Rounding can take it beyond 1.
  const Reals squared = -atLeast(-covariance * ratio, zero - 1.0f);
  const Reals stress = 1.0f / (1.0f - settings->emphasis * squared);
  const Reals valid = WX_HERE(images, ValidPlane);
  const Reals ofSign = covariance < zero ? zero + settings->inverseWeight : zero + 1.0f;
  const Reals weight = valid * ofSign * stress * ((1.0f - settings->emphasis) * settings->weight);
  const Reals twice = 2.0f * weight * stress * perShared;
  const Reals ofFixed = -twice * ratio, ofMoving = twice * squared * perVariance;
  WX_SET(work, 0, settings->keepsAgreement != 0 ? valid * (squared + 1.0f) - 1.0f : ofFixed);
  WX_SET(work, 1, ofMoving);
  WX_SET(work, 2, -ofFixed * fixedMean - ofMoving * mean);
  return -weight * squared;
}

WX_LANEWISE(Reals)
void runPass(const DenseSettings* settings, const DensePlanes* planes, WX_UNUSED int dim, int pass,
             Reals zero, Reals* sums) {
  if (pass == FinishKnown) finishKnown(settings, planes, zero);
  if (pass == Compare) sums[CostSum] += compare(settings, planes, zero);
  if (pass != StartKnown && pass != StartWork && pass != FindForce) return;
  const Reals fixed = WX_HERE(images, FixedPlane), moving = WX_HERE(images, WarpedPlane);
  if (pass == StartKnown) {
    WX_SET(known, 0, WX_HERE(images, SharedPlane));
    WX_SET(known, 1, fixed);
    WX_SET(known, 2, fixed * fixed);
  } else if (pass == StartWork) {
    WX_SET(work, 0, moving);
    WX_SET(work, 1, moving * moving);
    WX_SET(work, 2, fixed * moving);
  } else {
    WX_SET(images, ForcePlane, fixed * WX_HERE(work, 0) + moving * WX_HERE(work, 1) + WX_HERE(work, 2));
  }
}

WX_END_FORMULAS
WX_END_MATH
