#pragma once

// More ways for the first three nodes of a linear transform's parameters to give its matrix: see
// AffineForms.h. They are too slow to repeat for each sample, so the nodes are made beforehand. LinearMath.h
// takes them as nodes.

#include "Components/Transforms/LinearMath.h"

WX_BEGIN_MATH

enum {
  ParametersAreLogarithms = -1,  // the columns of the matrix's logarithm
  ParametersAreFactors = -2,     // angles, shears, and scales less one
  ParametersArePlaneFactors = -3
};
enum { ShearNode = 1, StretchNode = 2 };

WX_INLINE bool isForm(int parametrisation) { return parametrisation < ParametersAreNodes; }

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

WX_INLINE Matrix3 transposeOf(float4 a, float4 b, float4 c) {
  Matrix3 transposed;
  WX_UNROLL
  for (int i = 0; i < 3; ++i) transposed.columns[i] = makeFloat4(lane(a, i), lane(b, i), lane(c, i), 0.0f);
  return transposed;
}

// Shear a adds this row to row a.
WX_INLINE int shearedRow(int parametrisation, int a) {
  return a == 0 && parametrisation == ParametersArePlaneFactors ? 1 : (a + 2) % 3;
}

// Backwards about an axis, as elastix has it.
WX_INLINE void turnRows(float4* rows, int axis, float angle) {
  const float4 from = rows[(axis + 2) % 3], to = rows[(axis + 1) % 3];
  rows[(axis + 2) % 3] = from * cos(angle) - to * sin(angle);
  rows[(axis + 1) % 3] = from * sin(angle) + to * cos(angle);
}

// The rows of Rx Ry Rz Gx Gy Gz S.
WX_INLINE void multiplyFactors(int parametrisation, WX_GLOBAL const float4* parameters, float4* rows) {
  WX_UNROLL
  for (int a = 0; a < 3; ++a) rows[a] = unitVector(a) * (parameters[StretchNode] + 1.0f);
  WX_UNROLL
  for (int a = 2; a >= 0; --a)
    rows[a] += rows[shearedRow(parametrisation, a)] * lane(parameters[ShearNode], a);
  WX_UNROLL
  for (int a = 2; a >= 0; --a) turnRows(rows, a, lane(parameters[RotationNode], a));
}

// Takes the factors off the product from the left, and the gradient back through each.
WX_INLINE void toFactorGradient(int parametrisation, WX_GLOBAL const float4* parameters,
                                LinearNodes* gradient) {
  float4 rows[3];
  multiplyFactors(parametrisation, parameters, rows);
  Matrix3 byRows = transposeOf(gradient->nodes[0], gradient->nodes[1], gradient->nodes[2]);
  float4* pulls = byRows.columns;
  gradient->nodes[RotationNode] = gradient->nodes[ShearNode] = splat(0.0f);
  WX_UNROLL
  for (int a = 0; a < 3; ++a) {
    const int from = (a + 2) % 3, to = (a + 1) % 3;
    gradient->nodes[RotationNode] +=
        unitVector(a) * sumOfLanes(pulls[to] * rows[from] - pulls[from] * rows[to], 3);
    turnRows(rows, a, -lane(parameters[RotationNode], a));
    turnRows(pulls, a, -lane(parameters[RotationNode], a));
  }
  WX_UNROLL
  for (int a = 0; a < 3; ++a) {
    const int other = shearedRow(parametrisation, a);
    gradient->nodes[ShearNode] += unitVector(a) * sumOfLanes(pulls[a] * rows[other], 3);
    rows[a] -= rows[other] * lane(parameters[ShearNode], a);
    pulls[other] += pulls[a] * lane(parameters[ShearNode], a);
  }
  gradient->nodes[StretchNode] = makeFloat4(lane(pulls[0], 0), lane(pulls[1], 1), lane(pulls[2], 2), 0.0f);
}

// As linearNodes(), for any parametrisation.
WX_INLINE LinearNodes formNodes(int parametrisation, WX_GLOBAL const float4* parameters) {
  if (!isForm(parametrisation)) return linearNodes(parametrisation, parameters);
  Matrix3 matrix = {{parameters[0], parameters[1], parameters[2]}};
  if (parametrisation == ParametersAreLogarithms) {
    Matrix3 unused = matrix;
    matrix = exponentialLessOne(&matrix, &unused);
  } else {
    float4 rows[3];
    multiplyFactors(parametrisation, parameters, rows);
    matrix = transposeOf(rows[0] - unitVector(0), rows[1] - unitVector(1), rows[2] - unitVector(2));
  }
  const LinearNodes linear = {
      {matrix.columns[0], matrix.columns[1], matrix.columns[2], parameters[TranslationNode]}};
  return linear;
}

// As toParameterGradient(). The adjoint of the exponential's derivative at L is its derivative at L'.
WX_INLINE void toFormGradient(int parametrisation, WX_GLOBAL const float4* parameters,
                              LinearNodes* gradient) {
  if (!isForm(parametrisation)) {
    toParameterGradient(parametrisation, parameters, gradient);
  } else if (parametrisation == ParametersAreLogarithms) {
    const Matrix3 transposed = transposeOf(parameters[0], parameters[1], parameters[2]);
    Matrix3 change = {{gradient->nodes[0], gradient->nodes[1], gradient->nodes[2]}};
    exponentialLessOne(&transposed, &change);
    WX_UNROLL
    for (int a = 0; a < 3; ++a) gradient->nodes[a] = change.columns[a];
  } else {
    toFactorGradient(parametrisation, parameters, gradient);
  }
}

WX_END_MATH
