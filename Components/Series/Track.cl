// Defines: DIM.

#include "Components/Series/TrackMath.h"
#include "Components/Starts/PatchRuns.cl"

WX_INLINE void sumPatch(const Track* track, float4 corner, __global const float* values,
                        __global const float* frames, float* sums) {
  const Box box = trackedBoxOf(&track->pairs.second);
  const int4 size = track->pairs.patchSize;
  for (int z = 0; z < size.z; ++z) {
    for (int y = 0; y < size.y; ++y) {
      for (int x = 0; x < size.x; ++x, values += (DIM + 1) * PanelWidth) {
        const float4 at = mapIndex(&track->map, DIM, corner + (float4)(x, y, z, 0));
        if (!isInside(&box, DIM, at) || isnan(values[0])) continue;
        const float value = interpolate(frames, &track->pairs.second, DIM, TrackOrder, at).value;
        const float d[3] = {values[PanelWidth], values[2 * PanelWidth],
                            DIM > 2 ? values[3 * PanelWidth] : 0.0f};
        addToPatchSums(sums, DIM, 1.0f, (value - track->level) * track->gain, values[0], d);
      }
    }
  }
}

// A group takes a run of patches of one track. Each track has `runs` groups, whether it needs them or not.
__kernel void fitTracks(__global const Track* tracks, int runs, __global const float4* corners,
                        __global const float* patches, __global const float* frames, __global float* totals) {
  __local float factors[PatchesPerRun * PatchFactors];
  const int group = groupNumber(0);
  const Track track = tracks[group / runs];
  for (int item = get_local_id(0); item < PatchesPerRun; item += get_local_size(0)) {
    const int number = group % runs * PatchesPerRun + item;
    float sums[PatchSums] = {0.0f}, own[PatchFactors];
    float4 corner = splat(0.0f);
    if (number < track.pairs.count) {
      const int patch = track.firstPatch + number;
      corner = corners[patch];
      sumPatch(&track, corner, patches + startInPanels(patch, valuesOfPatch(track.pairs.patchSize, DIM)),
               frames, sums);
    }
    const float axes[3] = {corner.x, corner.y, corner.z};
    fitTrackedPatch(&track, sums, axes, own, own + FitTerms);
    WX_UNROLL
    for (int i = 0; i < PatchFactors; ++i) factors[item * PatchFactors + i] = own[i];
  }
  totalRun(factors, totals);
}
