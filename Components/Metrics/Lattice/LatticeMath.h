#pragma once

// The distance-preserving penalty (Kim et al. 2013). Neighbouring points of a lattice that lie in one rigid
// body are partners, and each pair costs the square of the change in its squared distance.

#include "Components/Metrics/TermMath.h"

WX_BEGIN_MATH

// Those of a cube of three, with x running fastest.
enum { NeighbourCount = 27 };

typedef struct {
  long cell;      // its offset in the lattice
  uint partners;  // a bit for each neighbour
  float weight;   // of each of its pairs
} RigidPoint;

typedef struct {
  Frame toFixed;
  Matrix3 steps;    // in the world, from cell to cell along each axis
  Matrix3 strains;  // what the linear part of the initial chain adds to those
  Layout layout;
  int pointCount;
  int padding[3];
} LatticeShape;

WX_INLINE int4 stepToNeighbour(int neighbour) {
  return makeInt4(neighbour % 3 - 1, neighbour / 3 % 3 - 1, neighbour / 9 - 1, 0);
}

// Returns the point's shift.
WX_INLINE float4 placeRigidPoint(const LatticeShape* shape, const TermSetup* setup, const TermData* data,
                                 int dim, int basisOrder, bool hasLinks, RigidPoint point,
                                 WX_GLOBAL Sample* sample) {
  const float4 index = locateIndex(&shape->toFixed, dim, toFloat4(voxelAt(shape->layout.size, point.cell)));
  const float4 shift = hasLinks ? initialShift(setup, data, dim, index) : splat(0.0f);
  const Sample placed = {locate(&setup->toBasis, dim, index, shift), splat(0.0f), 0.0f, 0.0f, 1, 0};
  *sample = placed;
  return shift + gridJet(data->parameters, &setup->grid, dim, basisOrder, placed.at).value;
}

// Gives a placed point its force, and adds it to the sums. `numbers` holds the point of each cell.
WX_INLINE void pullRigidPoint(const LatticeShape* shape, int basisOrder, WX_GLOBAL const RigidPoint* points,
                              WX_GLOBAL const int* numbers, WX_GLOBAL const float4* shifts, int number,
                              WX_GLOBAL Sample* sample, PartialSum* partial) {
  const RigidPoint own = points[number];
  float4 force = splat(0.0f);
  float squares = 0.0f;
  WX_UNROLL
  for (int neighbour = 0; neighbour < NeighbourCount; ++neighbour) {
    if ((own.partners >> neighbour & 1u) == 0) continue;
    const int4 step = stepToNeighbour(neighbour);
    const int other = numbers[own.cell + offsetOf(&shape->layout, 3, step)];
    const float4 rest = multiply(&shape->steps, 3, toFloat4(step));
    const float4 change = multiply(&shape->strains, 3, toFloat4(step)) + (shifts[other] - shifts[number]);
    // As the difference of two squared lengths, this would lose its digits.
    const float stretch = sumOfLanes(change * (rest + rest + change), 3);
    squares += stretch * stretch;
    force -= (rest + change) * (4.0f * stretch * (own.weight + points[other].weight));
  }
  sample->derivative = force;
  partial->sums[0] += makeFloat4(own.weight * squares, 0.0f, 0.0f, 0.0f);
  partial->drawn += 1;
  partial->valid += 1;
  partial->largestForce =
      greater(partial->largestForce, forceBound(basisOrder, sample->at, magnitudes(force)));
}

WX_END_MATH
