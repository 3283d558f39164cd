#include "Common/Base/HostMemory.h"

#include <sys/mman.h>

#include <algorithm>
#include <cstdlib>
#include <new>

namespace warpix {

std::shared_ptr<std::byte> allocateHost(size_t bytes) {
  constexpr size_t cacheLine = 64;
  constexpr size_t hugePage = size_t{2} << 20;
  const bool isLarge = bytes >= 2 * hugePage;
  void* memory = nullptr;
  if (posix_memalign(&memory, isLarge ? hugePage : cacheLine, std::max(bytes, cacheLine)) != 0) {
    throw std::bad_alloc();
  }
#ifdef MADV_HUGEPAGE
  // Random samples of an image miss the TLB on small pages, and first touches fault far more often.
  if (isLarge) madvise(memory, bytes, MADV_HUGEPAGE);
#endif
  return {static_cast<std::byte*>(memory), [](std::byte* block) { std::free(block); }};
}

}  // namespace warpix
