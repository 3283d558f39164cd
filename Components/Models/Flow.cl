// Defines: DIM.

#include "Common/Compute/GridItems.cl"
#include "Components/Models/FlowMath.h"

__kernel void runFlow(int pass, FlowGrid grid, __global float4* nodes, __global float4* step,
                      __global float* update, __global float4* composed, __global uchar* isTight) {
  if (get_global_id(0) >= grid.nodeCount) return;
  const FlowData data = {nodes, step, update, composed, isTight};
  runFlowPass(&grid, &data, DIM, pass, nodeAt(grid.nodes.layout.size, get_global_id(0)));
}
