// The loops of a dense metric, whose header comes first. Defines: DIM, BASIS_ORDER, MOVING_ORDER, HAS_LINKS.

#include "Common/Compute/GridItems.cl"
#include "Common/Compute/Sums.cl"
#include "Components/Metrics/Dense/DenseMath.h"
#include "Components/Metrics/Dense/GatherMath.h"
#include "Components/Metrics/TermMath.h"

DEFINE_GROUP_REDUCTION(groupPartial, PartialSum, mergePartials)

__kernel void warpDensely(int loadsFixed, TermSetup setup, DenseSettings settings, int voxelCount,
                          __global const float* restrict fixed, __global const float* restrict moving,
                          __global const uchar* fixedMask, __global const uchar* movingMask,
                          __global const ChainLink* links, __global const float4* linkNodes,
                          __global const float4* restrict parameters, __global float* restrict images) {
  if (get_global_id(0) >= voxelCount) return;
  const TermData data = {fixed, moving, fixedMask, movingMask, links, linkNodes, parameters, 0};
  const int4 voxel = nodeAt(settings.layout.size, get_global_id(0));
  if (loadsFixed) loadFixedVoxel(&setup, &data, &settings, DIM, voxel, images);
  const DensePlanes planes = {images, 0, 0, settings.planeLength, offsetOf(&settings.layout, DIM, voxel)};
  if (images[SharedPlane * planes.planeLength + planes.at] == 0.0f) return;

  LinearNodes linear;
  if (BASIS_ORDER == LinearBasis) linear = linearNodes(setup.parametrisation, parameters);
  const float4 index = toFloat4(voxel),
               shift = HAS_LINKS ? initialShift(&setup, &data, DIM, index) : splat(0.0f);
  float4 at, inMoving;
  const bool isValid = mapSample(&setup, &data, &linear, DIM, BASIS_ORDER, index, shift, &at, &inMoving);
  const float4 held = clamped4(inMoving, lastPositionIn(&setup.movingLayout));
  const Interpolated read = interpolate(moving, &setup.movingLayout, DIM, MOVING_ORDER, held);
  const float4 free = held == inMoving ? read.derivative : splat(0.0f);
  const float derivative[3] = {free.x, free.y, free.z};
  storeWarped(&settings, &planes, DIM, isValid ? 1.0f : 0.0f, read.value, derivative, 0.0f);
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

__kernel void gatherForces(Gathering plan, DenseSettings settings, int nodeCount,
                           __global const float* restrict images, __global GradientSum* restrict gradient,
                           long firstNode) {
  if (get_global_id(0) >= nodeCount) return;
  const int4 node = nodeAt(plan.nodes.size, get_global_id(0));
  const VoxelBox box = voxelsOfNode(&plan, settings.layout.size, node);
  const long length = settings.planeLength;
  float4 sum = splat(0.0f);
  for (int z = box.first.z; z < box.end.z; ++z) {
    for (int y = box.first.y; y < box.end.y; ++y) {
      __global const float* row = images + offsetOf(&settings.layout, DIM, (int4)(0, y, z, 0));
      const float ofRow = shareOfVoxel(&plan, 1, node.y, y) * shareOfVoxel(&plan, 2, node.z, z);
      for (int x = box.first.x; x < box.end.x; ++x) {
        __global const float* derivative = row + FirstDerivativePlane * length + x;
        sum += makeFloat4(derivative[0], derivative[length], DIM > 2 ? derivative[2 * length] : 0.0f, 0.0f) *
               (row[ForcePlane * length + x] * ofRow * shareOfVoxel(&plan, 0, node.x, x));
      }
    }
  }
  gradient[firstNode + get_global_id(0)] += sumOfValue(multiply(&plan.derivativeToSums, DIM, sum));
}

// Runs as one group. A `unit` of 0 stands for that which the scattering has left in the result.
__kernel void finishDensely(int resultIndex, float unit, float requiredShare, int partialCount,
                            __global const PartialSum* partials, __global TermResult* results) {
  __local PartialSum scratch[MaxGroup];
  const PartialSum total = groupPartialOfAll(partials, partialCount, emptyPartial(), scratch);
  if (get_local_id(0) == 0)
    results[resultIndex] =
        denseResult(&total, requiredShare, unit > 0.0f ? unit : results[resultIndex].gradientUnit);
}
