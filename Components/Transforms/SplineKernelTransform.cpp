#include "Components/Transforms/SplineKernelTransform.h"

#include <Eigen/QR>
#include <cmath>

#include "Common/Parameters/ParameterMap.h"

namespace warpix {
namespace {

// U(y) = even * I + outer * y y^T. Their derivatives are by r, and divided by r.
struct Radial {
  double even = 0, evenDerivative = 0, outer = 0, outerDerivative = 0;
};

[[gnu::always_inline]] inline Radial radialAt(const SplineKernel& kernel, const Vector& offset) {
  const double r = offset.norm();
  if (r <= 1e-8) return {};
  const double even = kernel.even(), outer = kernel.outer();
  if (kernel.power() == 2) return {r * r * std::log(r), 2 * std::log(r) + 1};
  if (kernel.power() == 3) return {even * r * r * r, even * 3 * r, outer * r, outer / r};
  return {even * r, even / r, outer / r, -outer / (r * r * r)};
}

// U between all pairs of landmarks, in blocks of `block` rows and columns.
Eigen::MatrixXd kernelMatrix(const SplineKernel& kernel, const std::vector<Vector>& landmarks,
                             int64_t block) {
  const int64_t size = std::ssize(landmarks) * block;
  Eigen::MatrixXd matrix(size, size);
  for (int64_t column = 0; column < size; ++column) {
    for (int64_t row = 0; row < size; ++row) {
      const Vector offset = landmarks[row / block] - landmarks[column / block];
      const Radial radial = radialAt(kernel, offset);
      matrix(row, column) = radial.outer * offset[row % block] * offset[column % block] +
                            (row % block == column % block ? radial.even : 0) +
                            (row == column ? kernel.relaxation : 0);
    }
  }
  return matrix;
}

constexpr int linearColumns = 3;

// The rows of splineResponse(), for each column of displacements.
Eigen::MatrixXd coefficientsFor(const SplineKernel& kernel, const std::vector<Vector>& landmarks,
                                int dimension, Eigen::MatrixXd sides) {
  const int64_t count = std::ssize(landmarks), block = kernel.blockIn(dimension);
  const int64_t kernelRows = count * block, size = kernelRows + (dimension + 1) * block;
  Eigen::MatrixXd system = Eigen::MatrixXd::Zero(size, size);
  system.topLeftCorner(kernelRows, kernelRows) = kernelMatrix(kernel, landmarks, block);

  // The affine part's columns are centred and as large as the kernel's, so that rank can be told from
  // rounding.
  Vector centre = Vector::Zero();
  double radius = 1e-8;
  for (const Vector& landmark : landmarks) centre += landmark / static_cast<double>(count);
  for (const Vector& landmark : landmarks) radius = std::max(radius, (landmark - centre).norm());
  const double scale = std::max(system.cwiseAbs().maxCoeff(), 1e-8);
  for (int64_t row = 0; row < kernelRows; ++row) {
    const Vector lever = (landmarks[row / block] - centre) / radius;
    for (int term = 0; term <= dimension; ++term) {
      const int64_t column = (count + term) * block + row % block;
      system(row, column) = system(column, row) = scale * (term < dimension ? lever[term] : 1);
    }
  }

  // Landmarks in one plane, or on top of each other, leave it singular. Then this gives the least solution.
  sides.conservativeResizeLike(Eigen::MatrixXd::Zero(size, sides.cols()));
  Eigen::MatrixXd solution = system.completeOrthogonalDecomposition().solve(sides);
  const auto rowsOf = [&](int term) { return solution.middleRows(kernelRows + term * block, block); };
  Eigen::MatrixXd offset = scale * rowsOf(dimension);
  rowsOf(dimension).setZero();
  for (int term = 0; term < dimension; ++term) {
    rowsOf(term) *= scale / radius;
    offset -= rowsOf(term) * centre[term];
  }
  solution.conservativeResize(kernelRows + (linearColumns + 1) * block, Eigen::NoChange);
  rowsOf(linearColumns) = offset;
  return solution;
}

std::vector<double> flattened(const std::vector<Vector>& points, int dimension) {
  std::vector<double> values;
  for (const Vector& point : points) values.insert(values.end(), point.data(), point.data() + dimension);
  return values;
}

}  // namespace

Eigen::MatrixXd splineResponse(const SplineKernel& kernel, const std::vector<Vector>& landmarks,
                               int dimension) {
  const int64_t size = std::ssize(landmarks) * kernel.blockIn(dimension);
  return coefficientsFor(kernel, landmarks, dimension, Eigen::MatrixXd::Identity(size, size));
}

SplineKernelTransform::SplineKernelTransform(int dimension, const SplineKernel& kernel,
                                             std::vector<Vector> landmarks, std::vector<Vector> targets)
    : dimension_(dimension),
      kernel_(kernel),
      landmarks_(std::move(landmarks)),
      targets_(std::move(targets)),
      weights_(landmarks_.size(), Vector::Zero()) {
  if (!landmarks_.empty()) solve();
}

void SplineKernelTransform::solve() {
  const int64_t count = std::ssize(landmarks_), block = kernel_.blockIn(dimension_);
  const auto entry = [block](Eigen::MatrixXd& values, int64_t item, int axis) -> double& {
    return values(item * block + axis % block, axis / block);
  };
  Eigen::MatrixXd sides(count * block, dimension_ / block);
  for (int64_t i = 0; i < count; ++i) {
    for (int axis = 0; axis < dimension_; ++axis)
      entry(sides, i, axis) = targets_[i][axis] - landmarks_[i][axis];
  }
  Eigen::MatrixXd solution = coefficientsFor(kernel_, landmarks_, dimension_, std::move(sides));
  for (int axis = 0; axis < dimension_; ++axis) {
    for (int64_t i = 0; i < count; ++i) weights_[i][axis] = entry(solution, i, axis);
    for (int term = 0; term < dimension_; ++term)
      affine_.linear(axis, term) += entry(solution, count + term, axis);
    affine_.offset[axis] = entry(solution, count + linearColumns, axis);
  }
}

Vector SplineKernelTransform::map(const Vector& point) const {
  Vector sum = Vector::Zero();
  Vector inSpace = point;
  inSpace.tail(spaceAxes - dimension_).setZero();  // a mesh keeps its z under a 2-D transform
  for (size_t i = 0; i < landmarks_.size(); ++i) {
    const Vector offset = inSpace - landmarks_[i];
    const Radial radial = radialAt(kernel_, offset);
    sum += radial.even * weights_[i];
    if (radial.outer != 0) sum += radial.outer * offset.dot(weights_[i]) * offset;
  }
  return affine_(point) + sum;
}

Matrix SplineKernelTransform::spatialJacobian(const Vector& point) const {
  Matrix jacobian = affine_.linear;
  Vector inSpace = point;
  inSpace.tail(spaceAxes - dimension_).setZero();
  double stretch = 0;
  for (size_t i = 0; i < landmarks_.size(); ++i) {
    const Vector offset = inSpace - landmarks_[i];
    const Radial radial = radialAt(kernel_, offset);
    const double along = offset.dot(weights_[i]);
    jacobian +=
        (radial.evenDerivative * weights_[i] + radial.outerDerivative * along * offset) * offset.transpose() +
        radial.outer * offset * weights_[i].transpose();
    stretch += radial.outer * along;
  }
  jacobian.diagonal().head(dimension_).array() += stretch;
  return jacobian;
}

std::vector<double> SplineKernelTransform::parameters() const { return flattened(targets_, dimension_); }

void SplineKernelTransform::writeKeys(ParameterMap& keys) const {
  writeNameAndParameters(keys, "SplineKernelTransform");
  keys.set("SplineKernelType", SplineKernel::names[kernel_.type]);
  keys.set("SplinePoissonRatio", kernel_.poissonRatio);
  keys.set("SplineRelaxationFactor", kernel_.relaxation);
  keys.set("FixedImageLandmarks", flattened(landmarks_, dimension_));
}

size_t lengthThroughLastKernel(const TransformChain& chain) {
  size_t length = chain.links.size();
  while (length > 0 &&
         dynamic_cast<const SplineKernelTransform*>(chain.links[length - 1].transform.get()) == nullptr)
    --length;
  return length;
}

}  // namespace warpix
