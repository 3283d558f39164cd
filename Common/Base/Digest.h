#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

namespace warpix {

// Tells contents apart, but is no defence against forgery. One digest as the seed of the next joins them.
uint64_t digestOf(std::span<const std::byte> bytes, uint64_t seed = 0);

}  // namespace warpix
