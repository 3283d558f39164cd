// Cubic interpolation in 3-D from local memory, for a linear map. A turned row of voxels reads from several
// cache lines with each load, so a group first copies the box of the source that it reaches.

#include "Components/Resamplers/ResampleMath.h"
#include "Components/Resamplers/StagedBoxMath.h"

// Copies what lies in the source of the box that begins at `low`.
WX_INLINE void stageBox(__global const float* restrict source, const Layout* layout, int4 low, int4 size,
                        __local float* staged) {
  enum { PlanesAtOnce = 8 };
  const int workers = get_local_size(0) * get_local_size(1), planePitch = size.y * StagedRowPitch;
  const int4 inSource = min(size, layout->size - low);
  if (!allLanes(inSource > 0, 3)) return;
#pragma unroll 1
  for (int n = get_local_id(1) * get_local_size(0) + get_local_id(0); n < inSource.x * inSource.y;
       n += workers) {
    const int x = (uint)n % (uint)inSource.x, y = (uint)n / (uint)inSource.x;
    __global const float* from = source + offsetOf(layout, 3, low + makeInt4(x, y, 0, 0));
    __local float* to = staged + x + y * StagedRowPitch;
#pragma unroll 1
    for (int left = inSource.z; left > 0; left -= PlanesAtOnce) {
      float column[PlanesAtOnce];
      WX_UNROLL
      for (int z = 0; z < PlanesAtOnce; ++z, from += layout->sliceStride) column[z] = z < left ? *from : 0.0f;
      WX_UNROLL
      for (int z = 0; z < PlanesAtOnce; ++z, to += planePitch) {
        if (z < left) *to = column[z];
      }
    }
  }
}

// For the whole group, whose first voxel is `corner`. Returns where the box begins.
WX_INLINE int4 stageForGroup(__global const float* restrict source, const ResampleTile* tile,
                             const StagedBox* box, int4 corner, __local float* staged) {
  const float4 start = locateIndex(&tile->toSource, 3, toFloat4(corner)) + box->start;
  const int4 low = truncated(lesser4(greater4(start, splat(0.0f)), toFloat4(tile->source.size)));
  stageBox(source, &tile->source, low, box->size, staged);
  barrier(CLK_LOCAL_MEM_FENCE);
  return low;
}

// As sumTaps(), with `first` within the box.
WX_INLINE float sumStagedTaps(__local const float* staged, const StagedBox* box, int4 first,
                              float4 fraction) {
  float4 weights[MaxSplineTaps], sum = splat(0.0f);
  splineWeights(3, 0, fraction, weights);
  staged += first.x + (first.y + first.z * box->size.y) * StagedRowPitch;
  WX_UNROLL
  for (int k = 0; k < 4; ++k, staged += box->size.y * StagedRowPitch) {
    float4 plane = vload4(0, staged) * weights[0].y;
    WX_UNROLL
    for (int j = 1; j < 4; ++j) plane += vload4(0, staged + j * StagedRowPitch) * weights[j].y;
    sum += plane * weights[k].z;
  }
  return sumOfLanes(sum * weightsAlong(weights, 0, 4), 4);
}
