#pragma once

// A metric on a series works on pairs of a sample's place and a frame. Each sample has `slots` of them:
// one at its own time, or several for a groupwise metric. `dim` is the dimension of a frame.

#include "Common/Compute/SpaceMath.h"
#include "Components/Metrics/TermMath.h"
#include "Components/Transforms/LayerMath.h"

WX_BEGIN_MATH

// What differs from frame to frame of the level's fixed series. Frames start from indices within it.
typedef struct {
  Frame toBasis;
  Frame toMoving;  // for a penalty, to the displacement, with that in time in lane `dim`
  MaskPlacement movingMask;
  LayerTaps taps;
  // Where the frame of the same time starts in these. Negative if there is none.
  long movingStart, fixedMaskStart;
} FrameSetup;

typedef struct {
  Layout fixedLayout, movingLayout;
  MaskPlacement fixedMask;
  Box movingBuffer;
  float4 lastMovingVoxel;  // as in TermSetup, at order 1
  Matrix3 derivativeToWorld;
  NodeGrid grid;
  long nodesPerLayer, fixedFrameVoxels;
  int frames, layers, linkCount, parametrisation;
  float requiredShare;
  int padding[3];
} SeriesSetup;

typedef struct {
  WX_GLOBAL const FrameSetup* frames;
  WX_GLOBAL const float* fixed;
  WX_GLOBAL const float* moving;
  WX_GLOBAL const uchar* fixedMask;
  WX_GLOBAL const uchar* movingMask;
  WX_GLOBAL const ChainLink* links;  // frame by frame
  WX_GLOBAL const float4* linkNodes;
  WX_GLOBAL const float4* nodes;  // of the transform, layer by layer
  WX_GLOBAL const uint* listedVoxels;
} SeriesData;

// The frames that a sample is paired with: `repeats` times the one called `repeated`, and then `drawn`
// different ones of the others. With neither, it is its own.
typedef struct {
  int drawn, repeats, repeated;
  uint key;
} FrameChoice;

WX_INLINE int slotsOf(FrameChoice choice) {
  return choice.drawn + choice.repeats > 0 ? choice.drawn + choice.repeats : 1;
}

// Some samples of a set. The arrays have `width` columns, a multiple of four; those from `count` on are
// blank.
typedef struct {
  long first;
  int count, width;
  FrameChoice choice;
} PairBatch;

// In place of a frame's number.
enum { PairIsInvalid = -1, PairIsNotDrawn = -2 };

// Arrays with a row per slot and a column per sample.
typedef struct {
  WX_GLOBAL float4* at;  // the index when drawn, and the place in the basis's frame when mapped
  WX_GLOBAL float4* derivatives;
  WX_GLOBAL int* frames;
  WX_GLOBAL float* values;
  WX_GLOBAL float* weights;  // on the derivatives
  WX_GLOBAL float* extra;    // one row: the fixed values, or for eigenvalues 1 where a sample is valid
  int width, slots;
} Pairs;

enum { FloatsPerPair = 11 };

WX_INLINE Pairs pairsIn(WX_GLOBAL float4* memory, const PairBatch* batch) {
  const int slots = slotsOf(batch->choice), cells = slots * batch->width;
  WX_GLOBAL float* rest = (WX_GLOBAL float*)(memory + 2 * cells);
  const Pairs pairs = {memory,           memory + cells,   (WX_GLOBAL int*)rest, rest + cells,
                       rest + 2 * cells, rest + 3 * cells, batch->width,         slots};
  return pairs;
}

WX_INLINE int frameOfIndex(int dim, float4 index) { return (int)floor(lane(index, dim) + 0.5f); }

WX_INLINE bool isInFixedMask(const SeriesSetup* setup, const SeriesData* data, int dim, float4 index) {
  if (!data->fixedMask) return true;
  const long start = data->frames[frameOfIndex(dim, index)].fixedMaskStart;
  return start >= 0 && isInMask(data->fixedMask + start, &setup->fixedMask, dim, index, splat(0.0f));
}

// As drawSample(), with time in lane `dim`. The samples' path runs through space alone.
WX_INLINE bool drawInSeries(const SampleSet* set, const SeriesSetup* setup, const SeriesData* data, int dim,
                            long sample, float4* index) {
  if (set->kind == DrawsGrid) {
    *index = set->low + toFloat4(voxelOfVolumesAt(set->gridSize, sample)) * set->extent;
    return isInFixedMask(setup, data, dim, *index);
  }
  if (set->kind == DrawsListedVoxels) {
    const ulong pick = (uint)intLane(bitsOf(randomBits(set, (uint)sample, 0u)), 0);
    *index =
        toFloat4(voxelOfVolumesAt(set->gridSize, data->listedVoxels[(pick * (ulong)set->listLength) >> 32]));
    return true;
  }
  for (uint draw = 0; draw < MaxDrawsPerSample; ++draw) {
    float4 shares = uniformFrom(randomBits(set, (uint)sample, draw));
    if (!data->fixedMask) shares = makeInt4(0, 1, 2, 3) < dim ? onPath(set, dim, sample, shares) : shares;
    const float4 offset = shares * set->extent;
    *index = set->low + (set->kind == DrawsVoxels ? toFloat4(truncated(offset)) : offset);
    if (isInFixedMask(setup, data, dim, *index)) return true;
  }
  return false;
}

// Passes the frames in turn, and takes each with the chance that fills the slots (Knuth's Algorithm S).
WX_INLINE void chooseFrames(FrameChoice choice, int frames, uint sample, WX_GLOBAL int* slots, int stride) {
  for (int slot = 0; slot < choice.repeats; ++slot, slots += stride) *slots = choice.repeated;
  int wanted = choice.drawn, left = frames - (choice.repeats > 0 ? 1 : 0);
  const uint4 stream = scrambled(makeUint4(0u, 1u, 2u, 3u) + (sample * 4u ^ choice.key));
  for (int frame = 0; wanted > 0; ++frame) {
    if (choice.repeats > 0 && frame == choice.repeated) continue;
    if (wanted == left ||
        lane(uniformFrom(scrambled(stream + (uint)frame * 0x9e3779b9u)), 0) * (float)left < (float)wanted) {
      *slots = frame;
      slots += stride;
      --wanted;
    }
    --left;
  }
}

WX_INLINE void drawPairs(const SampleSet* set, const PairBatch* batch, const SeriesSetup* setup,
                         const SeriesData* data, int dim, const Pairs* pairs, int column) {
  float4 index = splat(0.0f);
  const long sample = batch->first + column;
  const bool isDrawn = column < batch->count && drawInSeries(set, setup, data, dim, sample, &index);
  const int ownFrame = isDrawn ? frameOfIndex(dim, index) : PairIsNotDrawn;
  for (int slot = 0; slot < pairs->slots; ++slot) {
    pairs->at[slot * pairs->width + column] = index;
    pairs->frames[slot * pairs->width + column] = ownFrame;
  }
  if (isDrawn) chooseFrames(batch->choice, setup->frames, (uint)sample, pairs->frames + column, pairs->width);
}

WX_INLINE float4 frameShift(const SeriesSetup* setup, const SeriesData* data, int dim, int frame,
                            float4 index) {
  bool nearJump = false;
  return chainShift(data->links + frame * setup->linkCount, setup->linkCount, data->linkNodes, dim, index,
                    0.0f, &nearJump);
}

WX_INLINE float4 layersDisplacement(const SeriesSetup* setup, const SeriesData* data, const LayerTaps* taps,
                                    int dim, int basisOrder, float4 at) {
  if (basisOrder == LinearBasis) {
    WX_GLOBAL const float4* nodes = data->nodes + intLane(taps->layers, 0) * LinearNodeCount;
    const LinearNodes linear = {{nodes[0], nodes[1], nodes[2], nodes[TranslationNode]}};
    return linearJet(&linear, dim, at).value;
  }
  float4 sum = splat(0.0f);
  for (int tap = 0; tap < taps->count; ++tap) {
    WX_GLOBAL const float4* nodes = data->nodes + intLane(taps->layers, tap) * setup->nodesPerLayer;
    sum += gridJet(nodes, &setup->grid, dim, basisOrder, at).value * lane(taps->weights, tap);
  }
  return sum;
}

// Takes a drawn pair on from its initial shift, and leaves its target in place of its derivative. False if
// that misses the moving mask.
WX_INLINE bool mapPair(const SeriesSetup* setup, const SeriesData* data, const FrameSetup* frame, int dim,
                       int basisOrder, float4 shift, const Pairs* pairs, int pair) {
  const float4 index = pairs->at[pair], at = locate(&frame->toBasis, dim, index, shift);
  shift += layersDisplacement(setup, data, &frame->taps, dim, basisOrder, at);
  pairs->at[pair] = at;
  pairs->derivatives[pair] =
      locate(&frame->toMoving, dim, index, shift) + (makeInt4(0, 1, 2, 3) == dim ? shift : splat(0.0f));
  return isInMask(data->movingMask, &frame->movingMask, dim, index, shift);
}

// Where the frame that a mapped pair reads starts in the moving series. Negative if its target is outside.
WX_INLINE long movingStartOf(const SeriesSetup* setup, const SeriesData* data, int dim, const Pairs* pairs,
                             int pair) {
  return isInside(&setup->movingBuffer, dim, pairs->derivatives[pair])
             ? data->frames[pairs->frames[pair]].movingStart
             : -1;
}

WX_INLINE void keepReading(const SeriesSetup* setup, int dim, Interpolated moving, const Pairs* pairs,
                           int pair) {
  const float4 derivative =
      pairs->derivatives[pair] == setup->lastMovingVoxel ? -moving.derivative : moving.derivative;
  pairs->values[pair] = moving.value;
  pairs->derivatives[pair] = multiply(&setup->derivativeToWorld, dim, derivative);
}

WX_END_MATH
