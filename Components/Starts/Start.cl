// Defines: DIM.

#include "Common/Compute/GridItems.cl"
#include "Components/Starts/PatchRuns.cl"

__kernel void sampleMiniature(MiniaturePlacement placement, __global const float* level,
                              __global float* values) {
  const int item = get_global_id(0);
  if (item >= placement.size.x * placement.size.y * placement.size.z) return;
  values[item] = miniatureValue(&placement, level, DIM, nodeAt(placement.size, item));
}

#define CELLS (CellsPerSide * CellsPerSide * (DIM > 2 ? CellsPerSide : 1))

// A group makes one descriptor.
__kernel void describePlaces(Layout miniature, __global const float4* gradients, __global const int4* voxels,
                             int voxelCount, __global const TurnedBlock* blocks, __global uchar4* words) {
  __local float histograms[CELLS][OrientationBins], squares[CELLS];
  const int number = groupNumber(0);
  const TurnedBlock block = blocks[number / voxelCount];
  for (int cell = get_local_id(0); cell < CELLS; cell += get_local_size(0)) {
    float sums[OrientationBins] = {0.0f}, square = 0;
#pragma unroll 1
    for (int point = 0; point < cubed(CellLength, DIM); ++point) {
      const int4 at = voxels[number % voxelCount] + offsetOfPoint(&block, pointOfCell(DIM, cell, point));
      if (!allLanes((at >= 0) & (at < miniature.size), DIM)) continue;
      const float4 gradient = gradients[offsetOf(&miniature, DIM, at)];
      int best = 0;
      WX_UNROLL
      for (int bin = 0; bin < OrientationBins; ++bin)
        best = max(best, keyOfBin(as_int(sumOfLanes(gradient * block.lines[bin], DIM)), bin));
      WX_UNROLL
      for (int bin = 0; bin < OrientationBins; ++bin)
        sums[bin] += best == keyOfBin(best, bin) ? gradient.w : 0.0f;
    }
    WX_UNROLL
    for (int bin = 0; bin < OrientationBins; ++bin) {
      histograms[cell][bin] = sums[bin];
      square += sums[bin] * sums[bin];
    }
    squares[cell] = square;
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  float total = 0;
#pragma unroll 4
  for (int cell = 0; cell < CELLS; ++cell) total += squares[cell];
  const float factor = descriptorFactor(DIM, total);
  const int length = CELLS * OrientationBins / 4;
  for (int word = get_local_id(0); word < length; word += get_local_size(0)) {
    const float4 four = vload4(word, (__local const float*)histograms);
    words[startInPanels(number, length) + word * PanelWidth] =
        (uchar4)((uchar)descriptorByte(four.x, factor), (uchar)descriptorByte(four.y, factor),
                 (uchar)descriptorByte(four.z, factor), (uchar)descriptorByte(four.w, factor));
  }
}

// A work-item compares four descriptors with its share of the candidates, four at a time.
__kernel void matchDescriptors(__global const uint4* sought, int soughtCount, __global const uint4* known,
                               int firstKnown, int knownCount, int words, int shares, __global uint* keys) {
  const int first = get_global_id(0) / shares * 4, share = get_global_id(0) % shares;
  if (first >= soughtCount) return;
  sought += startInPanels(first, words) / 4;
  uint4 best = 0;
  for (int number = 4 * share; number < knownCount; number += 4 * shares) {
    __global const uint4* candidates = known + startInPanels(firstKnown + number, words) / 4;
    uint4 sums[4] = {(uint4)0, (uint4)0, (uint4)0, (uint4)0};
    for (int at = 0; at < words * PanelWidth / 4; at += PanelWidth / 4) {
      // With one pair of bytes swapped, a multiplication sums two products in its upper half. Those in the
      // lower half never carry, being part of a product of descriptors too.
      const uint4 own = sought[at], other = rotate(candidates[at], (uint4)16);
      const uint4 even = own & 0xFF00FFu, odd = own >> 8 & 0xFF00FFu;
      const uint theirs[4] = {other.x, other.y, other.z, other.w};
      WX_UNROLL
      for (int i = 0; i < 4; ++i)
        sums[i] += even * (theirs[i] & 0xFF00FFu) + odd * (theirs[i] >> 8 & 0xFF00FFu);
    }
    WX_UNROLL
    for (int i = 0; i < 4; ++i) best = max(best, keyOf(sums[i] >> 16, (uint4)(number + i)));
  }
  atomic_max(keys + first, best.x);
  atomic_max(keys + first + 1, best.y);
  atomic_max(keys + first + 2, best.z);
  atomic_max(keys + first + 3, best.w);
}

// Without a branch, so that the reads of several points are under way at once.
WX_INLINE void addPoint(float* sums, const PatchPairs* pairs, __global const float* second, float f,
                        float4 at) {
  const Box inner = {splat(0.0f), lastPositionIn(&pairs->second)};
  const bool isWhole = isInside(&inner, DIM, at);
  at = isWhole ? at : splat(0.0f);
  const Interpolated read = sumTaps(second, &pairs->second, DIM, 1, truncated(at), at - wholeParts(at), true);
  const bool counts = isfinite(f + read.value) && isWhole;
  const float4 derivative = counts ? read.derivative : splat(0.0f);
  const float d[3] = {derivative.x, derivative.y, derivative.z};
  addToPatchSums(sums, DIM, counts ? 1.0f : 0.0f, counts ? f : 0.0f, counts ? read.value : 0.0f, d);
}

// A group takes a run of patches under one map.
__kernel void fitPatches(PatchPairs pairs, __global const IndexMap* maps, __global const float4* corners,
                         __global const float* first, __global const float* second, __global float* totals) {
  __local float factors[PatchesPerRun * PatchFactors];
  const int group = groupNumber(0), points = pairs.patchSize.x * pairs.patchSize.y * pairs.patchSize.z;
  const IndexMap map = maps[group / pairs.runs];
  for (int item = get_local_id(0); item < PatchesPerRun; item += get_local_size(0)) {
    const int patch = group % pairs.runs * PatchesPerRun + item;
    const float4 corner = corners[patch], origin = mapIndex(&map, DIM, corner);
    __global const float* values = first + startInPanels(patch, points);
    float sums[PatchSums] = {0.0f}, own[PatchFactors];
    for (int z = 0; z < pairs.patchSize.z && patch < pairs.count; ++z) {
      for (int y = 0; y < pairs.patchSize.y; ++y) {
#pragma unroll 2
        for (int x = 0; x < pairs.patchSize.x; ++x, values += PanelWidth)
          addPoint(sums, &pairs, second, *values, origin + multiply(&map.linear, DIM, (float4)(x, y, z, 0)));
      }
    }
    const float axes[3] = {corner.x, corner.y, corner.z};
    fitPatch(&pairs, sums, own);
    multiplyLever(&pairs, &map, axes, own + FitTerms);
    WX_UNROLL
    for (int i = 0; i < PatchFactors; ++i) factors[item * PatchFactors + i] = own[i];
  }
  totalRun(factors, totals);
}
