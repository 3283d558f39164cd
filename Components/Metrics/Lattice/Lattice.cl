// Defines: DIM, BASIS_ORDER, HAS_LINKS.

#include "Common/Compute/Sums.cl"
#include "Components/Metrics/Lattice/LatticeMath.h"
#include "Components/Metrics/LaunchMath.h"

DEFINE_GROUP_REDUCTION(groupPartial, PartialSum, mergePartials)

__kernel void placeRigidPoints(LatticeShape shape, __global const TermSetup* restrict geometry,
                               __global const ChainLink* links, __global const float4* linkNodes,
                               __global const float4* restrict parameters,
                               __global const RigidPoint* restrict points, __global float4* restrict shifts,
                               __global Sample* restrict samples) {
  const int number = get_global_id(0);
  if (number >= shape.pointCount) return;
  const TermSetup setup = *geometry;
  const TermData data = {0, 0, 0, 0, links, linkNodes, parameters, 0};
  shifts[number] =
      placeRigidPoint(&shape, &setup, &data, DIM, BASIS_ORDER, HAS_LINKS, points[number], samples + number);
}

// Leaves a partial sum for each group.
__kernel void pullRigidPoints(LatticeShape shape, __global const RigidPoint* restrict points,
                              __global const int* restrict numbers, __global const float4* restrict shifts,
                              __global Sample* restrict samples, __global PartialSum* restrict partials) {
  __local PartialSum scratch[MaxMeasureGroup];
  PartialSum partial = emptyPartial();
  for (int number = get_global_id(0); number < shape.pointCount; number += get_global_size(0))
    pullRigidPoint(&shape, BASIS_ORDER, points, numbers, shifts, number, samples + number, &partial);
  partial = groupPartial(partial, scratch);
  if (get_local_id(0) == 0) partials[get_group_id(0)] = partial;
}
