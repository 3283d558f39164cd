#pragma once

#include "Components/Filters/Convolution.h"
#include "Components/Filters/Planes.h"

namespace warpix {

// As for a volume. The float planes get new values, unless theirs may be overwritten.
void convolve(Backend& backend, Planes& planes, const SeparableTaps& taps, Border border);

}  // namespace warpix
