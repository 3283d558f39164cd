#pragma once

#include "Common/Compute/LaunchParts.cl"
#include "Components/Starts/StartMath.h"

// A patch's fit, and then the products of its lever.
enum { PatchFactors = FitTerms + LeverProducts };

// Once the group has filled in the factors of its run of patches.
WX_INLINE void totalRun(__local const float* factors, __global float* totals) {
  barrier(CLK_LOCAL_MEM_FENCE);
  for (int i = get_local_id(0); i < RunTotals; i += get_local_size(0)) {
    float total = 0;
#pragma unroll 4
    for (int patch = 0; patch < PatchesPerRun; ++patch) {
      total += factors[patch * PatchFactors + i / LeverProducts] *
               factors[patch * PatchFactors + FitTerms + i % LeverProducts];
    }
    totals[(long)groupNumber(0) * RunTotals + i] = total;
  }
}
