// Sums across work-items whose result does not depend on scheduling.

#pragma once

#include "Common/Compute/GroupMath.h"

#if WX_INT64_ATOMICS
#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable

WX_INLINE void addFixedPoint(__global long* sum, long term) { atom_add(sum, term); }
#else
// Two 32-bit words, the low one first. The sum is right once every work-item has finished.
WX_INLINE void addFixedPoint(__global long* sum, long term) {
  __global uint* words = (__global uint*)sum;
  const uint low = (uint)term;
  const uint before = atomic_add(words, low);
  const uint high = (uint)(term >> 32) + (before + low < before ? 1u : 0u);
  if (high != 0) atomic_add(words + 1, high);
}
#endif

// A power of two that, as the unit of fixed-point sums, keeps any up to `largestSum` below 2^61.
WX_INLINE float fixedPointUnit(float largestSum) {
  return ldexp(1.0f, ilogb(clamped(largestSum, 1e-18f, 1e38f)) - 60);
}

// Leaves the merge of `count` entries in the first.
#if WX_GPU
#define MERGE_ENTRIES(entries, count, item, merge)                                                         \
  for (int reach = (1 << (32 - clz(count - 1))) / 2; reach > 0; reach /= 2) {                              \
    if (item < reach && item + reach < count) entries[item] = merge(entries[item], entries[item + reach]); \
    barrier(CLK_LOCAL_MEM_FENCE);                                                                          \
  }
#else
// PoCL copies all that follows a barrier in a loop, and takes minutes to compile the copies.
#define MERGE_ENTRIES(entries, count, item, merge)                              \
  if (item == 0) {                                                              \
    for (int reach = (1 << (32 - clz(count - 1))) / 2; reach > 0; reach /= 2) { \
      for (int i = 0; i < reach && i + reach < count; ++i)                      \
        entries[i] = merge(entries[i], entries[i + reach]);                     \
    }                                                                           \
  }                                                                             \
  barrier(CLK_LOCAL_MEM_FENCE);
#endif

// Defines `Type name(Type own, __local Type* scratch)`, which gives every work-item the merged values
// of its group, and nameOfFirst(count, ...) for those of its first work-items. `scratch` has an entry for
// each. nameOfAll(values, count, neutral, scratch) merges an array.
#define DEFINE_GROUP_REDUCTION(name, Type, merge)                                                       \
  WX_INLINE Type name##OfFirst(int count, Type own, __local Type* scratch) {                            \
    const int item = get_local_id(0);                                                                   \
    if (item < count) scratch[item] = own;                                                              \
    barrier(CLK_LOCAL_MEM_FENCE);                                                                       \
    MERGE_ENTRIES(scratch, count, item, merge)                                                          \
    const Type total = scratch[0];                                                                      \
    barrier(CLK_LOCAL_MEM_FENCE);                                                                       \
    return total;                                                                                       \
  }                                                                                                     \
  WX_INLINE Type name(Type own, __local Type* scratch) {                                                \
    return name##OfFirst(get_local_size(0), own, scratch);                                              \
  }                                                                                                     \
  WX_INLINE Type name##OfAll(__global const Type* values, int count, Type own, __local Type* scratch) { \
    for (int i = get_local_id(0); i < count; i += get_local_size(0)) own = merge(own, values[i]);       \
    return name(own, scratch);                                                                          \
  }

#define PLUS(a, b) ((a) + (b))
DEFINE_GROUP_REDUCTION(groupSum, float4, PLUS)
