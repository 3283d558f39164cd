// A group finds one vertex's edges in all three graphs. A work-item owns four buckets, and takes four
// candidates of each run at once. The features of a few thousand vertices stay in a GPU's caches.

#include "Common/Compute/LaunchParts.cl"
#include "Components/Metrics/Graph/SearchMath.h"

enum { QuadsPerRun = RunLength / 4, MostShortlisted = 2 * RunLength };

// Each run is turned by another amount. The nearest of a grid's samples would otherwise share few buckets.
WX_INLINE int firstCandidate(int run, int quad) {
  return run * RunLength + 4 * ((quad + (int)((uint)run * 0x9e3779b9u >> 27)) % QuadsPerRun);
}

WX_INLINE float4 squaredDistances(const GraphShape* shape, __global const float* values, int features,
                                  int vertex, int first) {
  float4 sum = splat(0.0f);
  for (int feature = 0; feature < features; ++feature, values += shape->rowLength)
    sum = withSquaredDifference(sum, *(__global const float4*)(values + first), values[vertex]);
  return sum;
}

// To four vertices from `first` on, in each graph.
WX_INLINE void findEdges(const GraphShape* shape, __global const float* values, int vertex, int first,
                         ulong edges[GraphCount][4]) {
  float4 squares[GraphCount];
  squares[FixedGraph] = squaredDistances(shape, values, shape->fixedFeatures, vertex, first);
  squares[MovingGraph] = squaredDistances(shape, values + (long)shape->fixedFeatures * shape->rowLength,
                                          shape->movingFeatures, vertex, first);
  squares[JointGraph] = squares[FixedGraph] + squares[MovingGraph];
  WX_UNROLL
  for (int graph = 0; graph < GraphCount; ++graph) {
    const int4 ranks = bitsOf(ranksOf(as_uint4(squares[graph])));
    WX_UNROLL
    for (int i = 0; i < 4; ++i) edges[graph][i] = edgeOf(intLane(ranks, i), first + i);
  }
}

WX_INLINE void fillBuckets(const GraphShape* shape, __global const float* values, int vertex, int quad,
                           __local ulong* minima) {
  ulong least[GraphCount][4], edges[GraphCount][4];
  WX_UNROLL
  for (int i = 0; i < 4 * GraphCount; ++i) least[i / 4][i % 4] = noEdge();
  for (int run = 0; run < shape->rowLength / RunLength; ++run) {
    findEdges(shape, values, vertex, firstCandidate(run, quad), edges);
    WX_UNROLL
    for (int i = 0; i < 4 * GraphCount; ++i)
      least[i / 4][i % 4] = min(least[i / 4][i % 4], edges[i / 4][i % 4]);
  }
  WX_UNROLL
  for (int i = 0; i < 4 * GraphCount; ++i)
    minima[i / 4 * MostShortlisted + 4 * quad + i % 4] = least[i / 4][i % 4];
}

// Counts on beyond the room in a shortlist.
WX_INLINE void fillShortlists(const GraphShape* shape, __global const float* values, int vertex, int quad,
                              __local const ulong* bounds, __local int* counts, __local ulong* shortlists) {
  const ulong own[GraphCount] = {bounds[0], bounds[1], bounds[2]};
  ulong edges[GraphCount][4];
  for (int run = 0; run < shape->rowLength / RunLength; ++run) {
    findEdges(shape, values, vertex, firstCandidate(run, quad), edges);
    WX_UNROLL
    for (int i = 0; i < 4 * GraphCount; ++i) {
      if (edges[i / 4][i % 4] > own[i / 4]) continue;
      const int place = atomic_inc(counts + i / 4);
      if (place < MostShortlisted) shortlists[i / 4 * MostShortlisted + place] = edges[i / 4][i % 4];
    }
  }
}

WX_INLINE int countShorter(__local const ulong* list, int count, ulong edge) {
  int shorter = 0;
  for (int i = 0; i < count; ++i) shorter += list[i] < edge;
  return shorter;
}

// For one work-item, where a shortlist has no room: above about 100 neighbours, and otherwise hardly ever.
WX_INLINE void searchAlone(const GraphShape* shape, __global const float* values, int vertex, int graph,
                           __global ulong* list) {
  const int last = shape->neighbours - 1;
  for (int i = 0; i <= last; ++i) list[i] = noEdge();
  ulong edges[GraphCount][4];
  for (int first = 0; first < shape->rowLength; first += 4) {
    findEdges(shape, values, vertex, first, edges);
    WX_UNROLL
    for (int i = 0; i < 4 * GraphCount; ++i) {
      if (i / 4 == graph && edges[i / 4][i % 4] < list[last]) insertEdge(list, last, edges[i / 4][i % 4]);
    }
  }
}

__kernel void searchNeighbours(GraphShape shape, __global const Vertex* restrict vertices,
                               __global const float* restrict values, __global ulong* restrict edges) {
  __local ulong lists[GraphCount * MostShortlisted];  // first the buckets' minima, then the shortlists
  __local ulong bounds[GraphCount];
  __local int counts[GraphCount];
  const int vertex = groupNumber(0), worker = get_local_id(0), workers = get_local_size(0);
  const int quads = vertices[vertex].isValid != 0 ? QuadsPerRun : 0;
  for (int graph = worker; graph < GraphCount; graph += workers) {
    bounds[graph] = noEdge() - 1;
    counts[graph] = 0;
  }
  for (int quad = worker; quad < quads; quad += workers) fillBuckets(&shape, values, vertex, quad, lists);
  barrier(CLK_LOCAL_MEM_FENCE);

  for (int task = worker; task < GraphCount * 4 * quads; task += workers) {
    __local const ulong* minima = lists + task / RunLength * MostShortlisted;
    const ulong own = minima[task % RunLength];
    if (own < noEdge() && countShorter(minima, RunLength, own) == shape.neighbours - 1)
      bounds[task / RunLength] = own;
  }
  barrier(CLK_LOCAL_MEM_FENCE);

  for (int quad = worker; quad < quads; quad += workers)
    fillShortlists(&shape, values, vertex, quad, bounds, counts, lists);
  barrier(CLK_LOCAL_MEM_FENCE);

  for (int graph = 0; graph < GraphCount; ++graph) {
    __local const ulong* shortlist = lists + graph * MostShortlisted;
    const int count = counts[graph];
    for (int i = worker; count <= MostShortlisted && i < max(count, shape.neighbours); i += workers) {
      const ulong edge = i < count ? shortlist[i] : noEdge();
      const int place = i < count ? countShorter(shortlist, count, edge) : i;
      if (place < shape.neighbours) edges[listStart(&shape, vertex, graph) + place] = edge;
    }
  }
  for (int graph = worker; graph < GraphCount; graph += workers) {
    if (counts[graph] > MostShortlisted)
      searchAlone(&shape, values, vertex, graph, edges + listStart(&shape, vertex, graph));
  }
}
