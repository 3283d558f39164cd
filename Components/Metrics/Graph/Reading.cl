// Defines: DIM, ORDER.

#include "Components/Metrics/Graph/VertexMath.h"

__kernel void readFeatureImage(GraphShape shape, FeaturePlacement placement, int feature,
                               __global const float* restrict pixels,
                               __global const Vertex* restrict vertices, __global float* restrict values,
                               __global float4* restrict slopes) {
  const int number = get_global_id(0);
  if (number < shape.rowLength)
    readFeature(&shape, &placement, pixels, feature, DIM, ORDER, vertices, number, values, slopes);
}
