#pragma once

// A linear transform being optimised, as the displacement (A - I) y + t of a point y that is measured
// from the centre of rotation. Like a grid it has nodes: the three columns of A - I, then t. Its
// parameters are four float4 as well, all zero at the start, so that small steps keep their digits.

#include "Components/Transforms/GridMath.h"

WX_BEGIN_MATH

enum { LinearNodeCount = 4, TranslationNode = 3 };

// How the parameters give the nodes. For a rotation, the first float4 holds the angles about x, y and z, or
// a versor. If it is scaled, the second starts with the scale less one.
enum {
  ParametersAreNodes = 0,
  ParametersAreTranslation = 1,
  ParametersAreEuler = 2,  // rotations from here on
  ParametersAreScaledEuler = 3,
  ParametersAreScaledVersor = 4
};
enum { RotationNode = 0, ScaleNode = 1 };

typedef struct {
  float4 nodes[LinearNodeCount];
} LinearNodes;

// A = Rz Rx Ry. Column a of `axes` is the world axis that angle a turns about.
WX_INLINE Matrix3 eulerRotation(float4 angles, Matrix3* axes) {
  const float cx = cos(lane(angles, 0)), cy = cos(lane(angles, 1)), cz = cos(lane(angles, 2));
  const float sx = sin(lane(angles, 0)), sy = sin(lane(angles, 1)), sz = sin(lane(angles, 2));
  const float4 x = makeFloat4(cz, sz, 0.0f, 0.0f);
  const float4 y = makeFloat4(-sz * cx, cz * cx, sx, 0.0f);
  const float4 z = crossProduct(x, y);
  const Matrix3 turnedAbout = {{x, y, unitVector(2)}};
  *axes = turnedAbout;
  const Matrix3 rotation = {{x * cy - z * sy, y, x * sy + z * cy}};
  return rotation;
}

// A versor is the vector part of a unit quaternion; one that is too long is shortened. Column a of `axes`
// is the angular velocity per unit of its component a.
WX_INLINE Matrix3 versorRotation(float4 versor, Matrix3* axes) {
  const float squaredLength = sumOfLanes(versor * versor, 3);
  versor *= 1.0f / sqrt(greater(squaredLength, 1.0f));
  const float w = sqrt(greater(1.0f - squaredLength, 2e-10f));
  Matrix3 rotation;
  WX_UNROLL
  for (int a = 0; a < 3; ++a) {
    const float4 across = crossProduct(versor, unitVector(a));
    rotation.columns[a] = unitVector(a) + (across * w + crossProduct(versor, across)) * 2.0f;
    axes->columns[a] = (unitVector(a) * w + versor * (lane(versor, a) / w) + across) * 2.0f;
  }
  return rotation;
}

WX_INLINE Matrix3 rotationOf(int parametrisation, float4 turn, Matrix3* axes) {
  return parametrisation == ParametersAreScaledVersor ? versorRotation(turn, axes)
                                                      : eulerRotation(turn, axes);
}

WX_INLINE LinearNodes linearNodes(int parametrisation, WX_GLOBAL const float4* parameters) {
  LinearNodes linear = {{parameters[0], parameters[1], parameters[2], parameters[TranslationNode]}};
  if (parametrisation >= ParametersAreEuler) {
    Matrix3 axes;
    const Matrix3 rotation = rotationOf(parametrisation, parameters[RotationNode], &axes);
    const float growth = lane(parameters[ScaleNode], 0);
    WX_UNROLL
    for (int a = 0; a < 3; ++a)
      linear.nodes[a] = rotation.columns[a] - unitVector(a) + rotation.columns[a] * growth;
  }
  return linear;
}

// Turns a gradient with respect to the nodes into one with respect to the parameters.
WX_INLINE void toParameterGradient(int parametrisation, WX_GLOBAL const float4* parameters,
                                   LinearNodes* gradient) {
  if (parametrisation == ParametersAreTranslation)
    gradient->nodes[0] = gradient->nodes[1] = gradient->nodes[2] = splat(0.0f);
  if (parametrisation < ParametersAreEuler) return;
  Matrix3 axes;
  const Matrix3 rotation = rotationOf(parametrisation, parameters[RotationNode], &axes);
  float4 torque = splat(0.0f), outward = splat(0.0f);
  WX_UNROLL
  for (int a = 0; a < 3; ++a) {
    torque += crossProduct(rotation.columns[a], gradient->nodes[a]);
    outward += rotation.columns[a] * gradient->nodes[a];
    gradient->nodes[a] = splat(0.0f);
  }
  torque *= 1.0f + lane(parameters[ScaleNode], 0);
  WX_UNROLL
  for (int a = 0; a < 3; ++a)
    gradient->nodes[RotationNode] += unitVector(a) * sumOfLanes(torque * axes.columns[a], 3);
  if (parametrisation != ParametersAreEuler)
    gradient->nodes[ScaleNode] = unitVector(0) * sumOfLanes(outward, 3);
}

WX_INLINE Jet linearJet(const LinearNodes* linear, int dim, float4 at) {
  Jet jet = zeroJet();
  jet.value = linear->nodes[TranslationNode];
  WX_UNROLL
  for (int a = 0; a < dim; ++a) {
    jet.value += linear->nodes[a] * lane(at, a);
    jet.first[a] = linear->nodes[a];
  }
  return jet;
}

// The transpose of linearJet().
WX_INLINE void addLinearForce(LinearNodes* gradient, int dim, const Jet* force, float4 at) {
  gradient->nodes[TranslationNode] += force->value;
  WX_UNROLL
  for (int a = 0; a < dim; ++a) gradient->nodes[a] += force->value * lane(at, a) + force->first[a];
}

WX_END_MATH
