#pragma once

#include "Components/Filters/Planes.h"

namespace warpix {

// Whether the native back end takes this mean along the first three axes quicker in one pass than in sweeps.
bool isNarrowMean(const Planes& planes, const Index& radius);
// windowMeans() along those axes. MeanMath.h explains `shrink`.
Planes narrowMean(Backend& backend, const Planes& planes, const Index& radius, float shrink);

}  // namespace warpix
