#pragma once

// The host's part of PCAMetric2 (Huizinga et al. 2016): the sum of j times the j-th largest eigenvalue of the
// frames' correlation matrix.

#include <Eigen/Core>
#include <span>
#include <vector>

namespace warpix {

struct RankedEigenvalues {
  float value = 0;
  // For mixWeights(). The weights that it gives are the value's derivatives times half the valid samples.
  std::vector<float> mixing{};
  float largestMixed = 1;
};

class FrameCovariance {
 public:
  explicit FrameCovariance(int frames)
      : products_(Eigen::MatrixXd::Zero(frames, frames)), means_(Eigen::VectorXd::Zero(frames)) {}

  // Takes the result of SeriesPasses::moments().
  void add(std::span<const float> moments);

  // A frame that does not vary takes no part.
  RankedEigenvalues rankEigenvalues() const;

 private:
  Eigen::MatrixXd products_;
  Eigen::VectorXd means_;
  double count_ = 0;
};

}  // namespace warpix
