#pragma once

// The squared difference in tissue between a voxel and the place that it maps to (Yin, Hoffman and Lin 2009).
// That place is det J times as large, so this is mean squares with the moving value's excess over air scaled.

#include "Components/Metrics/MeanSquaresMath.h"

WX_BEGIN_MATH

// The derivatives of a matrix's determinant by its columns.
WX_INLINE Matrix3 cofactorsOf(const float4* columns, int dim) {
  const float4 third = dim > 2 ? columns[2] : unitVector(2);
  const Matrix3 cofactors = {{crossProduct(columns[1], third), crossProduct(third, columns[0]),
                              crossProduct(columns[0], columns[1])}};
  return cofactors;
}

WX_INLINE float determinantOf(const float4* columns, int dim) {
  return tripleProduct(columns[0], columns[1], dim > 2 ? columns[2] : unitVector(2));
}

// Takes a sample that has read both images, and the jet of its initial shift. Leaves the derivative of its
// new moving value in `force`.
WX_INLINE void weighByVolume(const TermSetup* setup, const TermData* data, const LinearNodes* linear, int dim,
                             int basisOrder, float4 index, Jet shift, Sample* sample, Jet* force) {
  const Jet at = locateJet(&setup->toBasis, &setup->indexPerWorld, dim, index, &shift);
  const Jet own = basisJet(setup, data, linear, dim, basisOrder, sample->at);
  addComposed(&shift, dim, &own, &at);

  // The chain's linear part is known only within the frame of the moving image, whose scale is taken out.
  const Jet inMoving = locateJet(&setup->toMoving, &setup->indexPerWorld, dim, index, &shift);
  const Matrix3* toMoving = &setup->toMoving.fromShift;
  const float voxelVolume = 1.0f / determinantOf(toMoving->columns, dim);
  const float growth = determinantOf(inMoving.first, dim) * voxelVolume;
  const Matrix3 cofactors = cofactorsOf(inMoving.first, dim);
  const float excess = sample->moving - setup->airValue;

  *force = zeroJet();
  force->value = sample->derivative * growth;
  WX_UNROLL
  for (int a = 0; a < dim; ++a) {
    float4 bySlope = splat(0.0f);  // of the shift along world axis a
    WX_UNROLL
    for (int c = 0; c < dim; ++c)
      bySlope += unitVector(c) * (sumOfLanes(toMoving->columns[c] * cofactors.columns[a], dim) * voxelVolume);
    WX_UNROLL
    for (int i = 0; i < dim; ++i) force->first[i] += bySlope * (excess * lane(at.first[a], i));
  }

  sample->moving += (growth - 1.0f) * excess;
  sample->derivative = magnitudes(force->value);  // stands in for the force in forceBound()
  WX_UNROLL
  for (int i = 0; i < dim; ++i)
    sample->derivative = greater4(sample->derivative, magnitudes(force->first[i]));
}

WX_END_MATH
