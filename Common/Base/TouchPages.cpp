#include "Common/Base/TouchPages.h"

#include <algorithm>

#include "Common/Base/Parallel.h"

namespace warpix {

// The system clears a fresh page for the thread that first writes to it. Threads that share a huge page would
// wait for each other, so each gets whole ones.
void touchPages(std::span<std::byte> bytes) {
  constexpr int64_t page = 4096, hugePage = 2 << 20;
  if (bytes.size() < 2 * hugePage) return;
  parallelFor(ceilDiv(std::ssize(bytes), hugePage), 1, [=](int64_t begin, int64_t end) {
    for (int64_t at = begin * hugePage; at < std::min(end * hugePage, std::ssize(bytes)); at += page)
      bytes[at] = {};
  });
}

}  // namespace warpix
