// Defines: DIM.

#include "Common/Compute/GridItems.cl"
#include "Components/Starts/StartMath.h"

__kernel void orientBoxes(OrientedBoxes boxes, int pointCount, __global const IndexMap* maps,
                          __global const float4* gradients, __global int* bins, __global float* weights) {
  const int item = get_global_id(0), perBox = boxes.size.x * boxes.size.y * boxes.size.z;
  if (item >= pointCount) return;
  const IndexMap map = maps[item / perBox];
  orientPoint(&boxes, &map, gradients, DIM, nodeAt(boxes.size, item % perBox), bins + item, weights + item);
}

__kernel void fitPatches(PatchPairs pairs, __global const IndexMap* maps, __global const int4* corners,
                         __global const float* first, __global const float* second, __global PatchFit* fits) {
  const int item = get_global_id(0);
  if (item >= pairs.patchCount * pairs.mapCount) return;
  const IndexMap map = maps[item / pairs.patchCount];
  fits[item] = fitPatch(&pairs, &map, first, second, DIM, corners[item % pairs.patchCount]);
}
