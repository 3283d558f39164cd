#pragma once

#include <array>

#include "Common/Compute/Volume.h"
#include "Components/Filters/Taps.h"

namespace warpix {

struct Planes;

enum class Border { Repeat, Mirror };

using SeparableTaps = std::array<Taps, maxAxes>;

// Filters a float volume along each axis. Its pixels are overwritten, so nothing else may share them.
void convolve(Backend& backend, Volume& volume, const SeparableTaps& taps, Border border);
// The same for float planes. They get new values, unless theirs may be overwritten.
void convolve(Backend& backend, Planes& planes, const SeparableTaps& taps, Border border);
// The same from pixels of any type, which stay as they are. Floats with nothing to filter are shared.
Volume convolved(Backend& backend, const Volume& volume, const SeparableTaps& taps, Border border);

// Readies a volume, in the same way, for interpolation with a B-spline of this order along its first axes.
void prefilter(Backend& backend, Volume& volume, int order, int axes = maxAxes);
// Along all axes, in the way of convolved().
Volume coefficientsOf(Backend& backend, const Volume& volume, int order);

}  // namespace warpix
