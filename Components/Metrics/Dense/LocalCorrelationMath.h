#pragma once

// Minus the squared correlation of the images in the window around each voxel. The filter is a mean; windows
// count their shared voxels only. So the filter's scale cancels, and a plain sum serves as well.

#include "Components/Metrics/Dense/DenseMath.h"

WX_BEGIN_MATH
WX_BEGIN_FORMULAS(LocalCorrelation)

// After FinishKnown.
enum { PerSharedPlane, FixedMeanPlane, PerFixedVariancePlane };

// The three planes that are filtered after the pass StartKnown or StartWork. `first` points to the voxel in
// the first plane of the images.
WX_LANEWISE(Reals)
void findTerms(WX_GLOBAL const float* first, long planeLength, int pass, Reals zero, Reals* terms) {
  const Reals fixed = loadReals(first + FixedPlane * planeLength, zero);
  const Reals other = loadReals(first + (pass == StartKnown ? SharedPlane : WarpedPlane) * planeLength, zero);
  terms[0] = other;
  terms[1] = pass == StartKnown ? fixed : other * other;
  terms[2] = fixed * (pass == StartKnown ? fixed : other);
}

WX_LANEWISE(Reals)
void finishKnown(const DenseSettings* settings, const DensePlanes* planes, const Reals* means, Reals zero) {
  const Reals perShared = WX_HERE(images, SharedPlane) / atLeast(means[0], zero + 1e-9f);
  const Reals mean = means[1] * perShared;
  const Reals variance = atLeast(means[2] * perShared - mean * mean, zero) + settings->fixed.floor;
  WX_SET(known, PerSharedPlane, perShared);
  WX_SET(known, FixedMeanPlane, mean);
  WX_SET(known, PerFixedVariancePlane, 1.0f / variance);
}

// Turns the window's means of M, M^2 and F M into the factors of F, M and 1 in its force on each of its
// voxels, and returns its cost.
WX_LANEWISE(Reals)
Reals compare(const DenseSettings* settings, const DensePlanes* planes, Reals* window, Reals zero) {
  const Reals perShared = WX_HERE(known, PerSharedPlane), fixedMean = WX_HERE(known, FixedMeanPlane);
  const Reals mean = window[0] * perShared;
  // This floor rewards a warp for raising the contrast, so it is kept low.
  const float floor = 0.2f * settings->moving.floor;
  const Reals variance = atLeast(window[1] * perShared - mean * mean, zero) + floor;
  const Reals covariance = window[2] * perShared - fixedMean * mean;
  const Reals slope = covariance * WX_HERE(known, PerFixedVariancePlane);
  // Rounding can take the correlation beyond 1.
  const Reals explained = atMost(covariance * slope, variance);
  // Neither division waits for the other.
  const Reals perVariance = 1.0f / variance, stress = variance / (variance - settings->emphasis * explained);
  const Reals squared = explained * perVariance, ratio = slope * perVariance;
  const Reals valid = WX_HERE(images, ValidPlane);
  const Reals ofSign = covariance < zero ? zero + settings->inverseWeight : zero + 1.0f;
  const Reals weight = valid * ofSign * stress * ((1.0f - settings->emphasis) * settings->weight);
  const Reals twice = 2.0f * weight * stress * perShared;
  const Reals ofFixed = -twice * ratio, ofMoving = twice * squared * perVariance;
  window[0] = settings->keepsAgreement != 0 ? valid * (squared + 1.0f) - 1.0f : ofFixed;
  window[1] = ofMoving;
  window[2] = -ofFixed * fixedMean - ofMoving * mean;
  return -weight * squared;
}

// With the counts of runCommonPass(), from planes that compare() reads anyway.
WX_LANEWISE(Reals)
void compareAndCount(const DenseSettings* settings, const DensePlanes* planes, Reals* window, Reals zero,
                     Reals* sums) {
  sums[CostSum] += compare(settings, planes, window, zero);
  sums[ValidSum] += WX_HERE(images, ValidPlane);
  sums[SharedSum] += WX_HERE(known, PerSharedPlane) > zero ? zero + 1.0f : zero;
}

WX_LANEWISE(Reals) void findForce(const DensePlanes* planes, const Reals* factors, Reals zero) {
  WX_SET(images, ForcePlane,
         WX_HERE(images, FixedPlane) * factors[0] + WX_HERE(images, WarpedPlane) * factors[1] + factors[2]);
}

WX_LANEWISE(Reals)
void runPass(const DenseSettings* settings, const DensePlanes* planes, WX_UNUSED int dim, int pass,
             Reals zero, Reals* sums) {
  if (pass == JoinWork || pass > Compare) return;
  WX_GLOBAL float* filtered = (pass <= FinishKnown ? planes->known : planes->work) + planes->at;
  Reals values[3];
  if (pass == StartKnown || pass == StartWork) {
    findTerms(planes->images + planes->at, planes->planeLength, pass, zero, values);
  } else {
    WX_UNROLL
    for (int i = 0; i < 3; ++i) values[i] = loadReals(filtered + i * planes->planeLength, zero);
  }
  if (pass == FinishKnown) finishKnown(settings, planes, values, zero);
  if (pass == FindForce) findForce(planes, values, zero);
  if (pass == FinishKnown || pass == FindForce) return;
  if (pass == Compare) sums[CostSum] += compare(settings, planes, values, zero);
  WX_UNROLL
  for (int i = 0; i < 3; ++i) storeReals(filtered + i * planes->planeLength, values[i]);
}

WX_END_FORMULAS
WX_END_MATH
