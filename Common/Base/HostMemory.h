#pragma once

#include <cstddef>
#include <memory>

namespace warpix {

// Uninitialised memory, aligned for any vector. Throws std::bad_alloc.
std::shared_ptr<std::byte> allocateHost(size_t bytes);

}  // namespace warpix
