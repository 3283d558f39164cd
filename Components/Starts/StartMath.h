#pragma once

// The formulas of the search for a start. Positions are indices of miniatures, which hold NaN where they have
// no value.

#include "Components/Interpolators/InterpolationMath.h"
#include "Components/Transforms/NeighbourMath.h"

WX_BEGIN_MATH

#ifdef __OPENCL_VERSION__
// Natively these are packs, with a patch or a place in each lane.
typedef float Real;
typedef int Whole;
#endif

typedef struct {
  Matrix3 linear;
  float4 offset;
} IndexMap;

// Lays a miniature over an image, and over a smoothed level of it.
typedef struct {
  IndexMap toImage, toLevel;
  Box image;
  Layout level;
  int4 size;
} MiniaturePlacement;

WX_INLINE float4 mapIndex(const IndexMap* map, int dim, float4 index) {
  return multiply(&map->linear, dim, index) + map->offset;
}

WX_INLINE float miniatureValue(const MiniaturePlacement* placement, WX_GLOBAL const float* level, int dim,
                               int4 voxel) {
  const float4 index = toFloat4(voxel);
  if (!isInside(&placement->image, dim, mapIndex(&placement->toImage, dim, index))) return NAN;
  const float4 at = clamped4(mapIndex(&placement->toLevel, dim, index), lastPositionIn(&placement->level));
  return interpolate(level, &placement->level, dim, 1, at).value;
}

// Descriptors and patches are stored in panels: element 0 of each of a panel's members, then element 1, and
// so on. A vector then holds the same element of several.
enum { PanelWidth = 8 };

WX_INLINE long startInPanels(long member, int length) {
  return member / PanelWidth * PanelWidth * length + member % PanelWidth;
}

// A descriptor has a block of cells, each with a histogram of the orientations of its edges. Places are
// matched to the nearest cell.
enum { CellLength = 3, CellsPerSide = 4, OrientationBins = 6 };

WX_INLINE int cubed(int length, int dim) { return dim > 2 ? length * length * length : length * length; }

// A block, and the lines of its bins, along a miniature's axes.
typedef struct {
  Matrix3 rotation;
  float4 lines[OrientationBins];
} TurnedBlock;

// From the block's centre, before it is turned.
WX_INLINE float4 pointOfCell(int dim, int cell, int point) {
  const int4 first = makeInt4(cell, cell / CellsPerSide, cell / (CellsPerSide * CellsPerSide), 0) %
                     (int)CellsPerSide,
             within =
                 makeInt4(point, point / CellLength, point / (CellLength * CellLength), 0) % (int)CellLength;
  return (toFloat4(first * (int)CellLength + within) - 0.5f * (CellLength * CellsPerSide - 1)) *
         makeFloat4(1.0f, 1.0f, dim > 2 ? 1.0f : 0.0f, 0.0f);
}

// Upright blocks lie halfway between voxels, and round up.
WX_INLINE int4 offsetOfPoint(const TurnedBlock* block, float4 point) {
  return truncated(multiply(&block->rotation, 3, point) + 16.501f) - 16;
}

// From the bits of a gradient's product with a bin's line. The greatest key wins the gradient's weight. It
// ignores the sign, as contrast may be reversed, and its lowest bits break ties.
WX_LANEWISE(Whole) Whole keyOfBin(Whole product, int bin) {
  return (product & 0x7FFFFFF8) | (OrientationBins - 1 - bin);
}

// Rounding to bytes adds at most 10 to a descriptor's length, which so stays below 2^8.
WX_INLINE float descriptorFactor(int dim, float sumOfSquares) {
  const float faintest = 0.1f * (float)cubed(CellLength, dim);
  return 240.0f / sqrt(sumOfSquares + faintest * faintest);
}

// To be truncated.
WX_LANEWISE(Real) Real descriptorByte(Real element, Real factor) {
  const Real zero = {0.0f}, byte = element * factor + 0.5f;
  return byte < 127.0f ? byte : zero + 127.0f;
}

// The product of two descriptors has 16 bits. Below it stands the candidate's number, such that the greatest
// key is that of the first among the best.
enum { KeyedCandidates = 1 << 16 };

WX_LANEWISE(Bits) Bits keyOf(Bits product, Bits number) { return product << 16 | (0xFFFFu - number); }

// Patches of the first miniature, which each of several maps lays over the second. They are totalled in runs.
typedef struct {
  Layout second;
  int4 patchSize;
  float4 toLever;  // from a corner to the centre, less the miniature's middle
  float radius, varianceFloor;
  int count, runs;
} PatchPairs;

enum { PatchesPerRun = 128 };

// Over a patch: of 1, the first value f, the second s, and the derivatives d of s. Symmetric matrices are
// stored as xx, xy, yy, xz, yz, zz.
enum {
  SumOfOnes,
  SumOfF,
  SumOfS,
  SumOfFF,
  SumOfSS,
  SumOfFS,
  SumOfD,
  SumOfDF = 9,
  SumOfDS = 12,
  SumOfDD = 15
};
enum { PatchSums = 21 };

// How well a patch correlates, and the normal equations of the shift that would raise that most.
enum { FitScore, FitHasPartner, FitForce, FitStiffness = 5, FitTerms = 11 };

// A run's totals are those of each term of a fit times each entry of l l', for the lever l = (x, y, z, 1).
enum { LeverProducts = 10, RunTotals = FitTerms * LeverProducts };

WX_INLINE int pairNumber(int a, int b) { return a < b ? b * (b + 1) / 2 + a : a * (a + 1) / 2 + b; }

// All arguments are 0 for a point that does not count.
WX_LANEWISE(Real) void addToPatchSums(Real* sums, int dim, Real one, Real f, Real s, const Real* d) {
  sums[SumOfOnes] += one;
  sums[SumOfF] += f;
  sums[SumOfS] += s;
  sums[SumOfFF] += f * f;
  sums[SumOfSS] += s * s;
  sums[SumOfFS] += f * s;
  WX_UNROLL
  for (int a = 0; a < dim; ++a) {
    sums[SumOfD + a] += d[a];
    sums[SumOfDF + a] += d[a] * f;
    sums[SumOfDS + a] += d[a] * s;
    WX_UNROLL
    for (int b = 0; b <= a; ++b) sums[SumOfDD + pairNumber(a, b)] += d[a] * d[b];
  }
}

// A Gauss-Newton step on what is left of the first image after its regression on the second. The score is
// the correlation to the fourth power, so that a few patches that truly match outweigh many that happen to.
// Returns the squared correlation.
WX_LANEWISE(Real) Real fitPatch(const PatchPairs* pairs, const Real* sums, Real* fit) {
  const Real zero = {0.0f}, one = zero + 1.0f, count = sums[SumOfOnes] < one ? one : sums[SumOfOnes];
  const int4 size = pairs->patchSize;
  const Real filled = sums[SumOfOnes] / (float)(intLane(size, 0) * intLane(size, 1) * intLane(size, 2));
  const Real share = filled < 0.5f ? zero : filled;
  const Real firstMean = sums[SumOfF] / count, secondMean = sums[SumOfS] / count;
  const Real firstSpread = sums[SumOfFF] - sums[SumOfF] * firstMean,
             secondSpread = sums[SumOfSS] - sums[SumOfS] * secondMean;
  const Real firstVariance = (firstSpread > zero ? firstSpread : zero) + count * pairs->varianceFloor,
             secondVariance = (secondSpread > zero ? secondSpread : zero) + count * pairs->varianceFloor;
  const Real covariance = sums[SumOfFS] - sums[SumOfF] * secondMean, gain = covariance / secondVariance;
  const Real explained = gain * covariance / firstVariance, squared = explained < one ? explained : one;
  const Real weight = share * squared / firstVariance;
  fit[FitScore] = share * squared * squared;
  fit[FitHasPartner] = fit[FitScore] > zero ? one : zero;
  Real ofSecond[3];
  WX_UNROLL
  for (int a = 0; a < 3; ++a) {
    const Real ofFirst = sums[SumOfDF + a] - sums[SumOfD + a] * firstMean;
    ofSecond[a] = sums[SumOfDS + a] - sums[SumOfD + a] * secondMean;
    fit[FitForce + a] = (ofFirst - ofSecond[a] * gain) * (gain * weight);
    WX_UNROLL
    for (int b = 0; b <= a; ++b) {
      fit[FitStiffness + pairNumber(a, b)] =
          (sums[SumOfDD + pairNumber(a, b)] - sums[SumOfD + a] * sums[SumOfD + b] * (one / count) -
           ofSecond[a] * ofSecond[b] * (one / secondVariance)) *
          (gain * gain * weight);
    }
  }
  return squared;
}

// The lever reaches from the miniature's middle to a patch's centre, as mapped, in radii.
WX_LANEWISE(Real)
void multiplyLever(const PatchPairs* pairs, const IndexMap* map, const Real* corner, Real* products) {
  const Real zero = {0.0f};
  Real lever[4] = {zero, zero, zero, zero + 1.0f};
  WX_UNROLL
  for (int i = 0; i < 9; ++i) {
    lever[i % 3] += (corner[i / 3] + lane(pairs->toLever, i / 3)) *
                    (lane(map->linear.columns[i / 3], i % 3) / pairs->radius);
  }
  WX_UNROLL
  for (int i = 0; i < 16; ++i) products[pairNumber(i / 4, i % 4)] = lever[i / 4] * lever[i % 4];
}

WX_END_MATH
