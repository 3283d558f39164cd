#pragma once

#include <string>

#include "Common/Parameters/ParameterMap.h"
#include "Components/Models/StageInputs.h"
#include "Testing/Support/ReferenceImage.h"

namespace warpix::testing {

// The first metric of a one-level parameter file, from its definition and in double.
class ReferenceMetric {
 public:
  // `inputs` holds the level's images. `samples` are indices of the fixed one, and `transform` decides
  // which of them are valid.
  ReferenceMetric(const ParameterMap& keys, const StageInputs& inputs, const std::vector<Vector>& samples,
                  const std::shared_ptr<const TransformBase>& transform);

  int64_t drawnCount() const { return drawnCount_; }
  int64_t validCount() const { return std::ssize(points_); }
  double value() const { return value_; }

  // What elastix's gradient is the derivative of, for transforms near the first: the value over the same
  // samples, with the derivative scales applied, and with tents for Parzen windows that have no slope.
  double valueNear(const std::shared_ptr<const TransformBase>& transform) const;

 private:
  struct Range {
    double min, max;
  };
  using Table = Eigen::MatrixXd;

  static Range rangeOf(const Image& image, const std::optional<Mask>& mask);

  std::vector<double> movingValues(const TransformChain& chain) const;
  double valueOf(const TransformChain& chain) const;
  double meanSquares(const std::vector<double>& moving) const;
  double tissueDifference(const TransformChain& chain, const std::vector<double>& moving) const;
  double correlation(const std::vector<double>& moving) const;
  double bendingEnergy(const TransformChain& whole) const;
  double meanDistance(const TransformChain& chain, int power) const;
  int binsOf(const std::string& side) const;
  Table windows(const std::string& side, const std::vector<double>& values, int leastOrder) const;
  Table histogram(const std::vector<double>& moving, int leastMovingOrder = 0) const;

  ParameterMap keys_;
  StageInputs inputs_;
  std::string name_;
  int movingOrder_;
  ReferenceImage movingSpline_;
  Range fixedRange_, movingRange_;
  TransformChain chain_;
  std::vector<Vector> points_, mapped_, targets_;  // a target is where a point should go
  int64_t drawnCount_ = 0;
  std::vector<double> fixed_;
  double value_;
};

}  // namespace warpix::testing
