#pragma once

// The matrices of elastix's affine transforms, from their first parameters.

#include <span>

#include "Common/Image/Space.h"

namespace warpix {

// Turns axis `from` towards axis `to`.
Matrix turn(int from, int to, double angle);

Matrix matrixByRows(std::span<const double> parameters, int dimension);
// AffineLogTransform: the rows are those of the matrix's logarithm.
Matrix matrixOfLogarithm(std::span<const double> parameters, int dimension);
// AffineDTITransform: angles, shears and scales, in 2-D or 3-D.
Matrix matrixOfFactors(std::span<const double> parameters, int dimension);

}  // namespace warpix
