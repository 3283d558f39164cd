#pragma once

#include "Components/Optimizers/JacobianStatistics.h"

namespace warpix {

// dT / d parameters of a basis of modes at some points, without the basis's scales. It has no zeros.
class ModeJacobian {
 public:
  ModeJacobian(const Basis& basis, int dimension, std::span<const math::float4> points);

  // These two take the scales into account.
  JacobianStatistics statistics() const;
  std::vector<double> displacementLengths(const Parameters& direction) const;

  // Lane by lane, how far a unit of a node moves a point.
  math::float4 reachOf(int node, int64_t point) const;

 private:
  float scaleOf(int64_t column) const { return basis_.stepScales[column / block_][column % block_]; }

  const Basis& basis_;
  // Where all axes respond alike, a point has one row and a node one column, which stand for that many
  // copies.
  int block_, copies_, rowsPerPoint_;
  Eigen::MatrixXf matrix_;
};

}  // namespace warpix
