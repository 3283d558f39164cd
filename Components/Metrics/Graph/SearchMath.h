#pragma once

// The exact nearest neighbours of a vertex, by comparing it with all others.
//
// The candidates are dealt into buckets. With k neighbours wanted, the k-th least of the buckets' minima is a
// bound that at least k candidates meet, and few more. Only those are sorted.

#include "Components/Metrics/Graph/VertexMath.h"

WX_BEGIN_MATH

// The candidates come in runs of this many. On a device it is also the number of buckets.
enum { RunLength = 128 };

#ifdef __OPENCL_VERSION__
WX_INLINE uint bitsOfFloat(float value) { return as_uint(value); }
WX_INLINE float floatOfBits(uint bits) { return as_float(bits); }
#else
WX_INLINE uint bitsOfFloat(float value) { return __builtin_bit_cast(uint, value); }
WX_INLINE float floatOfBits(uint bits) { return __builtin_bit_cast(float, bits); }
#endif

WX_LANEWISE(Floats) Floats withSquaredDifference(Floats sum, Floats theirs, float own) {
  const Floats difference = theirs - own;
  return sum + difference * difference;
}

// A rank orders squared distances, and comes from their bits. Zero ranks last, beyond infinity: as in
// elastix, neither the vertex itself nor one with equal features is a neighbour.
WX_LANEWISE(Bits) Bits ranksOf(Bits squaredDistances) { return squaredDistances - 1u; }

enum { InfiniteRank = 0x7f7fffff };

// An edge is a rank followed by a vertex's number, so of equally near vertices the first wins.
WX_INLINE ulong edgeOf(uint rank, int vertex) { return (ulong)rank << 32 | (uint)vertex; }
WX_INLINE ulong noEdge(void) { return edgeOf(InfiniteRank, 0); }
WX_INLINE uint rankOfEdge(ulong edge) { return (uint)(edge >> 32); }
WX_INLINE int endOfEdge(ulong edge) { return (int)(uint)edge; }
WX_INLINE float lengthOfEdge(ulong edge) {
  return edge < noEdge() ? sqrt(floatOfBits(rankOfEdge(edge) + 1u)) : 0.0f;
}

// Each vertex has a list for each graph: its edges from the shortest on, and noEdge() for any that it lacks.
WX_INLINE long listStart(const GraphShape* shape, int vertex, int graph) {
  return ((long)vertex * GraphCount + graph) * shape->neighbours;
}

// Sorts an edge in before `place`, whose entry is lost.
WX_INLINE void insertEdge(WX_GLOBAL ulong* list, int place, ulong edge) {
  for (; place > 0 && list[place - 1] > edge; --place) list[place] = list[place - 1];
  list[place] = edge;
}

WX_END_MATH
