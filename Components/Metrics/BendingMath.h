#pragma once

// The mean squared second derivative of the whole transform, along the world's axes.

#include "Components/Metrics/MeanValueMath.h"

WX_BEGIN_MATH

// Leaves the sample's energy in `sample->moving`, and half its derivative in `force`. Returns whether
// the sample counts: only the moving mask rejects one.
WX_INLINE bool measureBending(const TermSetup* setup, const TermData* data, const LinearNodes* linear,
                              int dim, int basisOrder, float4 index, Jet shift, Sample* sample, Jet* force) {
  Jet at = locateJet(&setup->toBasis, &setup->indexPerWorld, dim, index, &shift);
  at.value = placeInBasis(setup, data, dim, basisOrder, at.value);
  const Jet own = basisJet(setup, data, linear, dim, basisOrder, at.value);
  addComposed(&shift, dim, &own, &at);

  float4 squares = splat(0.0f);
  *force = zeroJet();
  WX_UNROLL
  for (int a = 0; a < dim; ++a) {
    WX_UNROLL
    for (int b = a; b < dim; ++b) {
      const float4 counted = shift.second[pairIndex(a, b)] * (a == b ? 1.0f : 2.0f);
      squares += counted * shift.second[pairIndex(a, b)];
      WX_UNROLL
      for (int i = 0; i < dim; ++i) {
        force->first[i] += counted * lane(at.second[pairIndex(a, b)], i);
        WX_UNROLL
        for (int j = i; j < dim; ++j)
          force->second[pairIndex(i, j)] += counted * secondDerivativeWeight(&at, a, b, i, j);
      }
    }
  }

  sample->at = at.value;
  sample->moving = sumOfLanes(squares, dim);
  sample->derivative = splat(0.0f);  // stands in for the force in forceBound()
  WX_UNROLL
  for (int a = 0; a < 3; ++a) sample->derivative = greater4(sample->derivative, magnitudes(force->first[a]));
  WX_UNROLL
  for (int pair = 0; pair < 6; ++pair)
    sample->derivative = greater4(sample->derivative, magnitudes(force->second[pair]));
  return isInMask(data->movingMask, &setup->movingMask, dim, index, shift.value);
}

// As in elastix, a transform that is added to its initial chain is penalised for its own bending alone.
WX_INLINE Jet initialJet(const TermSetup* setup, const TermData* data, int dim, float4 index) {
  const Jet shift = initialShiftJet(setup, data, dim, index);
  Jet straight = zeroJet();
  straight.value = shift.value;
  return setup->composes ? shift : straight;
}

WX_END_MATH
