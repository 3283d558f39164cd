#include "Components/Interpolators/SplinePoles.h"

#include <cmath>

#include "Common/Base/Error.h"

namespace warpix {
namespace {

// The root of z + 1/z = sum that lies inside the unit circle.
double poleFor(double sum) { return 2 / (sum - std::sqrt(sum * sum - 4)); }

}  // namespace

// The spline's samples, such as (1 4 1)/6, form a polynomial in z + 1/z, whose roots appear here.
std::vector<double> splinePoles(int order) {
  if (order == 0 || order == 1) return {};
  if (order == 2) return {poleFor(-6)};
  if (order == 3) return {poleFor(-4)};
  if (order == 4) return {poleFor(-38 + std::sqrt(1216.0)), poleFor(-38 - std::sqrt(1216.0))};
  if (order == 5) return {poleFor(-13 + std::sqrt(105.0)), poleFor(-13 - std::sqrt(105.0))};
  throw Error("B-spline interpolation of order {} is not available; choose an order from 0 to 5.", order);
}

}  // namespace warpix
