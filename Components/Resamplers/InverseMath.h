#pragma once

// The inverse of a chain at a voxel of a tile. The chain is placed so that its linear part takes each
// index to the tile's voxel of that index. What is left is to find the small step s, in voxels, with
// s + indexPerWorld * shift(index + s) = 0. The tile's toSource frame takes s as its shift.

#include "Components/Resamplers/ResampleMath.h"

WX_BEGIN_MATH

// Plain Newton steps. Whatever needs damping or a search is left to the host.
WX_INLINE bool findStep(const ResampleTile* tile, WX_GLOBAL const ChainLink* links,
                        WX_GLOBAL const float4* nodes, int dim, float4 index, ChainProbe* probe,
                        float4* step) {
  const Matrix3 identity = identityMatrix();
  for (int round = 0; round < 10; ++round) {
    probe->nearJump = probe->leftGrid = false;
    const Jet shift = chainJet(links, tile->linkCount, nodes, &identity, dim, index + *step, probe);
    const float4 miss = *step + multiply(&tile->indexPerWorld, dim, shift.value);
    Matrix3 derivative = identity;
    WX_UNROLL
    for (int a = 0; a < dim; ++a)
      derivative.columns[a] += multiply(&tile->indexPerWorld, dim, shift.first[a]);
    const float4 a = derivative.columns[0], b = derivative.columns[1], c = derivative.columns[2];
    const float determinant = tripleProduct(a, b, c);
    if (!(determinant > 0.02f)) return false;
    const float4 correction =
        makeFloat4(tripleProduct(miss, b, c), tripleProduct(a, miss, c), tripleProduct(a, b, miss), 0.0f) /
        determinant;
    *step -= correction;
    // The error is now about the square of this.
    if (largestLane(magnitudes(correction)) < 0.5f * probe->tolerance) return true;
  }
  return false;
}

// Where the jump at a grid's border gives two solutions, the one inside the grid is wanted. So the grids
// are first extended, and taken as they are only if that solution lies outside one.
WX_INLINE float4 inverseStep(const ResampleTile* tile, WX_GLOBAL const ChainLink* links,
                             WX_GLOBAL const float4* nodes, WX_GLOBAL const uchar* folds, int dim,
                             float4 index, bool* isInDoubt) {
  ChainProbe probe = {4.0f * tile->tolerance, true, false, false, false};
  float4 step = splat(0.0f), extended = step;
  *isInDoubt = true;
  if (folds && isInMask(folds, &tile->folds, dim, index, step)) return step;
  for (;;) {
    const bool isFound = findStep(tile, links, nodes, dim, index, &probe, &step);
    if (!isFound && !probe.extendsGrids) break;
    if (!isFound || probe.nearJump || !probe.leftGrid) {
      *isInDoubt = !isFound || probe.nearJump;
      return step;
    }
    extended = step;
    probe.extendsGrids = false;
  }
  // The jump skips this voxel. That matters only if it would have come from within the source.
  *isInDoubt = isInside(&tile->sourceBuffer, dim, locate(&tile->toSource, dim, index, extended));
  return extended;
}

WX_END_MATH
