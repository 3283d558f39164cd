#pragma once

#include "Common/IO/Files.h"
#include "Common/IO/Formats.h"
#include "warpix/Geometry.h"

namespace warpix {

// In mm, for a PNG file whose sCAL gives a pixel this width in metres.
double pngScaleUnitOf(const InputFile& file, double width);

// The grid that ITK's writer must be given, where it takes mm for the format's own unit.
Geometry inNumbersOf(const FileKind& kind, const Geometry& grid);

}  // namespace warpix
