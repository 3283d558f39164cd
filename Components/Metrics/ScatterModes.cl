__kernel void scatterSamples(SCATTER_ARGUMENTS, JOINT_ARGUMENTS) {
  __local MetricSettings groupSettings;
  __local float4 scratch[ScratchLength];
  __local float4 points[MaxScatterGroup], pulls[MaxScatterGroup];
  TAKE_OWN_ARGUMENTS(scatterSamples);
  const int worker = get_local_id(0), workers = get_local_size(0);
  const Sample sample = ownSample(samples, count, groupSamples);
  const float scale = SCALE_IN_GROUP(&sample, &groupSettings, scratch);
  if (worker < groupSamples) {
    points[worker] = sample.at;
    pulls[worker] = sample.isValid ? sample.derivative * scale : splat(0.0f);
  }
  barrier(CLK_LOCAL_MEM_FENCE);

  // A work-item totals one mode over a run of samples. With few modes the runs are short, to keep all at
  // work.
  const ModeShape shape = modeShapeIn(parameters);
  const int modes = amplitudeCountOf(&shape), runs = clamp(workers / modes, 1, (groupSamples + 3) / 4);
  for (int task = worker; task < runs * modes; task += workers) {
    const int mode = task % modes;
    float4 sum = splat(0.0f);
    for (int n = task / modes; n < groupSamples; n += runs) {
      if (any(pulls[n] != 0.0f)) sum += modeGradient(&shape, parameters, DIM, mode, points[n], pulls[n]);
    }
    WX_UNROLL
    for (int a = 0; a < DIM; ++a) {
      if (lane(sum, a) != 0.0f)
        addFixedPoint(gradient + 4 * (firstNode + mode) + a, convert_long_sat_rte(lane(sum, a)));
    }
  }
}
