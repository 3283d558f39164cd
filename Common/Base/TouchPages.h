#pragma once

#include <cstddef>
#include <span>

namespace warpix {

// For memory that is about to be overwritten: has the system provide its pages now.
void touchPages(std::span<std::byte> bytes);

}  // namespace warpix
