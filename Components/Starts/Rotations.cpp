#include "Components/Starts/Rotations.h"

#include <Eigen/Geometry>
#include <Eigen/SVD>
#include <numbers>
#include <optional>

#include "Components/Transforms/AffineForms.h"

namespace warpix {
namespace {

constexpr double fullTurn = 2 * std::numbers::pi;

Matrix widened(const Eigen::Matrix3d& matrix) {
  Matrix whole = Matrix::Identity();
  whole.topLeftCorner<3, 3>() = matrix;
  return whole;
}

Eigen::JacobiSVD<Eigen::Matrix3d> decomposed(const Matrix& matrix) {
  return Eigen::JacobiSVD<Eigen::Matrix3d>(matrix.topLeftCorner<3, 3>(),
                                           Eigen::ComputeFullU | Eigen::ComputeFullV);
}

// By Newton's iteration, which is ten times as quick as a decomposition. Nothing for a mirror image or a
// matrix that is nearly singular.
std::optional<Eigen::Matrix3d> polarFactorOf(Eigen::Matrix3d matrix) {
  matrix.normalize();
  if (!(matrix.determinant() > 1e-6)) return std::nullopt;
  for (double change = 1; change > 1e-16;) {
    const Eigen::Matrix3d inverse = matrix.inverse().transpose();
    const double scale = std::sqrt(inverse.norm() / matrix.norm());
    change = (matrix * scale - inverse / scale).squaredNorm();
    matrix = (matrix * scale + inverse / scale) / 2;
  }
  return matrix;
}

}  // namespace

Matrix nearestRotation(const Matrix& matrix, int dimension) {
  if (dimension == 2) return turn(0, 1, std::atan2(matrix(1, 0) - matrix(0, 1), matrix(0, 0) + matrix(1, 1)));
  if (const std::optional<Eigen::Matrix3d> quick = polarFactorOf(matrix.topLeftCorner<3, 3>()))
    return widened(*quick);
  const auto parts = decomposed(matrix);
  const double sign = (parts.matrixU() * parts.matrixV()).determinant();
  return widened(parts.matrixU() * Eigen::Vector3d(1, 1, sign).asDiagonal() * parts.matrixV().transpose());
}

Matrix nearestSimilarity(const Matrix& matrix, int dimension) {
  const double volume = determinantOf(matrix);
  const Matrix mirror = Vector(std::copysign(1.0, volume), 1, 1, 1).asDiagonal();
  Matrix similar = nearestRotation(matrix * mirror, dimension) * mirror;
  similar.leftCols(dimension) *= std::pow(std::abs(volume), 1.0 / dimension);
  return similar;
}

Matrix principalAxesOf(const Matrix& symmetric, int dimension) {
  if (dimension == 2)
    return turn(0, 1, std::atan2(2 * symmetric(0, 1), symmetric(0, 0) - symmetric(1, 1)) / 2);
  const Eigen::Matrix3d axes = decomposed(symmetric).matrixU();
  return widened(axes * axes.determinant());
}

// In 3-D, a super-Fibonacci spiral of quaternions (Alexa 2022).
std::vector<Matrix> uniformRotations(int count, int dimension) {
  constexpr double secondPeriod = 1.533751168755204;  // the root of x^4 = x + 4
  std::vector<Matrix> rotations;
  rotations.reserve(count);
  for (int i = 0; i < count; ++i) {
    const double place = i + 0.5, inner = std::sqrt(place / count), outer = std::sqrt(1 - place / count);
    const double first = fullTurn * place / std::numbers::sqrt2, second = fullTurn * place / secondPeriod;
    const Eigen::Quaterniond versor(inner * std::sin(first), inner * std::cos(first),
                                    outer * std::sin(second), outer * std::cos(second));
    rotations.push_back(dimension == 2 ? turn(0, 1, fullTurn * i / count)
                                       : widened(versor.toRotationMatrix()));
  }
  return rotations;
}

std::vector<Matrix> axisRotations(int dimension) {
  if (dimension == 2) return uniformRotations(12, dimension);
  std::vector<Matrix> rotations;
  for (int face = 0; face < 6; ++face) {
    const Matrix upright =
        face < 4 ? turn(1, 2, face * fullTurn / 4) : turn(2, 0, (face - 4.5) * fullTurn / 2);
    for (const Matrix& spin : uniformRotations(4, 2)) rotations.emplace_back(upright * spin);
  }
  return rotations;
}

}  // namespace warpix
