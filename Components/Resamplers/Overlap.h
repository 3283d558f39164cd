#pragma once

#include "Components/Resamplers/Warp.h"

namespace warpix {

// Whether the warp's whole grid lands outside its source. A narrow miss may go unnoticed.
bool missesSource(const Warp& warp);

}  // namespace warpix
