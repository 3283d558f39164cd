#pragma once

#include "Components/Metrics/Finish.cl"

WX_INLINE void addToHistogram(const JointHistogram* histogram, const Sample* sample, __global long* counts,
                              __local uint* groupCounts, bool usesGroupCounts) {
  const HistogramEntry entry = histogramEntry(histogram, sample->fixed, sample->moving);
  for (int row = 0; row < histogram->fixed.taps; ++row) {
    const int4 four = entryCounts(&entry, row);
    WX_UNROLL
    for (int i = 0; i < 4; ++i) {
      const int cell = entry.cell + row * histogram->rowLength + i, count = intLane(four, i);
      if (count <= 0) continue;
      if (usesGroupCounts) {
        atomic_add(groupCounts + cell, (uint)count);
      } else {
        addFixedPoint(counts + cell, count);
      }
    }
  }
}

WX_INLINE bool measureOne(const TermSetup* setup, const TermData* data, __global const float* movingVoxels,
                          float4 index, float4 wantedDisplacement, Sample* sample, __global Jet* forceOut) {
  LinearNodes linear;
  if (BASIS_ORDER == LinearBasis) linear = linearNodes(setup->parametrisation, data->parameters);
#if BENDS
  Jet force;
  const Jet shift = HAS_LINKS ? initialJet(setup, data, DIM, index) : zeroJet();
  const bool counts = measureBending(setup, data, &linear, DIM, BASIS_ORDER, index, shift, sample, &force);
  *forceOut = force;
  return counts;
#else
  if (!DISTANCES)
    sample->fixed = interpolate(data->fixed, &setup->fixedLayout, DIM, FIXED_ORDER, index).value;
  const float4 shift = HAS_LINKS ? initialShift(setup, data, DIM, index) : splat(0.0f);
  float4 inMoving;
  if (!mapSample(setup, data, &linear, DIM, BASIS_ORDER, index, shift, &sample->at, &inMoving)) return false;
  if (DISTANCES) {
    readDistance(setup, inMoving - wantedDisplacement, sample);
    return true;
  }
  readMoving(setup, data, DIM, MOVING_ORDER, inMoving, sample);
  if (DERIVATIVE_KIND != SplineDerivatives)
    readVoxelDerivative(setup, movingVoxels, DIM, DERIVATIVE_KIND, inMoving, sample);
#if BY_VOLUME
  Jet force;
  weighByVolume(setup, data, &linear, DIM, BASIS_ORDER, index,
                HAS_LINKS ? initialShiftJet(setup, data, DIM, index) : zeroJet(), sample, &force);
  *forceOut = force;
#endif
  return true;
#endif
}
