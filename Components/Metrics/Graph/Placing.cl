// Defines: DIM, BASIS_ORDER, HAS_LINKS.

#include "Components/Metrics/Graph/VertexMath.h"

__kernel void placeVertices(GraphShape shape, SampleSet set, __global const TermSetup* restrict geometry,
                            __global const FeaturePlacement* restrict features,
                            __global const uchar* fixedMask, __global const uchar* movingMask,
                            __global const ChainLink* links, __global const float4* linkNodes,
                            __global const float4* restrict parameters, __global const uint* listedVoxels,
                            __global Vertex* restrict vertices) {
  const int number = get_global_id(0);
  if (number >= shape.count) return;
  const TermSetup setup = *geometry;
  const TermData data = {0, 0, fixedMask, movingMask, links, linkNodes, parameters, listedVoxels};
  LinearNodes linear;
  if (BASIS_ORDER == LinearBasis) linear = linearNodes(setup.parametrisation, parameters);
  vertices[number] =
      placeVertex(&shape, &set, &setup, &data, &linear, features, DIM, BASIS_ORDER, HAS_LINKS, number);
}
