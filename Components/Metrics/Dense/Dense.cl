// The loops of a dense metric, whose header comes first. Defines: DIM, GRID_ORDER, PARAMETRISATION,
// MOVING_ORDER, HAS_LINKS. Each program serves a linear transform too, so that an affine stage and a field
// share one.

#include "Common/Compute/GridItems.cl"
#include "Common/Compute/Sums.cl"
#include "Components/Metrics/Dense/DenseMath.h"
#include "Components/Metrics/Dense/GatherMath.h"
#include "Components/Metrics/TermMath.h"

DEFINE_GROUP_REDUCTION(groupPartial, PartialSum, mergePartials)
DEFINE_GROUP_REDUCTION(groupMoments, LinearNodes, mergeMoments)

// The arguments have no room for all DenseSettings. `scaling` is the centre and the scale of either side.
__kernel void warpDensely(TermSetup setup, Layout layout, float4 scaling, long planeLength, int loadsFixed,
                          int isLinear, __global const float* restrict fixed,
                          __global const float* restrict moving, __global const uchar* fixedMask,
                          __global const uchar* movingMask, __global const ChainLink* links,
                          __global const float4* linkNodes, __global const float4* restrict parameters,
                          __global float* restrict images) {
  if (get_global_id(0) >= layout.size.x * layout.size.y * layout.size.z) return;
  const DenseSettings settings = {.layout = layout,
                                  .planeLength = planeLength,
                                  .fixed = {scaling.x, scaling.y},
                                  .moving = {scaling.z, scaling.w}};
  const TermData data = {fixed, moving, fixedMask, movingMask, links, linkNodes, parameters, 0};
  const int4 voxel = nodeAt(settings.layout.size, get_global_id(0));
  if (loadsFixed) loadFixedVoxel(&setup, &data, &settings, DIM, voxel, images);
  const DensePlanes planes = {images, 0, 0, settings.planeLength, offsetOf(&settings.layout, DIM, voxel)};
  if (fixedMask && images[SharedPlane * planes.planeLength + planes.at] == 0.0f) return;

  const float4 index = toFloat4(voxel),
               shift = HAS_LINKS ? initialShift(&setup, &data, DIM, index) : splat(0.0f);
  float4 at, inMoving;
  bool isValid;
  if (isLinear) {
    const LinearNodes linear = linearNodes(PARAMETRISATION, parameters);
    isValid = mapSample(&setup, &data, &linear, DIM, LinearBasis, index, shift, &at, &inMoving);
  } else {
    isValid = mapSample(&setup, &data, 0, DIM, GRID_ORDER, index, shift, &at, &inMoving);
  }
  const float4 held = clamped4(inMoving, lastPositionIn(&setup.movingLayout));
  const Interpolated read = interpolate(moving, &setup.movingLayout, DIM, MOVING_ORDER, held);
  const float valid = isValid ? 1.0f : 0.0f;
  const float4 free = held == inMoving ? splat(valid) : splat(0.0f);
  const float pulls[3] = {free.x, free.y, free.z},
              derivative[3] = {read.derivative.x, read.derivative.y, read.derivative.z};
  storeWarped(&settings, &planes, DIM, 1.0f, valid, pulls, read.value, derivative);
}

// Each group leaves a partial sum.
__kernel void runDensePass(int pass, DenseSettings settings, __global float* restrict images,
                           __global float* restrict known, __global float* restrict work,
                           __global PartialSum* partials) {
  __local float4 scratch[MaxGroup];
  float sums[4] = {0.0f, 0.0f, 0.0f, 0.0f};
  for (long at = get_global_id(0); at < settings.planeLength; at += get_global_size(0)) {
    const DensePlanes planes = {images, known, work, settings.planeLength, at};
    runPass(&settings, &planes, DIM, pass, 0.0f, sums);
    runCommonPass(&settings, &planes, pass, 0.0f, sums);
  }
  const float4 total = groupSum(makeFloat4(sums[0], sums[1], sums[2], sums[3]), scratch);
  if (pass >= Compare && get_local_id(0) == 0) partials[get_group_id(0)] = partialOf(total);
}

#define FINISHING_ARGUMENTS                                                                    \
  int resultIndex, float requiredShare, int partialCount, __global const PartialSum *partials, \
      __global TermResult *results

// For a whole group. A `unit` of 0 stands for that which is in the result already.
WX_INLINE void finishInGroup(FINISHING_ARGUMENTS, float unit, __local PartialSum* scratch) {
  const PartialSum total = groupPartialOfAll(partials, partialCount, emptyPartial(), scratch);
  if (get_local_id(0) == 0)
    results[resultIndex] =
        denseResult(&total, requiredShare, unit > 0.0f ? unit : results[resultIndex].gradientUnit);
}

// `at` points to a voxel in the first plane.
WX_INLINE float4 pullAt(__global const float* at, long planeLength) {
  __global const float* derivative = at + FirstDerivativePlane * planeLength;
  return makeFloat4(derivative[0], derivative[planeLength], DIM > 2 ? derivative[2 * planeLength] : 0.0f,
                    0.0f) *
         at[ForcePlane * planeLength];
}

// These two give a team member's share of a node's voxels: some slices, or in 2-D some rows; or some columns.
WX_INLINE float4 pullOfSlices(const Gathering* plan, const DenseSettings* settings,
                              __global const float* images, int4 node, int member, int team) {
  const VoxelBox box = voxelsOfNode(plan, settings->layout.size, node);
  float4 sum = splat(0.0f);
  _Pragma("unroll 1") for (int z = box.first.z + (DIM > 2 ? member : 0); z < box.end.z; z += team) {
    _Pragma("unroll 1") for (int y = box.first.y + (DIM > 2 ? 0 : member);
                             y<box.end.y; y += DIM> 2 ? 1 : team) {
      __global const float* row = images + offsetOf(&settings->layout, DIM, (int4)(0, y, z, 0));
      const float ofRow = shareOfVoxel(plan, 1, node.y, y) * shareOfVoxel(plan, 2, node.z, z);
      // Four loads at a time hide each other's latency.
      _Pragma("unroll 1") for (int x = box.first.x; x < box.end.x; x += 4) {
        WX_UNROLL
        for (int i = 0; i < 4; ++i)
          sum += pullAt(row + min(x + i, box.end.x - 1), settings->planeLength) *
                 (x + i < box.end.x ? ofRow * shareOfVoxel(plan, 0, node.x, x + i) : 0.0f);
      }
    }
  }
  return sum;
}

WX_INLINE float4 pullOfColumns(const Gathering* plan, const DenseSettings* settings,
                               __global const float* images, int4 node, int member, int team) {
  const VoxelBox box = voxelsOfNode(plan, settings->layout.size, node);
  float4 sum = splat(0.0f);
  _Pragma("unroll 1") for (int x = box.first.x + member; x < box.end.x; x += team) {
    _Pragma("unroll 1") for (int z = box.first.z; z < box.end.z; ++z) {
      __global const float* column = images + offsetOf(&settings->layout, DIM, (int4)(x, 0, z, 0));
      const float ofColumn = shareOfVoxel(plan, 0, node.x, x) * shareOfVoxel(plan, 2, node.z, z);
      _Pragma("unroll 1") for (int y = box.first.y; y < box.end.y; y += 4) {
        WX_UNROLL
        for (int i = 0; i < 4; ++i)
          sum +=
              pullAt(column + min(y + i, box.end.y - 1) * settings->layout.rowStride, settings->planeLength) *
              (y + i < box.end.y ? ofColumn * shareOfVoxel(plan, 1, node.y, y + i) : 0.0f);
      }
    }
  }
  return sum;
}

// The first group finishes the metric. In the others a node has a team of work-items. In wide cells those lie
// side by side along x, so that their loads do too.
__kernel void gatherForces(FINISHING_ARGUMENTS, Gathering plan, float unit, DenseSettings settings,
                           int nodeCount, int team, int isWide, __global const float* restrict images,
                           __global GradientSum* restrict gradient, long firstNode) {
  __local PartialSum scratch[MaxGroup];
  __local float4 shares[MaxGroup];
  if (get_group_id(0) == 0) {
    finishInGroup(resultIndex, requiredShare, partialCount, partials, results, unit, scratch);
    return;
  }
  const int nodesPerGroup = get_local_size(0) / team;
  const int item = get_local_id(0), member = isWide ? item % team : item / nodesPerGroup;
  const int number = (get_group_id(0) - 1) * nodesPerGroup + (isWide ? item / team : item % nodesPerGroup);
  const int4 node = nodeAt(plan.nodes.size, min(number, nodeCount - 1));
  float4 sum = isWide ? pullOfColumns(&plan, &settings, images, node, member, team)
                      : pullOfSlices(&plan, &settings, images, node, member, team);
  shares[item] = sum;
  barrier(CLK_LOCAL_MEM_FENCE);
  if (member > 0 || number >= nodeCount) return;
  for (int other = 1; other < team; ++other) sum += shares[item + other * (isWide ? 1 : nodesPerGroup)];
  gradient[firstNode + number] += sumOfValue(multiply(&plan.derivativeToSums, DIM, sum));
}

// Each group leaves its moments.
__kernel void gatherMoments(Frame toBasis, DenseSettings settings, int voxelCount,
                            __global const float* restrict images, __global LinearNodes* moments) {
  __local LinearNodes scratch[MaxGroup];
  LinearNodes own = noMoments();
  _Pragma("unroll 1") for (long i = get_global_id(0); i < voxelCount; i += get_global_size(0)) {
    const int4 voxel = nodeAt(settings.layout.size, i);
    Jet force = zeroJet();
    force.value = pullAt(images + offsetOf(&settings.layout, DIM, voxel), settings.planeLength);
    addLinearForce(&own, DIM, &force, locateIndex(&toBasis, DIM, toFloat4(voxel)));
  }
  own = groupMoments(own, scratch);
  if (get_local_id(0) == 0) moments[get_group_id(0)] = own;
}

// Runs as one group. Any moments become the gradient, with a unit of their own.
__kernel void finishDensely(FINISHING_ARGUMENTS, float unit, int momentCount, Matrix3 derivativeToWorld,
                            __global const LinearNodes* moments, __global const float4* parameters,
                            __global GradientSum* gradient, long firstNode) {
  __local PartialSum scratch[MaxGroup];
  __local LinearNodes momentScratch[MaxGroup];
  const LinearNodes total = groupMomentsOfAll(moments, momentCount, noMoments(), momentScratch);
  if (momentCount > 0 && get_local_id(0) == 0) {
    const LinearNodes own = linearGradientOf(total, &derivativeToWorld, DIM, PARAMETRISATION, parameters);
    float largest = 0.0f;
    WX_UNROLL
    for (int i = 0; i < LinearNodeCount; ++i)
      largest = greater(largest, largestLane(magnitudes(own.nodes[i])));
    unit = fixedPointUnit(largest);
    WX_UNROLL
    for (int i = 0; i < LinearNodeCount; ++i)
      gradient[firstNode + i] += sumOfValue(own.nodes[i] * (1.0f / unit));
  }
  finishInGroup(resultIndex, requiredShare, partialCount, partials, results, unit, scratch);
}
