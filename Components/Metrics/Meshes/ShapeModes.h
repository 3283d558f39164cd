#pragma once

#include <Eigen/Core>

namespace warpix {

struct ShapeModes {
  Eigen::VectorXd variances;
  Eigen::MatrixXd vectors;  // a column for each
};

// The eigenvectors of a symmetric matrix, without those whose values together come to about `negligible`.
ShapeModes modesOf(const Eigen::MatrixXd& covariance, double negligible);

}  // namespace warpix
