#pragma once

// The penalties on meshes. The host takes each vertex through the initial chain once, in double, so an
// evaluation only adds the displacement of the transform being optimised.

#include "Components/Metrics/TermMath.h"

WX_BEGIN_MATH

typedef struct {
  float4 at;  // in the frame of the transform's basis
  float4 position;
} MeshVertex;

WX_INLINE MeshVertex movedVertex(const TermSetup* setup, const TermData* data, const LinearNodes* linear,
                                 int dim, int basisOrder, MeshVertex vertex) {
  vertex.at = placeInBasis(setup, data, dim, basisOrder, vertex.at);
  vertex.position += basisJet(setup, data, linear, dim, basisOrder, vertex.at).value;
  return vertex;
}

WX_INLINE float dotProduct(float4 a, float4 b) { return sumOfLanes(a * b, 3); }
WX_INLINE float4 withLastLane(float4 v, float last) {
  return makeFloat4(lane(v, 0), lane(v, 1), lane(v, 2), last);
}

// Makes a sample of a vertex, and counts it.
WX_INLINE void pushVertex(int basisOrder, float4 at, float4 force, WX_GLOBAL Sample* sample,
                          PartialSum* partial) {
  const Sample own = {at, force, 0.0f, 0.0f, 1, 0};
  *sample = own;
  partial->drawn += 1;
  partial->valid += 1;
  partial->largestForce = greater(partial->largestForce, forceBound(basisOrder, at, magnitudes(force)));
}

// MissingStructurePenalty (Berendsen et al. 2014): the sum of |det| over all cells, of their corners as seen
// from the centroid of their mesh. That is 6 times the volume, or twice the area, of a convex mesh.

typedef struct {
  int mesh, firstCell, endCell;
} Fan;  // of the cells around a vertex

typedef struct {
  int second, third;
} OtherCorners;

// As in elastix the centroid counts as fixed, which is exact for a closed mesh that it sees all of.
WX_INLINE void pushByVolume(WX_GLOBAL const MeshVertex* vertices, Fan fan,
                            WX_GLOBAL const OtherCorners* cells, float4 centroid, int dim, int basisOrder,
                            int number, WX_GLOBAL Sample* samples, PartialSum* partial) {
  const MeshVertex own = vertices[number];
  const float4 first = own.position - centroid;
  float4 force = splat(0.0f);
  float sum = 0.0f;
  for (int cell = fan.firstCell; cell < fan.endCell; ++cell) {
    // The short edges keep more digits than the corners would.
    const float4 edge = vertices[cells[cell].second].position - own.position;
    const float4 other = dim > 2 ? vertices[cells[cell].third].position - own.position : unitVector(2);
    const float4 normal = crossProduct(edge, other);
    const float determinant = dotProduct(first, normal);
    const float sign = determinant > 1e-5f ? 1.0f : determinant < -1e-5f ? -1.0f : 0.0f;
    force += (normal + crossProduct(first, dim > 2 ? other - edge : other)) * sign;
    sum += fabs(determinant);
  }
  pushVertex(basisOrder, own.at, force, samples + number, partial);
  partial->sums[0] += unitVector(0) * (sum / (float)dim);
}

// StatisticalShapePenalty (Berendsen et al. 2013): the Mahalanobis distance of a shape from the mean. Shapes
// and modes have a row for each vertex, and if they are normalised two more: the centroid and the size.

typedef struct {
  float4 centroidScale;  // scales are one over the deviations that regularise the covariance
  float vertexScale, sizeScale;
  float restWeight;  // of what lies outside the modes
  float cutOff, sharpness;
  int vertices, rows, modes;
} ShapeSettings;

WX_INLINE float4 scaleOfRow(const ShapeSettings* shape, int row) {
  return row == shape->vertices ? shape->centroidScale
                                : splat(row < shape->vertices ? shape->vertexScale : shape->sizeScale);
}

// A spread is a centroid, with the size in its last lane. Without normalisation it changes nothing.
WX_INLINE float4 spreadOf(const ShapeSettings* shape, float4 centroid, float squares) {
  if (shape->rows == shape->vertices) return withLastLane(splat(0.0f), 1.0f);
  return withLastLane(centroid, sqrt(squares / (float)shape->vertices));
}

WX_INLINE float4 normalisedBy(float4 spread, float4 position) {
  return withLastLane(position - spread, 0.0f) / lane(spread, 3);
}

WX_INLINE float4 differenceOfRow(const ShapeSettings* shape, WX_GLOBAL const MeshVertex* vertices,
                                 WX_GLOBAL const float4* mean, float4 spread, int row) {
  const float4 own = row < shape->vertices    ? normalisedBy(spread, vertices[row].position)
                     : row == shape->vertices ? withLastLane(spread, 0.0f)
                                              : unitVector(0) * lane(spread, 3);
  return (own - mean[row]) * scaleOfRow(shape, row);
}

// Half the gradient of the squared distance, with the row's share of that in the last lane. The modes' part
// is taken off the difference, and not off its square, which would cancel.
WX_INLINE float4 pullOfRow(const ShapeSettings* shape, WX_GLOBAL const float4* differences,
                           WX_GLOBAL const float4* modes, WX_GLOBAL const float* amplitudes,
                           WX_GLOBAL const float* weights, int row) {
  float4 rest = differences[row], pull = splat(0.0f);
  for (int mode = 0; mode < shape->modes; ++mode) {
    const float4 part = modes[(long)mode * shape->rows + row] * amplitudes[mode];
    rest -= part;
    pull += part * weights[mode];
  }
  return withLastLane((pull + rest * shape->restWeight) * scaleOfRow(shape, row),
                      dotProduct(pull, differences[row]) + shape->restWeight * dotProduct(rest, rest));
}

typedef struct {
  float4 spread, common;  // a vertex's force is factor * its pull + common + outwards * its normalised place
  float value, factor, outwards;
} ShapeOutcome;

// `total` is the sum of the vertices' pulls, and `radial` that of their products with the normalised places.
WX_INLINE ShapeOutcome outcomeOfShape(const ShapeSettings* shape, WX_GLOBAL const float4* pulls,
                                      float4 spread, float4 total, float radial) {
  ShapeOutcome outcome = {spread, splat(0.0f), lane(total, 3), 0.0f, 0.0f};
  const float size = lane(spread, 3), share = 1.0f / (float)shape->vertices;
  if (shape->rows > shape->vertices) {
    const float4 onCentroid = pulls[shape->vertices], onSize = pulls[shape->vertices + 1];
    outcome.value += lane(onCentroid, 3) + lane(onSize, 3);
    outcome.common = (onCentroid - total / size) * share;
    outcome.outwards = (lane(onSize, 0) - radial / size) * share;
  }
  outcome.value = sqrt(fabs(outcome.value));
  float slope = outcome.value > 0.0f ? 1.0f / outcome.value : 0.0f;
  if (shape->cutOff > 0.0f) {  // a smooth maximum
    const float excess = shape->sharpness * (outcome.value - shape->cutOff), small = exp(-fabs(excess));
    slope *= (excess > 0.0f ? 1.0f : small) / (1.0f + small);
    outcome.value = greater(outcome.value, shape->cutOff) + log(1.0f + small) / shape->sharpness;
  }
  outcome.factor = slope / size;
  outcome.common *= slope;
  outcome.outwards *= slope;
  return outcome;
}

WX_INLINE void pushByShape(const ShapeOutcome* outcome, MeshVertex vertex, float4 pull, int basisOrder,
                           WX_GLOBAL Sample* sample, PartialSum* partial) {
  const float4 force = pull * outcome->factor + outcome->common +
                       normalisedBy(outcome->spread, vertex.position) * outcome->outwards;
  pushVertex(basisOrder, vertex.at, withLastLane(force, 0.0f), sample, partial);
}

WX_END_MATH
