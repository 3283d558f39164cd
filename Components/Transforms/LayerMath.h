#pragma once

// The layers of a transform of a series, while it is being optimised. See Layers.h.

#include "Components/Transforms/LinearMath.h"

WX_BEGIN_MATH

// The layers that make one frame's transform.
typedef struct {
  float4 weights;
  int4 layers;
  int count, padding[3];
} LayerTaps;

// One more parametrisation, for stacks alone: the first three nodes are the matrix's logarithm.
enum { ParametersAreLogarithms = -1 };

WX_INLINE float4 timesColumn(const Matrix3* left, const Matrix3* right, int column) {
  return multiply(left, 3, right->columns[column]);
}

// exp(L) - I, by a short series for L / 64 that is then squared six times. `change` goes in as a change of
// L, and comes out as that of the exponential.
WX_INLINE Matrix3 exponentialLessOne(const Matrix3* logarithm, Matrix3* change) {
  const Matrix3 given = *change;
  Matrix3 value = {{splat(0.0f), splat(0.0f), splat(0.0f)}}, derivative = value;
  for (int term = 5; term > 0; --term) {
    const float share = 1.0f / (float)(64 * term);
    WX_UNROLL
    for (int a = 0; a < 3; ++a) {
      derivative.columns[a] =
          (given.columns[a] + timesColumn(&given, &value, a) + timesColumn(logarithm, &derivative, a)) *
          share;
      value.columns[a] = (logarithm->columns[a] + timesColumn(logarithm, &value, a)) * share;
    }
  }
  for (int squaring = 0; squaring < 6; ++squaring) {
    const Matrix3 root = value, rootDerivative = derivative;
    WX_UNROLL
    for (int a = 0; a < 3; ++a) {
      derivative.columns[a] += rootDerivative.columns[a] + timesColumn(&rootDerivative, &root, a) +
                               timesColumn(&root, &rootDerivative, a);
      value.columns[a] += root.columns[a] + timesColumn(&root, &root, a);
    }
  }
  *change = derivative;
  return value;
}

// As linearNodes(), for the parameters of one layer.
WX_INLINE LinearNodes layerNodes(int parametrisation, WX_GLOBAL const float4* parameters) {
  if (parametrisation != ParametersAreLogarithms) return linearNodes(parametrisation, parameters);
  const Matrix3 logarithm = {{parameters[0], parameters[1], parameters[2]}};
  Matrix3 unused = logarithm;
  const Matrix3 matrix = exponentialLessOne(&logarithm, &unused);
  const LinearNodes linear = {
      {matrix.columns[0], matrix.columns[1], matrix.columns[2], parameters[TranslationNode]}};
  return linear;
}

// As toParameterGradient(). The adjoint of the exponential's derivative at L is its derivative at L'.
WX_INLINE void toLayerGradient(int parametrisation, WX_GLOBAL const float4* parameters,
                               LinearNodes* gradient) {
  if (parametrisation != ParametersAreLogarithms) {
    toParameterGradient(parametrisation, parameters, gradient);
    return;
  }
  Matrix3 transposed, change;
  WX_UNROLL
  for (int a = 0; a < 3; ++a) {
    transposed.columns[a] =
        makeFloat4(lane(parameters[0], a), lane(parameters[1], a), lane(parameters[2], a), 0.0f);
    change.columns[a] = gradient->nodes[a];
  }
  exponentialLessOne(&transposed, &change);
  WX_UNROLL
  for (int a = 0; a < 3; ++a) gradient->nodes[a] = change.columns[a];
}

WX_END_MATH
