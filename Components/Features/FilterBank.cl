// A work-item takes a column of BankRun pixels through the filters from `first` up to `end`, and goes on from
// the best of those before. If FILTER_SIZE is defined, the loops over
// the taps unroll and those pixels' neighbours stay in registers.

#include "Components/Features/CellsMath.h"

#ifdef FILTER_SIZE
#define UNROLL_TAPS WX_UNROLL
#define BATCH 1
#else
#define UNROLL_TAPS
#define BATCH 8  // filters that share each read of a pixel
#endif

__kernel void findStrongest(__global const float* restrict image, int4 size,
                            __global const float* restrict filters, int4 reach, int first, int end,
                            __global int* restrict assignments, __global float* restrict responses) {
#ifdef FILTER_SIZE
  reach = (int4)(FILTER_SIZE, 0);
#endif
  const int4 at = voxelAt((int4)(size.x, (size.y + BankRun - 1) / BankRun, 1, 0), get_global_id(0)) *
                  (int4)(1, BankRun, 1, 0);
  if (at.z >= size.z) return;
  const int4 corner = at - reach / 2;
  const long taps = (long)reach.x * reach.y * reach.z;
  float strongest[BankRun];
  int chosen[BankRun];
  WX_UNROLL
  for (int i = 0; i < BankRun; ++i) {
    const long pixel = ((long)at.z * size.y + at.y + i) * size.x + at.x;
    chosen[i] = first > 0 && at.y + i < size.y ? assignments[pixel] : -1;
    strongest[i] = chosen[i] < 0 ? -1 : responses[pixel];
  }

  do {
    // Beyond the last filter it is repeated, which never wins.
    __global const float* weights[BATCH];
    float sums[BATCH][BankRun] = {{0}};
    WX_UNROLL
    for (int f = 0; f < BATCH; ++f) weights[f] = filters + min(first + f, end - 1) * taps;
    UNROLL_TAPS
    for (int z = 0; z < reach.z; ++z) {
      const long slice = (long)clamp(corner.z + z, 0, size.z - 1) * size.y;
      UNROLL_TAPS
      for (int y = 0; y < reach.y; ++y) {
        UNROLL_TAPS
        for (int x = 0; x < reach.x; ++x) {
          __global const float* column = image + clamp(corner.x + x, 0, size.x - 1);
          WX_UNROLL
          for (int i = 0; i < BankRun; ++i) {
            const float pixel = column[(slice + clamp(corner.y + (y + i), 0, size.y - 1)) * size.x];
            WX_UNROLL
            for (int f = 0; f < BATCH; ++f) sums[f][i] += pixel * *weights[f];
          }
          WX_UNROLL
          for (int f = 0; f < BATCH; ++f) ++weights[f];
        }
      }
    }
    WX_UNROLL
    for (int f = 0; f < BATCH; ++f) {
      WX_UNROLL
      for (int i = 0; i < BankRun; ++i) {
        const float strength = fabs(sums[f][i]);
        if (strength > strongest[i]) {
          strongest[i] = strength;
          chosen[i] = first + f;
        }
      }
    }
    first += BATCH;
  } while (first < end);

  WX_UNROLL
  for (int i = 0; i < BankRun; ++i) {
    if (at.y + i >= size.y) continue;
    const long pixel = ((long)at.z * size.y + at.y + i) * size.x + at.x;
    assignments[pixel] = chosen[i];
    responses[pixel] = chosen[i] < 0 ? NAN : strongest[i];
  }
}
