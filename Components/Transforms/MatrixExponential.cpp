#include "Components/Transforms/MatrixExponential.h"

#include <algorithm>
#include <cmath>

namespace warpix {

// The Taylor series of a matrix halved to a norm below 1/2, squared once for each halving.
Matrix exponentialOf(const Matrix& logarithm) {
  constexpr int terms = 16;  // leaves less than 1e-19
  int exponent = 0;
  std::frexp(logarithm.norm(), &exponent);
  const int halvings = std::clamp(exponent + 1, 0, 1024);
  const Matrix small = logarithm * std::ldexp(1.0, -halvings);
  Matrix sum = Matrix::Identity();
  for (int term = terms; term > 0; --term) sum = Matrix::Identity() + small * sum / term;
  for (int i = 0; i < halvings; ++i) sum = sum * sum;
  return sum;
}

}  // namespace warpix
