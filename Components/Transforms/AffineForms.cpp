#include "Components/Transforms/AffineForms.h"

#include <algorithm>
#include <cmath>

namespace warpix {
namespace {

Matrix shear(int row, int column, double amount) {
  Matrix matrix = Matrix::Identity();
  matrix(row, column) = amount;
  return matrix;
}

// The Taylor series of a matrix halved to a norm below 1/2, squared once for each halving.
// Rows and columns of zeros beyond a dimension come out as the identity's.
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

}  // namespace

Matrix turn(int from, int to, double angle) {
  Matrix matrix = Matrix::Identity();
  matrix(from, from) = matrix(to, to) = std::cos(angle);
  matrix(to, from) = std::sin(angle);
  matrix(from, to) = -std::sin(angle);
  return matrix;
}

Matrix matrixByRows(std::span<const double> parameters, int dimension) {
  Matrix matrix = Matrix::Identity();
  for (int at = 0; at < dimension * dimension; ++at) matrix(at / dimension, at % dimension) = parameters[at];
  return matrix;
}

Matrix matrixOfLogarithm(std::span<const double> parameters, int dimension) {
  Matrix logarithm = matrixByRows(parameters, dimension);
  logarithm.diagonal().tail(spaceAxes - dimension).setZero();
  return exponentialOf(logarithm);
}

Matrix matrixOfFactors(std::span<const double> parameters, int dimension) {
  const std::span<const double> p = parameters;
  if (dimension == 2)
    return turn(1, 0, p[0]) * shear(0, 1, p[1]) * shear(1, 0, p[2]) * Vector(p[3], p[4], 1, 1).asDiagonal();
  return turn(2, 1, p[0]) * turn(0, 2, p[1]) * turn(1, 0, p[2]) * shear(0, 2, p[3]) * shear(1, 0, p[4]) *
         shear(2, 1, p[5]) * Vector(p[6], p[7], p[8], 1).asDiagonal();
}

}  // namespace warpix
