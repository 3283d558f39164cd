#pragma once

#include <cstddef>

namespace warpix::testing {

// Has a symbol for each `Block`, which the linker merges if two files' blocks have one name.
template <class Block>
[[gnu::noinline]] size_t linkedSizeOf() {
  return sizeof(Block);
}

}  // namespace warpix::testing
