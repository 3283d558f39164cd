#pragma once

// A transform being optimised whose displacement is a sum of modes, each of which may reach any point: the
// kernels of a spline through landmarks with its linear part, or the displacements of other chains. Kernels
// get it as one table of float4: a ModeShape, an amplitude for each mode, and then what places the modes.

#include "Components/Transforms/ChainMath.h"
#include "Components/Transforms/LinearMath.h"

WX_BEGIN_MATH

// In place of the order of a B-spline.
enum { ModeBasis = -1 };

// For y at distance r from a landmark, the two kinds with a power p are even r^p I + outer r^(p - 2) y y'.
enum { ModesAreChains, ModesAreLogarithmic, ModesOfFirstPower, ModesOfThirdPower };

typedef struct {
  int kind;
  int count;     // of chains or landmarks; a spline has LinearNodeCount amplitudes more
  int placesAt;  // the landmarks, or the ModeChains
  int nodesAt;   // of all the chains' links
  float even, outer;
  float perReach;  // keeps a chain's share of a gradient near the size of the force
  int padding;
} ModeShape;

enum { FirstAmplitude = sizeof(ModeShape) / sizeof(float4) };

typedef struct {
  Matrix3 linear;  // with the offset, its displacement without the links
  float4 offset;
  int linksAt, linkCount, padding[2];
} ModeChain;

WX_INLINE ModeShape modeShapeIn(WX_GLOBAL const float4* table) { return *(WX_GLOBAL const ModeShape*)table; }

WX_INLINE int amplitudeCountOf(const ModeShape* shape) {
  return shape->count + (shape->kind == ModesAreChains ? 0 : LinearNodeCount);
}

WX_INLINE float4 chainMode(const ModeShape* shape, WX_GLOBAL const float4* table, int dim, int mode,
                           float4 at) {
  const ModeChain chain = ((WX_GLOBAL const ModeChain*)(table + shape->placesAt))[mode];
  bool nearJump = false;
  return multiply(&chain.linear, dim, at) + chain.offset +
         chainShift((WX_GLOBAL const ChainLink*)(table + chain.linksAt), chain.linkCount,
                    table + shape->nodesAt, dim, at, 0.0f, &nearJump);
}

// The kernel is a symmetric matrix, so this serves both amplitudes and forces.
WX_INLINE float4 kernelTimes(const ModeShape* shape, int dim, float4 offset, float4 vector) {
  const float square = greater(sumOfLanes(offset * offset, dim), 1e-24f);
  if (shape->kind == ModesAreLogarithmic) return vector * (0.5f * square * log(square));
  const float factor = shape->kind == ModesOfThirdPower ? sqrt(square) : 1.0f / sqrt(square);
  return (vector * (shape->even * square) + offset * (shape->outer * sumOfLanes(offset * vector, dim))) *
         factor;
}

WX_INLINE float4 modeShift(WX_GLOBAL const float4* table, int dim, float4 at) {
  const ModeShape shape = modeShapeIn(table);
  WX_GLOBAL const float4* amplitudes = table + FirstAmplitude;
  float4 shift = splat(0.0f);
  if (shape.kind == ModesAreChains) {
    for (int mode = 0; mode < shape.count; ++mode)
      shift += chainMode(&shape, table, dim, mode, at) * lane(amplitudes[mode], 0);
    return shift;
  }
  for (int mode = 0; mode < shape.count; ++mode)
    shift += kernelTimes(&shape, dim, at - table[shape.placesAt + mode], amplitudes[mode]);
  const LinearNodes linear = linearNodes(ParametersAreNodes, amplitudes + shape.count);
  return shift + linearJet(&linear, dim, at).value;
}

// What a force at a point adds to the gradient of one amplitude.
WX_INLINE float4 modeGradient(const ModeShape* shape, WX_GLOBAL const float4* table, int dim, int mode,
                              float4 at, float4 force) {
  if (shape->kind == ModesAreChains)
    return unitVector(0) * sumOfLanes(chainMode(shape, table, dim, mode, at) * shape->perReach * force, dim);
  if (mode < shape->count) return kernelTimes(shape, dim, at - table[shape->placesAt + mode], force);
  return force * (mode - shape->count == TranslationNode ? 1.0f : lane(at, mode - shape->count));
}

WX_END_MATH
