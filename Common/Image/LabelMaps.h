#pragma once

#include "Common/Image/Source.h"

namespace warpix {

// Whether the values name regions: whole numbers that are very few, or that lie in flat regions with cliffs
// between them. A measured image has no flat regions, and a rounded smooth one no cliffs.
bool isLabelMap(const Source& image);

// The same labels in another pixel type. Reading throws Error at a label that the type cannot hold.
Source labelsInType(const Source& labels, PixelType type);

}  // namespace warpix
