#pragma once

// A frozen chain of transforms. Its linear links are folded into frames on the host, so only the
// grids are left, and they add up to a point's shift. DeviceChain builds the links.

#include "Components/Transforms/GridMath.h"

WX_BEGIN_MATH

typedef struct {
  Frame toGrid;
  Matrix3 onward;  // what the linear links up to the next grid do to the shift
  NodeGrid grid;
  int order;
  int padding[3];
} ChainLink;

WX_INLINE Jet linkJet(WX_GLOBAL const float4* nodes, const NodeGrid* grid, int dim, int anyOrder, float4 at) {
  if (anyOrder == 3) return gridJet(nodes, grid, dim, 3, at);
  if (anyOrder == 2) return gridJet(nodes, grid, dim, 2, at);
  if (anyOrder == 1) return gridJet(nodes, grid, dim, 1, at);
  return gridJet(nodes, grid, dim, 0, at);
}

// Whether rounding could put a position on the other side of a jump, in a function that is zero
// outside `box` and, at order 0, constant around each node.
WX_INLINE bool isNearJump(const Box* box, int dim, int order, float4 at, float tolerance) {
  if (!isInsideBy(box, dim, at, tolerance)) return isInsideBy(box, dim, at, -tolerance);
  return order == 0 && !allLanes(floored(at + (0.5f - tolerance)) == floored(at + (0.5f + tolerance)), dim);
}

WX_INLINE float4 chainShift(WX_GLOBAL const ChainLink* links, int count, WX_GLOBAL const float4* nodes,
                            int dim, float4 index, float tolerance, bool* nearJump) {
  float4 shift = splat(0.0f);
  for (int i = 0; i < count; ++i) {
    const ChainLink link = links[i];
    const float4 at = locate(&link.toGrid, dim, index, shift);
    *nearJump |= isNearJump(&link.grid.valid, dim, link.order, at, tolerance);
    shift = multiply(&link.onward, dim, shift + linkJet(nodes, &link.grid, dim, link.order, at).value);
  }
  return shift;
}

// Coordinates in a frame, with derivatives along the world's axes. Column a of `indexPerWorld` is the
// change of the index per unit of axis a.
WX_INLINE Jet locateJet(const Frame* frame, const Matrix3* indexPerWorld, int dim, float4 index,
                        const Jet* shift) {
  Jet at = zeroJet();
  at.value = locate(frame, dim, index, shift->value);
  WX_UNROLL
  for (int a = 0; a < dim; ++a) {
    at.first[a] = multiply(&frame->fromIndex, dim, indexPerWorld->columns[a]) +
                  multiply(&frame->fromShift, dim, shift->first[a]);
    WX_UNROLL
    for (int b = a; b < dim; ++b) {
      at.second[pairIndex(a, b)] = multiply(&frame->fromShift, dim, shift->second[pairIndex(a, b)]);
    }
  }
  return at;
}

// The weight of the second derivative (i, j) in a frame, within the one along world axes (a, b).
WX_INLINE float secondDerivativeWeight(const Jet* at, int a, int b, int i, int j) {
  const float weight = lane(at->first[a], i) * lane(at->first[b], j);
  return i == j ? weight : weight + lane(at->first[a], j) * lane(at->first[b], i);
}

// The chain rule: adds a displacement `own`, differentiated in the frame of `at`, to the shift.
WX_INLINE void addComposed(Jet* shift, int dim, const Jet* own, const Jet* at) {
  shift->value += own->value;
  WX_UNROLL
  for (int a = 0; a < dim; ++a) {
    WX_UNROLL
    for (int i = 0; i < dim; ++i) {
      shift->first[a] += own->first[i] * lane(at->first[a], i);
      WX_UNROLL
      for (int b = a; b < dim; ++b) {
        shift->second[pairIndex(a, b)] += own->first[i] * lane(at->second[pairIndex(a, b)], i);
        WX_UNROLL
        for (int j = i; j < dim; ++j) {
          shift->second[pairIndex(a, b)] +=
              own->second[pairIndex(i, j)] * secondDerivativeWeight(at, a, b, i, j);
        }
      }
    }
  }
}

// What chainJet() notes on its way, and how it treats the borders of grids.
typedef struct {
  float tolerance;
  bool extendsGrids;  // repeats a grid's border outwards, which removes the jump there
  bool nearJump, nearKink, leftGrid;
} ChainProbe;

WX_INLINE void probeLink(const ChainLink* link, int dim, Jet* at, ChainProbe* probe) {
  const Box* valid = &link->grid.valid;
  probe->nearJump |= isNearJump(valid, dim, link->order, at->value, probe->tolerance);
  probe->nearKink |=
      link->order == 1 &&
      !allLanes(floored(at->value - probe->tolerance) == floored(at->value + probe->tolerance), dim);
  if (!probe->extendsGrids || isInside(valid, dim, at->value)) return;
  probe->leftGrid = true;
  const float4 kept = lesser4(greater4(at->value, valid->low), valid->high * 0.999999f);
  WX_UNROLL
  for (int a = 0; a < dim; ++a) at->first[a] = kept == at->value ? at->first[a] : splat(0.0f);
  at->value = kept;
}

WX_INLINE Jet chainJet(WX_GLOBAL const ChainLink* links, int count, WX_GLOBAL const float4* nodes,
                       const Matrix3* indexPerWorld, int dim, float4 index, ChainProbe* probe) {
  Jet shift = zeroJet();
  for (int i = 0; i < count; ++i) {
    const ChainLink link = links[i];
    Jet at = locateJet(&link.toGrid, indexPerWorld, dim, index, &shift);
    probeLink(&link, dim, &at, probe);
    const Jet own = linkJet(nodes, &link.grid, dim, link.order, at.value);
    addComposed(&shift, dim, &own, &at);
    shift.value = multiply(&link.onward, dim, shift.value);
    WX_UNROLL
    for (int a = 0; a < 3; ++a) shift.first[a] = multiply(&link.onward, dim, shift.first[a]);
    WX_UNROLL
    for (int pair = 0; pair < 6; ++pair) shift.second[pair] = multiply(&link.onward, dim, shift.second[pair]);
  }
  return shift;
}

WX_END_MATH
