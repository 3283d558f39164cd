#include "Components/Transforms/AffineForms.h"

#include <cmath>

#include "Components/Transforms/MatrixExponential.h"

namespace warpix {
namespace {

// The sine is positive at (first, second).
Matrix rotation(int first, int second, double angle) {
  Matrix matrix = Matrix::Identity();
  matrix(first, first) = matrix(second, second) = std::cos(angle);
  matrix(first, second) = std::sin(angle);
  matrix(second, first) = -std::sin(angle);
  return matrix;
}

Matrix shear(int row, int column, double amount) {
  Matrix matrix = Matrix::Identity();
  matrix(row, column) = amount;
  return matrix;
}

}  // namespace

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
    return rotation(0, 1, p[0]) * shear(0, 1, p[1]) * shear(1, 0, p[2]) *
           Vector(p[3], p[4], 1, 1).asDiagonal();
  return rotation(1, 2, p[0]) * rotation(2, 0, p[1]) * rotation(0, 1, p[2]) * shear(0, 2, p[3]) *
         shear(1, 0, p[4]) * shear(2, 1, p[5]) * Vector(p[6], p[7], p[8], 1).asDiagonal();
}

}  // namespace warpix
