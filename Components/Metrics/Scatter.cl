// What scattering over a linear transform and over a grid share.

#include "Components/Metrics/Finish.cl"

// Each group takes `groupSamples` samples, no more than it has work-items. The last group takes none,
// so that totalling the metric's value holds nothing up.
#define SCATTER_ARGUMENTS                                                                           \
  FINISH_ARGUMENTS, int count, int groupSamples, __global const float4 *parameters,                 \
      __global const Sample *restrict samples, __global const Jet *forces, __global long *gradient, \
      long firstNode, long nodeCount, int copies

// The sample of this work-item, which is not valid if it has none.
WX_INLINE Sample ownSample(__global const Sample* samples, int count, int groupSamples) {
  const int item = get_group_id(0) * groupSamples + get_local_id(0);
  const Sample none = {splat(0.0f), splat(0.0f), 0.0f, 0.0f, 0, 0};
  if (get_local_id(0) >= groupSamples || item >= count) return none;
  return samples[item];
}

// The whole group calls this. Returns the factor on the sample's force, in the units of the gradient's sums.
WX_INLINE float scaleInGroup(FINISH_ARGUMENTS, int groups, const Sample* sample,
                             __local MetricSettings* groupSettings, __local float4* scratch) {
#if LOCAL_TABLE
  const float unit = FINISH_IN_GROUP(groupSettings, scratch);
#else
  COPY_TO_GROUP(groupSettings, &constants->settings);
  barrier(CLK_LOCAL_MEM_FENCE);
  const float unit = results[resultIndex].gradientUnit;
#endif
  const MetricSettings settings = *groupSettings;
  return sample->isValid ? sampleWeight(&settings, table, sample) / unit : 0.0f;
}

#define SCALE_IN_GROUP(sample, groupSettings, scratch)                                                   \
  scaleInGroup(resultIndex, turn, partialCount, constants, partials, bothCounts, table, results, groups, \
               sample, groupSettings, scratch)

WX_INLINE float4 scaledComponent(float4 vector, int component, float scale) {
  return (component < 0 ? vector : splat(lane(vector, component))) * scale;
}

// A sample's weighted force in fixed-point units: one component in every lane, or all for -1.
WX_INLINE Jet forceOf(float4 derivative, __global const Jet* forces, int item, int component, float scale) {
  Jet force = zeroJet();
#if HAS_JETS
  if (BY_VOLUME) force.value = scaledComponent(forces[item].value, component, scale);
  WX_UNROLL
  for (int a = 0; a < 3; ++a) force.first[a] = scaledComponent(forces[item].first[a], component, scale);
  WX_UNROLL
  for (int pair = 0; BENDS && pair < 6; ++pair)
    force.second[pair] = scaledComponent(forces[item].second[pair], component, scale);
#else
  force.value = scaledComponent(derivative, component, scale);
#endif
  return force;
}
