#pragma once

#include "Common/Image/Space.h"

namespace warpix {

// exp(logarithm). Rows and columns of zeros beyond a dimension come out as the identity's.
Matrix exponentialOf(const Matrix& logarithm);

}  // namespace warpix
