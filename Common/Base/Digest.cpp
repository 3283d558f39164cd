#include "Common/Base/Digest.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

namespace warpix {

uint64_t digestOf(std::span<const std::byte> bytes, uint64_t seed) {
  return XXH3_64bits_withSeed(bytes.data(), bytes.size(), seed);
}

}  // namespace warpix
