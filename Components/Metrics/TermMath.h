#pragma once

// What every sampled metric shares: the way from a sample of the fixed image to the moving image.
// `basisOrder` is the order of the B-spline being optimised, LinearBasis or ModeBasis.

#include "Components/Interpolators/InterpolationMath.h"
#include "Components/Interpolators/VoxelDerivativeMath.h"
#include "Components/Samplers/SamplerMath.h"
#include "Components/Transforms/ChainMath.h"
#include "Components/Transforms/LinearMath.h"
#include "Components/Transforms/ModeMath.h"
#include "Components/Transforms/SlidingMath.h"

WX_BEGIN_MATH

enum { LinearBasis = 0 };

WX_INLINE bool isGridBasis(int basisOrder) { return basisOrder > LinearBasis; }

// As a required share: the metric has a value even without a valid sample.
enum { NeedsNoSample = -1 };

// The geometry of one level. Frames start from indices of the level's fixed image.
typedef struct {
  Layout fixedLayout, movingLayout;
  MaskPlacement fixedMask, movingMask;
  Frame toBasis, toMoving;
  Box movingBuffer;
  float4 lastMovingVoxel;  // for LinearInterpolator; otherwise beyond the image
  Matrix3 derivativeToWorld, indexPerWorld;
  NodeGrid grid;
  int linkCount, parametrisation;
  float requiredShare;  // of the samples that must be valid
  int composes;         // the transform follows the initial chain, and is not added to it
  float edgeLabel;      // for EdgeDerivatives
  float pointRounding;  // how far rounding alone can leave a point from its partner
  float airValue;       // for a metric that weighs by volume
  int slidingTable;     // where that follows the parameters; 0 if the transform does not slide
} TermSetup;

typedef struct {
  WX_GLOBAL const float* fixed;
  WX_GLOBAL const float* moving;
  WX_GLOBAL const uchar* fixedMask;
  WX_GLOBAL const uchar* movingMask;
  WX_GLOBAL const ChainLink* links;
  WX_GLOBAL const float4* linkNodes;
  WX_GLOBAL const float4* parameters;
  WX_GLOBAL const uint* listedVoxels;
} TermData;

// What a metric keeps of a sample between measuring it and scattering its gradient.
typedef struct {
  float4 at;  // in the frame of the transform's basis
  float4 derivative;
  float fixed, moving;
  int isValid, padding;
} Sample;

// A point of the fixed image, and the displacement that takes it to its partner.
typedef struct {
  float4 index, displacement;
} PointPair;

// Sums over samples, merged in a fixed order.
typedef struct {
  float4 sums[2];
  long drawn, valid;
  float largestForce;  // no sample adds more to a parameter's gradient, before the metric's weight
  float padding[3];
} PartialSum;

WX_INLINE PartialSum emptyPartial(void) {
  const PartialSum partial = {{splat(0.0f), splat(0.0f)}, 0, 0, 0.0f, {0.0f, 0.0f, 0.0f}};
  return partial;
}

WX_INLINE PartialSum mergePartials(PartialSum a, PartialSum b) {
  a.sums[0] += b.sums[0];
  a.sums[1] += b.sums[1];
  a.drawn += b.drawn;
  a.valid += b.valid;
  a.largestForce = greater(a.largestForce, b.largestForce);
  return a;
}

// One metric's part of an iteration's log row.
typedef struct {
  long drawn, valid;
  float value;
  float gradientUnit;  // what one unit of its gradient sums is worth
  int isUsable, padding;
  float details[6];  // for the metric's own columns
} TermResult;

WX_INLINE TermResult termResult(const PartialSum* total, float requiredShare, float value,
                                float gradientUnit) {
  const bool hasEnough = (total->valid > 0 || requiredShare == (float)NeedsNoSample) &&
                         (float)total->valid >= requiredShare * (float)total->drawn;
  const TermResult result = {total->drawn, total->valid, value, gradientUnit, hasEnough && isfinite(value), 0,
                             {0.0f}};
  return result;
}

WX_INLINE bool slides(const TermSetup* setup, int basisOrder) {
  return basisOrder == 3 && setup->slidingTable > 0;
}

// From a place that `toBasis` gives, to the one at which the parameters are read.
WX_INLINE float4 placeInBasis(const TermSetup* setup, const TermData* data, int dim, int basisOrder,
                              float4 at) {
  return slides(setup, basisOrder) ? inPartOfLabel(data->parameters + setup->slidingTable, dim, at) : at;
}

WX_INLINE Jet basisJet(const TermSetup* setup, const TermData* data, const LinearNodes* linear, int dim,
                       int basisOrder, float4 at) {
  if (basisOrder == LinearBasis) return linearJet(linear, dim, at);
// A device takes long to compile what it then drops.
#if !defined(__OPENCL_VERSION__) || BASIS_ORDER < 0 || GRID_ORDER < 0
  if (basisOrder == ModeBasis) {
    Jet jet = zeroJet();  // metrics that need derivatives refuse modes
    jet.value = modeShift(data->parameters, dim, at);
    return jet;
  }
#endif
  return gridJet(data->parameters, &setup->grid, dim, basisOrder, at);
}

WX_INLINE float4 initialShift(const TermSetup* setup, const TermData* data, int dim, float4 index) {
  bool nearJump = false;
  return chainShift(data->links, setup->linkCount, data->linkNodes, dim, index, 0.0f, &nearJump);
}

WX_INLINE Jet initialShiftJet(const TermSetup* setup, const TermData* data, int dim, float4 index) {
  ChainProbe probe = {0.0f, false, false, false, false};
  return chainJet(data->links, setup->linkCount, data->linkNodes, &setup->indexPerWorld, dim, index, &probe);
}

// Takes a sample on from its initial shift. False if it misses the moving image or its mask.
WX_INLINE bool mapSample(const TermSetup* setup, const TermData* data, const LinearNodes* linear, int dim,
                         int basisOrder, float4 index, float4 shift, float4* at, float4* inMoving) {
  *at = placeInBasis(setup, data, dim, basisOrder, locate(&setup->toBasis, dim, index, shift));
  shift += basisJet(setup, data, linear, dim, basisOrder, *at).value;
  *inMoving = locate(&setup->toMoving, dim, index, shift);
  return isInside(&setup->movingBuffer, dim, *inMoving) &&
         isInMask(data->movingMask, &setup->movingMask, dim, index, shift);
}

WX_INLINE void readMoving(const TermSetup* setup, const TermData* data, int dim, int order, float4 inMoving,
                          Sample* sample) {
  const Interpolated moving = interpolate(data->moving, &setup->movingLayout, dim, order, inMoving);
  // On the last voxel, elastix's LinearInterpolator takes the derivative from inside, not from the mirror
  // image.
  const float4 derivative = order != 1                           ? moving.derivative
                            : inMoving == setup->lastMovingVoxel ? -moving.derivative
                                                                 : moving.derivative;
  sample->moving = moving.value;
  sample->derivative = multiply(&setup->derivativeToWorld, dim, derivative);
}

// Replaces the spline's derivative by another kind.
WX_INLINE void readVoxelDerivative(const TermSetup* setup, WX_GLOBAL const float* movingVoxels, int dim,
                                   int kind, float4 inMoving, Sample* sample) {
  const float4 derivative =
      voxelDerivative(movingVoxels, &setup->movingLayout, dim, kind, setup->edgeLabel, inMoving);
  sample->derivative = multiply(&setup->derivativeToWorld, dim, derivative);
}

// In place of the images, a sample can see how far it ends from where it should. The derivative of a
// distance has length 1 however short that is, so a miss that is only rounding would cost a whole step.
WX_INLINE void readDistance(const TermSetup* setup, float4 miss, Sample* sample) {
  const float distance = sqrt(sumOfLanes(miss * miss, 3));
  sample->fixed = 0.0f;
  sample->moving = distance;
  sample->derivative =
      distance > greater(setup->pointRounding, 2e-16f) ? miss * (1.0f / distance) : splat(0.0f);
}

// A bound on what a force whose components are at most `largest` adds to any parameter's gradient.
WX_INLINE float forceBound(int basisOrder, float4 at, float4 largest) {
  // Modes are near 1, and the rest is room for the contracted gradient.
  const float leverage = basisOrder == LinearBasis ? 1.0f + largestLane(magnitudes(at))
                         : basisOrder == ModeBasis ? 256.0f
                                                   : 1.0f;
  return 16.0f * leverage * largestLane(largest);
}

// A node's share of a gradient: fixed point on a device, so that the order of additions changes no bit.
#ifdef __OPENCL_VERSION__
typedef long4 GradientSum;
WX_INLINE float4 valueOfSum(GradientSum sum) { return convert_float4(sum); }
WX_INLINE GradientSum sumOfValue(float4 value) { return convert_long4_sat_rte(value); }
WX_INLINE GradientSum emptySum(void) { return (long4)(0); }
#else
typedef float4 GradientSum;
WX_INLINE float4 valueOfSum(GradientSum sum) { return sum; }
WX_INLINE GradientSum sumOfValue(float4 value) { return value; }
WX_INLINE GradientSum emptySum(void) { return splat(0.0f); }
#endif

WX_END_MATH
