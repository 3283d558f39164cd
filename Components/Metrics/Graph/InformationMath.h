#pragma once

// The alpha-mutual information of Staring et al. (2009), "Registration of cervical MRI using multifeature
// mutual information". With the summed lengths F, M and J of a vertex's edges in the three graphs, and d
// features in all, the vertex has the weight (J / sqrt(F M)) ^ (d (1 - alpha)). Of n vertices, the value is
// log(the sum of the weights / n ^ alpha) / (1 - alpha).

#include "Components/Metrics/Graph/SearchMath.h"
#include "Components/Metrics/MetricMath.h"

WX_BEGIN_MATH

// Of one vertex or many. The weights can be beyond a float, so they count in units of exp(scale).
typedef struct {
  float scale, weight;
  float largestPull;  // times its vertex's weight
  int drawn, valid, padding[3];
} WeightSum;

WX_INLINE WeightSum noWeight(void) {
  const WeightSum none = {-1e30f, 0.0f, 0.0f, 0, 0, {0, 0, 0}};
  return none;
}

WX_INLINE WeightSum mergeWeights(WeightSum a, WeightSum b) {
  const float scale = greater(a.scale, b.scale), ofA = exp(a.scale - scale), ofB = exp(b.scale - scale);
  a.scale = scale;
  a.weight = a.weight * ofA + b.weight * ofB;
  a.largestPull = greater(a.largestPull * ofA, b.largestPull * ofB);
  a.drawn += b.drawn;
  a.valid += b.valid;
  return a;
}

WX_INLINE float weightWithin(WeightSum own, WeightSum total) {
  return own.weight * exp(own.scale - total.scale);
}

// A vertex's pulls are the derivatives of log(J / sqrt(M)) by the places of its neighbours in the moving and
// the joint graph, and last by its own.
WX_INLINE int pullCount(const GraphShape* shape) { return 2 * shape->neighbours + 1; }

// The vertex that a pull acts on.
WX_INLINE int pulledBy(const GraphShape* shape, WX_GLOBAL const ulong* edges, int vertex, int pull) {
  return pull + 1 < pullCount(shape) ? endOfEdge(edges[listStart(shape, vertex, MovingGraph) + pull])
                                     : vertex;
}

// Returns the largest.
WX_INLINE float findPulls(const GraphShape* shape, WX_GLOBAL const ulong* edges,
                          WX_GLOBAL const float4* slopes, int vertex, const float* lengths,
                          WX_GLOBAL float4* pulls) {
  WX_GLOBAL const float4* own = slopes + (long)vertex * shape->movingFeatures;
  float4 onItself = splat(0.0f), largest = splat(0.0f);
  WX_UNROLL
  for (int graph = MovingGraph; graph <= JointGraph; ++graph) {
    const float factor = (graph == JointGraph ? 1.0f : -0.5f) / lengths[graph];
    for (int i = 0; i < shape->neighbours; ++i, ++pulls) {
      const ulong edge = edges[listStart(shape, vertex, graph) + i];
      const float length = lengthOfEdge(edge);
      *pulls = splat(0.0f);
      if (length <= shape->tiny) continue;
      WX_GLOBAL const float4* theirs = slopes + (long)endOfEdge(edge) * shape->movingFeatures;
      float4 here = splat(0.0f), there = splat(0.0f);
      for (int feature = 0; feature < shape->movingFeatures; ++feature) {
        const float difference = lane(own[feature], 3) - lane(theirs[feature], 3);
        here += own[feature] * difference;
        there -= theirs[feature] * difference;
      }
      const float4 perLength = makeFloat4(1.0f, 1.0f, 1.0f, 0.0f) * (1.0f / length);
      onItself += here * perLength * factor;
      *pulls = there * perLength * factor;
      largest = greater4(largest, magnitudes(*pulls));
    }
  }
  *pulls = onItself;
  return largestLane(greater4(largest, magnitudes(onItself)));
}

// `pulls` is null for the value alone. A vertex without weight leaves its own unset.
WX_INLINE WeightSum weighVertex(const GraphShape* shape, WX_GLOBAL const Vertex* vertices,
                                WX_GLOBAL const ulong* edges, WX_GLOBAL const float4* slopes, int vertex,
                                WX_GLOBAL float4* pulls) {
  WeightSum own = noWeight();
  own.drawn = vertices[vertex].isDrawn;
  own.valid = vertices[vertex].isValid;
  if (own.valid == 0) return own;
  float lengths[GraphCount] = {0.0f, 0.0f, 0.0f};
  for (int i = 0; i < shape->neighbours; ++i) {
    WX_UNROLL
    for (int graph = 0; graph < GraphCount; ++graph)
      lengths[graph] += lengthOfEdge(edges[listStart(shape, vertex, graph) + i]);
  }
  const float apart = sqrt(lengths[FixedGraph]) * sqrt(lengths[MovingGraph]);
  if (apart <= shape->tiny) return own;
  own.scale = (float)(shape->fixedFeatures + shape->movingFeatures) * (1.0f - shape->alpha) *
              log(lengths[JointGraph] / apart);
  own.weight = 1.0f;
  if (pulls)
    own.largestPull =
        findPulls(shape, edges, slopes, vertex, lengths, pulls + (long)vertex * pullCount(shape));
  return own;
}

// As in elastix, the value and its gradient are otherwise 0.
WX_INLINE bool hasWeight(const GraphShape* shape, WeightSum total) {
  return total.weight > 0.0f && total.scale + log(total.weight) > log(shape->tiny);
}

// `pull` is the sum of those on the vertex, each times weightWithin().
WX_INLINE Sample sampleOfVertex(const GraphShape* shape, WeightSum total, Vertex vertex, float4 pull) {
  const float features = (float)(shape->fixedFeatures + shape->movingFeatures);
  const float factor = hasWeight(shape, total) ? features / total.weight : 0.0f;
  const Sample sample = {vertex.at, pull * factor, 0.0f, 0.0f, vertex.isValid, 0};
  return sample;
}

// Its first sum is the value.
WX_INLINE PartialSum partialOfGraphs(const GraphShape* shape, WeightSum total) {
  PartialSum partial = emptyPartial();
  partial.drawn = total.drawn;
  partial.valid = total.valid;
  if (!hasWeight(shape, total)) return partial;
  // From the mean weight, since the division magnifies the rounding of large logarithms.
  const float count = (float)total.valid;
  const float value = (total.scale + log(total.weight / count)) / (1.0f - shape->alpha) + log(count);
  partial.sums[0] = makeFloat4(value, 0.0f, 0.0f, 0.0f);
  return partial;
}

WX_END_MATH
