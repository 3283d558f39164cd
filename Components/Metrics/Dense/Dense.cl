// The loops of a dense metric, whose header comes first. Defines: DIM, BASIS_ORDER, MOVING_ORDER, HAS_LINKS.

#include "Common/GridItems.cl"
#include "Common/Sums.cl"
#include "Components/Metrics/Dense/GatherMath.h"
#include "Components/Optimizers/StepMath.h"

#define MAX_GROUP 128

DEFINE_GROUP_REDUCTION(groupTally, Tally, mergeTallies)

__kernel void warpDensely(int loadsFixed, Scene scene, DenseSettings settings, int voxelCount,
                          __global const float* restrict fixed, __global const float* restrict moving,
                          __global const uchar* fixedMask, __global const uchar* movingMask,
                          __global const ChainLink* links, __global const float4* linkNodes,
                          __global const float4* restrict parameters, __global float* restrict images) {
  if (get_global_id(0) >= voxelCount) return;
  const SceneData data = {fixed, moving, fixedMask, movingMask, links, linkNodes, parameters, 0};
  const int4 voxel = nodeAt(settings.layout.size, get_global_id(0));
  if (loadsFixed) loadFixedVoxel(&scene, &data, &settings, DIM, voxel, images);
  const DensePlanes planes = {images, 0, 0, settings.planeLength, offsetOf(&settings.layout, DIM, voxel)};
  if (images[SharedPlane * planes.planeLength + planes.at] == 0.0f) return;

  LinearNodes linear;
  if (BASIS_ORDER == LinearBasis) linear = linearNodes(scene.parametrisation, parameters);
  const float4 index = toFloat4(voxel),
               shift = HAS_LINKS ? initialShift(&scene, &data, DIM, index) : splat(0.0f);
  float4 at, inMoving;
  const bool isValid = mapSample(&scene, &data, &linear, DIM, BASIS_ORDER, index, shift, &at, &inMoving);
  const float4 held = clamped4(inMoving, lastPositionIn(&scene.movingLayout));
  const Interpolated read = interpolate(moving, &scene.movingLayout, DIM, MOVING_ORDER, held);
  const float4 free = held == inMoving ? read.slope : splat(0.0f);
  const float slope[3] = {free.x, free.y, free.z};
  storeWarped(&settings, &planes, DIM, isValid ? 1.0f : 0.0f, read.value, slope, 0.0f);
}

// Each group leaves a tally.
__kernel void runDensePass(int pass, DenseSettings settings, __global float* restrict images,
                           __global float* restrict known, __global float* restrict work,
                           __global Tally* tallies) {
  __local float4 scratch[MAX_GROUP];
  float sums[4] = {0.0f, 0.0f, 0.0f, 0.0f};
  for (long at = get_global_id(0); at < settings.planeLength; at += get_global_size(0)) {
    const DensePlanes planes = {images, known, work, settings.planeLength, at};
    runPass(&settings, &planes, DIM, pass, 0.0f, sums);
    runCommonPass(&settings, &planes, pass, 0.0f, sums);
  }
  const float4 total = groupSum(makeFloat4(sums[0], sums[1], sums[2], sums[3]), scratch);
  if (pass >= Compare && get_local_id(0) == 0) tallies[get_group_id(0)] = tallyOf(total);
}

__kernel void gatherPulls(Gathering plan, DenseSettings settings, int nodeCount,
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
        __global const float* slope = row + FirstSlopePlane * length + x;
        sum += makeFloat4(slope[0], slope[length], DIM > 2 ? slope[2 * length] : 0.0f, 0.0f) *
               (row[PullPlane * length + x] * ofRow * shareOfVoxel(&plan, 0, node.x, x));
      }
    }
  }
  gradient[firstNode + get_global_id(0)] += sumOfValue(multiply(&plan.slopeToSums, DIM, sum));
}

// Runs as one group. A `unit` of 0 stands for that which the spreading has left in the result.
__kernel void finishDensely(int resultIndex, float unit, float requiredShare, int tallyCount,
                            __global const Tally* tallies, __global TermResult* results) {
  __local Tally scratch[MAX_GROUP];
  Tally total = emptyTally();
  for (int i = get_local_id(0); i < tallyCount; i += get_local_size(0))
    total = mergeTallies(total, tallies[i]);
  total = groupTally(total, scratch);
  if (get_local_id(0) == 0)
    results[resultIndex] =
        denseResult(&total, requiredShare, unit > 0.0f ? unit : results[resultIndex].gradientUnit);
}
