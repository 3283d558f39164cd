#pragma once

#include <Eigen/Core>
#include <span>

#include "Components/Models/TransformModel.h"

namespace warpix {

// A basis's parameters as elastix has them: in its order, and with the start translation.
class ParameterOrder {
 public:
  ParameterOrder(const Basis& basis, int dimension);

  const Eigen::VectorXd& start() const { return start_; }
  // elastix's Scales, which are squares.
  const Eigen::VectorXd& scales() const { return scales_; }

  // Leaves the unused lanes as they are.
  void toNodes(const Eigen::VectorXd& parameters, std::span<math::float4> nodes) const;

 private:
  std::vector<Slot> slots_;
  Eigen::VectorXd start_, scales_, offsets_;
};

}  // namespace warpix
