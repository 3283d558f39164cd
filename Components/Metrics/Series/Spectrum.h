#pragma once

// The symmetric eigenproblem, by Householder's reduction and implicit QL steps (Golub and Van Loan, section
// 8.3). PCAMetric2 solves one in each iteration, and Eigen's solver would take longer than all the rest. Here
// the reflections and rotations are found in double and written down. Threads then apply them to panels of
// the vectors in float, which stay in the cache.

#include "Components/Metrics/Series/Products.h"

namespace warpix {

struct Spectrum {
  std::vector<double> values;  // in no order
  PanelMatrix<float> vectors;  // a row for each value
};

// The matrix has both its triangles, and finite values of about 1. The bits are the same for any threads.
Spectrum spectrumOf(PanelMatrix<double> matrix, int size);

}  // namespace warpix
