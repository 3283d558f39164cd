// Local correlation in narrow windows, after LocalCorrelationMath.h and Dense.cl.

#include "Components/Filters/TileFilter.cl"

// The sum along z of what is filtered before a pass.
WX_INLINE float4 sumSlices(const DenseSettings* settings, __global const float* source, int pass,
                           int4 voxel) {
  const Layout* layout = &settings->layout;
  const long length = settings->planeLength;
  const int first = max(voxel.z - settings->narrowRadius, 0),
            last = min(voxel.z + settings->narrowRadius, layout->size.z - 1);
  source += offsetOf(layout, 2, voxel);
  float4 sum = splat(0.0f);
  // Three slices at a time hide each other's latency.
  _Pragma("unroll 1") for (int z = first; z <= last; z += 3) {
    WX_UNROLL
    for (int i = 0; i < (DIM > 2 ? 3 : 1); ++i) {
      __global const float* at = source + min(z + i, last) * layout->sliceStride;
      float terms[3];
      if (pass == FindForce) {
        terms[0] = at[0], terms[1] = at[length], terms[2] = at[2 * length];
      } else {
        findTerms(at, length, pass == Compare ? StartWork : StartKnown, 0.0f, terms);
      }
      sum += makeFloat4(terms[0], terms[1], terms[2], 0.0f) * (z + i <= last ? 1.0f : 0.0f);
    }
  }
  return sum;
}

// FinishKnown, Compare or FindForce, with the filter before it. A group takes a tile, and leaves a partial
// sum.
__kernel void runOnWindows(int pass, DenseSettings settings, __global float* restrict images,
                           __global float* restrict known, __global float* restrict work,
                           __global PartialSum* partials, __local float4* staged) {
  const int4 size = settings.layout.size;
  const Tile tile = ownTile(size, settings.narrowRadius);
  _Pragma("unroll 1") for (int i = get_local_id(0); i < tile.stagedCount; i += get_local_size(0)) {
    const int4 voxel = stagedVoxel(&tile, i);
    staged[i] = !allLanes((voxel >= 0) & (voxel < size), 2) ? splat(0.0f)
                : pass == FindForce                         ? sumSlices(&settings, work, FindForce, voxel)
                                                            : sumSlices(&settings, images, pass, voxel);
  }
  sumColumns(&tile, 0, staged);
  float sums[4] = {0.0f, 0.0f, 0.0f, 0.0f};
  _Pragma("unroll 1") for (int i = get_local_id(0); i < TileWidth * TileHeight; i += get_local_size(0)) {
    const int4 voxel = tileVoxel(&tile, i);
    if (!allLanes(voxel < size, 2)) continue;
    const DensePlanes planes = {images, known, work, settings.planeLength,
                                offsetOf(&settings.layout, DIM, voxel)};
    const float4 sum = sumRow(&tile, 0, staged, i);
    float window[3] = {sum.x, sum.y, sum.z};
    if (pass == FinishKnown) finishKnown(&settings, &planes, window, 0.0f);
    if (pass == FindForce) findForce(&planes, window, 0.0f);
    if (pass != Compare) continue;
    compareAndCount(&settings, &planes, window, 0.0f, sums);
    WX_UNROLL
    for (int plane = 0; plane < 3; ++plane) work[plane * planes.planeLength + planes.at] = window[plane];
  }
  if (pass != Compare) return;
  // The sums along z are no longer needed.
  const float4 total = groupSum(makeFloat4(sums[0], sums[1], sums[2], sums[3]), staged);
  if (get_local_id(0) == 0) partials[get_group_id(0)] = partialOf(total);
}
