// Atomic additions to global memory bound the speed here. Where a group's samples lie close together,
// it first sums them over a window of nodes in local memory.

typedef struct {
  float4 at, derivative;
  float scale;  // 0 for a sample that reaches no node
} Force;

// One of a sample's ItemsPerSample work-items, which each take an x tap and a component, so that
// their additions fall on neighbouring addresses.
WX_INLINE void addToGradient(const Layout* layout, Force own, __global const Jet* forces, int item, int part,
                             __global long* gradient) {
  const int tap = part / 4, component = part % 4;
  if (own.scale == 0.0f || tap > BASIS_ORDER || component >= DIM) return;
  const Jet force = forceOf(own.derivative, forces, item, component, own.scale);
  const Stencil stencil = stencilAt(BASIS_ORDER, own.at);
  float alongX[3];
  WX_UNROLL
  for (int d = 0; d < 3; ++d) alongX[d] = lane(weightsAlong(stencil.weights[d], 0, BASIS_ORDER + 1), tap);

  gradient += 4 * (offsetOf(layout, DIM, stencil.first) + tap) + component;
  WX_UNROLL
  for (int k = 0; k < slicesInReach(DIM, BASIS_ORDER); ++k) {
    WX_UNROLL
    for (int j = 0; j <= BASIS_ORDER; ++j) {
      float4 along[3];
      rowForce(&stencil, DIM, HAS_JETS, &force, j, k, along);
      addFixedPoint(gradient + 4 * ((long)k * layout->sliceStride + (long)j * layout->rowStride),
                    (long)nodeForce(along, HAS_JETS, alongX[0], alongX[1], alongX[2]).x);
    }
  }
}

// The whole group calls this, with the scales of its samples.
WX_INLINE void addAllToGradient(const Layout* layout, int sampleCount, int firstItem,
                                __local const float* scales, __global const Sample* samples,
                                __global const Jet* forces, __global long* gradient, long nodeCount,
                                int copies) {
  for (int task = get_local_id(0); task < sampleCount * ItemsPerSample; task += get_local_size(0)) {
    const int item = firstItem + task / ItemsPerSample;
    const Force shared = {samples[item].at, samples[item].derivative, scales[task / ItemsPerSample]};
    // Samples take turns among copies of the gradient to collide less.
    addToGradient(layout, shared, forces, item, task % ItemsPerSample,
                  gradient + 4 * (item % copies * nodeCount));
  }
}

#if !WINDOW

// For a few samples, which share no nodes.
__kernel void scatterSamples(SCATTER_ARGUMENTS, JOINT_ARGUMENTS) {
  __local MetricSettings groupSettings;
  __local float4 scratch[ScratchLength];
  __local float* scales = (__local float*)scratch;
  TAKE_OWN_ARGUMENTS(scatterSamples);
  const int firstItem = get_group_id(0) * groupSamples;
  const NodeGrid grid = constants->setup.grid;
  const Sample sample = ownSample(samples, count, groupSamples);
  const float scale = SCALE_IN_GROUP(&sample, &groupSettings, scratch);
  scales[get_local_id(0)] = isInside(&grid.valid, DIM, sample.at) ? scale : 0.0f;
  barrier(CLK_LOCAL_MEM_FENCE);
  addAllToGradient(&grid.layout, min(count - firstItem, groupSamples), firstItem, scales, samples, forces,
                   gradient + 4 * firstNode, nodeCount, copies);
}

#else

// The window holds DIM sums for each of `size` nodes from `corner` on.
WX_INLINE void addToWindow(const Jet* force, float4 at, int4 corner, int4 size, __local int* window) {
  const Stencil stencil = stencilAt(BASIS_ORDER, at);
  const int4 first = stencil.first - corner;
  window += DIM * (first.x + size.x * (first.y + (DIM > 2 ? size.y * first.z : 0)));
  WX_UNROLL
  for (int k = 0; k < slicesInReach(DIM, BASIS_ORDER); ++k) {
    WX_UNROLL
    for (int j = 0; j <= BASIS_ORDER; ++j) {
      float4 along[3];
      rowForce(&stencil, DIM, HAS_JETS, force, j, k, along);
      __local int* row = window + DIM * size.x * (j + size.y * k);
      WX_UNROLL
      for (int i = 0; i <= BASIS_ORDER; ++i) {
        const float4 share = nodeForce(along, HAS_JETS, stencil.weights[0][i].x, stencil.weights[1][i].x,
                                       stencil.weights[2][i].x);
        WX_UNROLL
        for (int component = 0; component < DIM; ++component)
          atomic_add(row + DIM * i + component, convert_int_rte(lane(share, component)));
      }
    }
  }
}

// The first nodes that a group's samples reach, and a bound on what they add to any node together.
typedef struct {
  float4 low, high;  // the bound is in the last lane of `high`
} Reach;

WX_INLINE Reach mergeReaches(Reach a, Reach b) {
  const Reach both = {lesser4(a.low, b.low), (float4)(greater4(a.high, b.high).xyz, a.high.w + b.high.w)};
  return both;
}

DEFINE_GROUP_REDUCTION(groupReach, Reach, mergeReaches)

WX_INLINE Reach reachOf(Force own) {
  Reach reach = {splat(INFINITY), (float4)(-INFINITY, -INFINITY, -INFINITY, 0.0f)};
  if (own.scale == 0.0f) return reach;
  reach.low = reach.high = toFloat4(stencilAt(BASIS_ORDER, own.at).first);
  const float4 largest = magnitudes(own.derivative * own.scale);
  reach.high.w = HAS_JETS ? forceBound(BASIS_ORDER, own.at, largest) : largestLane(largest);
  return reach;
}

WX_INLINE void addWindowToGradient(const Layout* layout, int4 size, long unit, __local const int* window,
                                   __global long* corner) {
  for (int task = get_local_id(0); task < 4 * size.x * size.y * size.z; task += get_local_size(0)) {
    const int node = task / 4, component = task % 4;
    const int sum = component < DIM ? window[DIM * node + component] : 0;
    if (sum == 0) continue;
    const int row = node / size.x, slice = row / size.y;
    const long offset = node - row * size.x + (long)(row - slice * size.y) * layout->rowStride +
                        (long)slice * layout->sliceStride;
    addFixedPoint(corner + 4 * offset + component, sum * unit);
  }
}

__kernel void scatterThroughWindow(SCATTER_ARGUMENTS, int windowLength, __local int* window,
                                   JOINT_ARGUMENTS) {
  __local MetricSettings groupSettings;
  __local float4 scratch[ScratchLength];
  __local float* scales = (__local float*)scratch;
  TAKE_OWN_ARGUMENTS(scatterThroughWindow);
  const int worker = get_local_id(0), group = get_group_id(0), firstItem = group * groupSamples;
  const NodeGrid grid = constants->setup.grid;
  const Sample sample = ownSample(samples, count, groupSamples);
  const float scale = SCALE_IN_GROUP(&sample, &groupSettings, scratch);
  const Force own = {sample.at, sample.derivative, isInside(&grid.valid, DIM, sample.at) ? scale : 0.0f};
  gradient += 4 * firstNode;

  const Reach reach = groupReach(reachOf(own), (__local Reach*)scratch);
  float4 extent = reach.high - reach.low + (float)(BASIS_ORDER + 1);
  if (DIM == 2) extent.z = 1.0f;
  const bool hasWindow = extent.x > 0.0f && DIM * extent.x * extent.y * extent.z <= (float)windowLength;
  const int4 corner = truncated(hasWindow ? reach.low : splat(0.0f));
  const int4 size = truncated(hasWindow ? extent : splat(0.0f));
  const float unit = ldexp(1.0f, ilogb(clamped(reach.high.w, 0x1p29f, 0x1p62f)) - 29);
  for (int i = worker; i < DIM * size.x * size.y * size.z; i += get_local_size(0)) window[i] = 0;
  scales[worker] = own.scale;
  barrier(CLK_LOCAL_MEM_FENCE);

  if (hasWindow && own.scale != 0.0f) {
    const Jet force = forceOf(own.derivative, forces, firstItem + worker, -1, own.scale / unit);
    addToWindow(&force, own.at, corner, size, window);
  }
  addAllToGradient(&grid.layout, hasWindow ? 0 : min(count - firstItem, groupSamples), firstItem, scales,
                   samples, forces, gradient, nodeCount, copies);
  barrier(CLK_LOCAL_MEM_FENCE);
  addWindowToGradient(&grid.layout, size, (long)unit, window,
                      gradient + 4 * (group % copies * nodeCount + offsetOf(&grid.layout, DIM, corner)));
}

#endif
