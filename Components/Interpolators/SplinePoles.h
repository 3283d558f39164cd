#pragma once

#include <vector>

namespace warpix {

// The poles of the filter that turns samples into B-spline coefficients, for orders 0 to 5
// (Unser, Aldroubi and Eden 1993). Orders 0 and 1 need no filter and have none.
std::vector<double> splinePoles(int order);

}  // namespace warpix
