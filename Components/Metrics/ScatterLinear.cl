__kernel void scatterSamples(SCATTER_ARGUMENTS, JOINT_ARGUMENTS) {
  __local MetricSettings groupSettings;
  __local float4 scratch[ScratchLength];
  __local float shares[MaxMeasureGroup][4 * LinearNodeCount + 1];  // the odd length avoids bank conflicts
  TAKE_OWN_ARGUMENTS(scatterSamples);
  const int worker = get_local_id(0), workers = get_local_size(0);
  const Sample sample = ownSample(samples, count, groupSamples);
  const float scale = SCALE_IN_GROUP(&sample, &groupSettings, scratch);

  LinearNodes own = {{splat(0.0f), splat(0.0f), splat(0.0f), splat(0.0f)}};
  if (sample.isValid) {
    const Jet force = forceOf(sample.derivative, forces, get_group_id(0) * groupSamples + worker, -1, scale);
    addLinearForce(&own, DIM, &force, sample.at);
    toParameterGradient(constants->setup.parametrisation, parameters, &own);
  }
  if (worker < groupSamples) {
    WX_UNROLL
    for (int i = 0; i < 4 * LinearNodeCount; ++i) shares[worker][i] = lane(own.nodes[i / 4], i % 4);
  }
  barrier(CLK_LOCAL_MEM_FENCE);

  // A work-item totals one parameter over a run of samples.
  const int runLength = 32, runs = (groupSamples + runLength - 1) / runLength;
  for (int task = worker; task < runs * 4 * LinearNodeCount; task += workers) {
    const int i = task % (4 * LinearNodeCount), first = task / (4 * LinearNodeCount) * runLength;
    float sum = 0.0f;
    for (int n = first; n < min(first + runLength, groupSamples); ++n) sum += shares[n][i];
    if (sum != 0.0f) addFixedPoint(gradient + 4 * firstNode + i, convert_long_rte(sum));
  }
}
