#pragma once

// What dense metrics share. They work on planes of the fixed image's grid, in passes
// that treat each voxel alike: one at a time on a device, and a vector of them natively. A metric's header
// supplies runPass(settings, planes, dim, pass, sums).

#include "Common/Compute/RealsMath.h"
#include "Components/Metrics/TermMath.h"
#include "Components/Transforms/NeighbourMath.h"

WX_BEGIN_MATH

// Shared: in the fixed image and its mask. Valid: also mapped into the moving image and its mask. These two
// are 1 or 0. The force is the derivative of the sum of all costs with respect to the warped value. A
// derivative for each axis of the moving image follows, and then the metric's spare planes.
enum { SharedPlane, ValidPlane, FixedPlane, WarpedPlane, ForcePlane, FirstDerivativePlane };

// Those from Compare on leave sums. The filters lie between them.
enum { StartKnown, FinishKnown, StartWork, JoinWork, FindForce, Compare, SumValues, SumDeviations };

// Rows are padded to a multiple of this.
enum { PlaneAlignment = 8 };

// An image's values become (value - centre) * scale.
typedef struct {
  float centre, scale;
  float mean;   // after that
  float floor;  // is added to its local variances
} DenseSide;

typedef struct {
  Layout layout;  // of the image's voxels in a plane
  long planeLength;
  int narrowRadius;  // of a local correlation whose windows are summed within its passes, or 0
  int distance;      // to the neighbours that a metric reads
  float weight;      // of every voxel's cost
  float emphasis, inverseWeight;
  int keepsAgreement;  // Compare then leaves that in the first plane of `work`, and no gradient can follow
  DenseSide fixed, moving;
} DenseSettings;

// At one voxel. `known` is filtered once for the fixed image, and `work` twice in each evaluation.
typedef struct {
  WX_GLOBAL float* images;
  WX_GLOBAL float* known;
  WX_GLOBAL float* work;
  long planeLength, at;
} DensePlanes;

// These expect `planes`, and a Reals `zero`.
#define WX_NEARBY(buffer, plane, voxel) \
  loadReals(planes->buffer + (plane)*planes->planeLength + (voxel), zero)
#define WX_HERE(buffer, plane) WX_NEARBY(buffer, plane, planes->at)
#define WX_SET(buffer, plane, values) \
  storeReals(planes->buffer + (plane)*planes->planeLength + planes->at, values)

// The metric's own first sum is that of the costs.
enum { CostSum = 0, FixedSum = 0, MovingSum = 1, ValidSum = 2, SharedSum = 3 };

// The passes and sums that do not depend on the metric.
WX_LANEWISE(Reals)
void runCommonPass(const DenseSettings* settings, const DensePlanes* planes, int pass, Reals zero,
                   Reals* sums) {
  if (pass < Compare) return;
  const Reals valid = WX_HERE(images, ValidPlane);
  sums[ValidSum] += valid;
  sums[SharedSum] += WX_HERE(images, SharedPlane);
  if (pass == Compare) return;
  const Reals fixed = WX_HERE(images, FixedPlane) - settings->fixed.mean;
  const Reals moving = WX_HERE(images, WarpedPlane) - settings->moving.mean;
  sums[FixedSum] += valid * (pass == SumValues ? fixed : atLeast(fixed, -fixed));
  sums[MovingSum] += valid * (pass == SumValues ? moving : atLeast(moving, -moving));
}

WX_INLINE void loadFixedVoxel(const TermSetup* setup, const TermData* data, const DenseSettings* settings,
                              int dim, int4 voxel, WX_GLOBAL float* images) {
  if (!isInMask(data->fixedMask, &setup->fixedMask, dim, toFloat4(voxel), splat(0.0f))) return;
  images += offsetOf(&settings->layout, dim, voxel);
  images[SharedPlane * settings->planeLength] = 1.0f;
  images[FixedPlane * settings->planeLength] =
      (data->fixed[offsetOf(&setup->fixedLayout, dim, voxel)] - settings->fixed.centre) *
      settings->fixed.scale;
}

// Beyond the moving image a voxel reads its edge, so that windows see no step there. Only valid voxels exert
// a force, and only along the axes where they are not held at the edge. `pulls` is 1 for those, or else 0.
WX_LANEWISE(Reals)
void storeWarped(const DenseSettings* settings, const DensePlanes* planes, int dim, Reals shared, Reals valid,
                 const Reals* pulls, Reals value, const Reals* derivative) {
  WX_SET(images, ValidPlane, valid);
  WX_SET(images, WarpedPlane, shared * (value - settings->moving.centre) * settings->moving.scale);
  WX_UNROLL
  for (int axis = 0; axis < dim; ++axis)
    WX_SET(images, FirstDerivativePlane + axis, pulls[axis] * derivative[axis] * settings->moving.scale);
}

// For sums of single passes, which count exactly in float.
WX_INLINE PartialSum partialOf(float4 sums) {
  PartialSum partial = emptyPartial();
  partial.sums[0] = sums;
  partial.valid = (long)lane(sums, ValidSum);
  partial.drawn = (long)lane(sums, SharedSum);
  return partial;
}

// `unit` is that of the sums of the forces.
WX_INLINE TermResult denseResult(const PartialSum* total, float requiredShare, float unit) {
  const float perVoxel = 1.0f / greater((float)total->valid, 1.0f);
  return termResult(total, requiredShare, lane(total->sums[0], CostSum) * perVoxel, unit * perVoxel);
}

WX_END_MATH
