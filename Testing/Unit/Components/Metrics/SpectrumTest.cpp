// The eigenproblem of PCAMetric2, against its definition.

#include "Components/Metrics/Series/Spectrum.h"

#include <gtest/gtest.h>

#include <cmath>
#include <functional>
#include <random>

namespace warpix {
namespace {

// Orthonormal vectors that the matrix only scales are all that there are.
void checkSpectrum(int size, const std::function<double(int, int)>& upperElement) {
  SCOPED_TRACE(size);
  PanelMatrix<double> matrix(size, size);
  for (int a = 0; a < size; ++a) {
    for (int b = a; b < size; ++b) matrix.row(a)[b] = matrix.row(b)[a] = upperElement(a, b);
  }
  const auto [values, vectors] = spectrumOf(matrix, size);
  double residual = 0, overlap = 0, surplus = 0;
  for (int k = 0; k < size; ++k) {
    surplus += values[k] - matrix.row(k)[k];
    for (int a = 0; a < size; ++a) {
      double mapped = 0, product = 0;
      for (int b = 0; b < size; ++b) {
        mapped += matrix.row(a)[b] * vectors.row(k)[b];
        product += double{vectors.row(a)[b]} * vectors.row(k)[b];
      }
      residual = std::max(residual, std::abs(mapped - values[k] * vectors.row(k)[a]));
      overlap = std::max(overlap, std::abs(product - (a == k ? 1 : 0)));
    }
  }
  EXPECT_LT(residual, 1e-6 * size);
  EXPECT_LT(overlap, 1e-5);
  EXPECT_NEAR(surplus, 0, 1e-10);
}

TEST(Spectrum, HoldsForAnySizeAndRank) {
  std::mt19937 random(1);  // NOLINT(cert-*): the test is to repeat
  std::uniform_real_distribution<double> uniform(-1, 1);
  for (const int size : {1, 2, 3, 9, 32, 33, 100}) {
    checkSpectrum(size, [&](int /*a*/, int /*b*/) { return uniform(random); });
    checkSpectrum(size, [](int /*a*/, int /*b*/) { return 0; });
    checkSpectrum(size, [](int /*a*/, int /*b*/) { return 1; });  // equal frames
    checkSpectrum(size, [](int a, int b) { return a % 3 == 1 || b % 3 == 1 ? 0 : std::cos((a - b) / 7.0); });
    checkSpectrum(size, [&](int a, int b) { return a == b ? 1 : 0.999 + 1e-5 * uniform(random); });
  }
}

}  // namespace
}  // namespace warpix
