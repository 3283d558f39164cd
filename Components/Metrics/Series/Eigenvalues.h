#pragma once

// The host's part of PCAMetric2 (Huizinga et al. 2016): the sum of j times the j-th largest eigenvalue of the
// frames' correlation matrix.

#include <span>
#include <vector>

#include "Components/Metrics/Series/Products.h"

namespace warpix {

struct RankedEigenvalues {
  float value = 0;
  // A row per frame, of the weights on all frames' deviations, and then a row of their means. The weights
  // that they give are the value's derivatives times half the valid samples.
  std::vector<float> mixing{};
  float largestMixed = 1;
};

class FrameCovariance {
 public:
  explicit FrameCovariance(int frames) : products_(frames, frames), means_(frames) {}

  // Takes the result of SeriesPasses::moments().
  void add(std::span<const float> moments);

  // A frame that does not vary takes no part.
  RankedEigenvalues rankEigenvalues() &&;

 private:
  PanelMatrix<double> products_;  // from the diagonal on
  std::vector<double> means_;
  double count_ = 0;
};

}  // namespace warpix
