#pragma once

#include <cmath>
#include <vector>

namespace warpix {

// Before is without any transform, as the images' headers place them.
enum class When { Before, After };

// NaN stands for what cannot be measured.
struct Change {
  double before = NAN, after = NAN;

  double& at(When when) { return when == When::After ? after : before; }
  double at(When when) const { return when == When::After ? after : before; }
};

// A quantile lies linearly between its two nearest values, as in NumPy. There is at least one.
double quantileOf(std::vector<double> values, double share);

// These pass over NaN.
Change meanOf(const std::vector<Change>& changes);
Change quantileOf(const std::vector<Change>& changes, double share);

}  // namespace warpix
