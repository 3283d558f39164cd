#pragma once

// FreeSurfer's linear transform arrays. Everything here is in its scanner RAS.

#include <string>

#include "Components/Registrations/FittedTransform.h"

namespace warpix {

struct Lta {
  AffineMap movingToFixed;
  PairGrids grids;  // its "dst" and "src"
};

// Throws an Error that starts with `source`.
Lta parseLta(std::string_view text, const std::string& source);
// RAS to RAS. It needs both grids.
std::string ltaText(const Lta& lta);

}  // namespace warpix
