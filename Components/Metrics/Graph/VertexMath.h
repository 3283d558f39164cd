#pragma once

// A sample is a vertex of three graphs: among the fixed images' values, the moving images', and both.
// Features are numbered through the fixed images and then the moving ones.

#include "Components/Metrics/FeatureMath.h"
#include "Components/Metrics/TermMath.h"

WX_BEGIN_MATH

enum { FixedGraph, MovingGraph, JointGraph, GraphCount };

typedef struct {
  int count;
  int rowLength;  // of a feature's values: the count, in whole runs of the search
  int fixedFeatures, movingFeatures;
  int neighbours;
  float alpha;
  float tiny;  // AvoidDivisionBy
  int padding;
} GraphShape;

typedef struct {
  float4 index, shift;
  float4 at;  // in the frame of the transform's basis
  int isDrawn, isValid, padding[2];
} Vertex;

WX_INLINE bool isInFeatures(WX_GLOBAL const FeaturePlacement* features, int count, int dim,
                            const Vertex* vertex) {
  for (int i = 0; i < count; ++i) {
    const Frame toImage = features[i].toImage;
    const Box buffer = features[i].buffer;
    if (!isInside(&buffer, dim, locate(&toImage, dim, vertex->index, vertex->shift))) return false;
  }
  return true;
}

// A sample is drawn where all fixed images are, and valid where all moving ones are.
WX_INLINE Vertex placeVertex(const GraphShape* shape, const SampleSet* set, const TermSetup* setup,
                             const TermData* data, const LinearNodes* linear,
                             WX_GLOBAL const FeaturePlacement* features, int dim, int basisOrder,
                             bool hasLinks, int number) {
  Vertex vertex = {splat(0.0f), splat(0.0f), splat(0.0f), 0, 0, {0, 0}};
  vertex.isDrawn =
      drawSample(set, data->listedVoxels, data->fixedMask, &setup->fixedMask, dim, number, &vertex.index) &&
      isInFeatures(features, shape->fixedFeatures, dim, &vertex);
  if (vertex.isDrawn == 0) return vertex;
  if (hasLinks) vertex.shift = initialShift(setup, data, dim, vertex.index);
  vertex.at =
      placeInBasis(setup, data, dim, basisOrder, locate(&setup->toBasis, dim, vertex.index, vertex.shift));
  vertex.shift += basisJet(setup, data, linear, dim, basisOrder, vertex.at).value;
  vertex.isValid = isInFeatures(features + shape->fixedFeatures, shape->movingFeatures, dim, &vertex) &&
                   isInMask(data->movingMask, &setup->movingMask, dim, vertex.index, vertex.shift);
  return vertex;
}

// `values` has a row for each feature, in which all but the valid vertices are infinitely far away.
// `slopes` has a row for each vertex: each moving feature's derivative, with its value in the last lane.
WX_INLINE void readFeature(const GraphShape* shape, const FeaturePlacement* placement,
                           WX_GLOBAL const float* pixels, int feature, int dim, int order,
                           WX_GLOBAL const Vertex* vertices, int number, WX_GLOBAL float* values,
                           WX_GLOBAL float4* slopes) {
  WX_GLOBAL float* value = values + (long)feature * shape->rowLength + number;
  *value = INFINITY;
  if (number >= shape->count || vertices[number].isValid == 0) return;
  const float4 at = locate(&placement->toImage, dim, vertices[number].index, vertices[number].shift);
  const Interpolated read = interpolate(pixels, &placement->layout, dim, order, at);
  *value = read.value;
  if (feature < shape->fixedFeatures) return;
  const float4 slope = multiply(&placement->derivativeToWorld, dim, read.derivative);
  slopes[(long)number * shape->movingFeatures + feature - shape->fixedFeatures] =
      makeFloat4(lane(slope, 0), lane(slope, 1), lane(slope, 2), read.value);
}

WX_END_MATH
