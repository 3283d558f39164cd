#pragma once

// The host's part of the metrics that are functions of the frames' correlation matrix.

#include <functional>
#include <span>
#include <vector>

#include "Components/Metrics/Series/Products.h"

namespace warpix {

struct MatrixCost {
  double value;
  PanelMatrix<float> derivatives;  // by each element
};

// The matrix has both its triangles. The row of a frame that does not vary is 0, even on the diagonal.
using CorrelationCost = std::function<MatrixCost(const PanelMatrix<double>& correlations, int frames)>;

// The sum of j times the j-th largest eigenvalue (Huizinga et al. 2016).
CorrelationCost rankedEigenvalues();
// The sum of all eigenvalues but the largest few.
CorrelationCost eigenvaluesBeyond(int largest);
// One less the root mean square of the correlations.
CorrelationCost pairwiseCorrelations();

struct CostOfFrames {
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
  CostOfFrames costBy(const CorrelationCost& cost) &&;

 private:
  PanelMatrix<double> products_;  // from the diagonal on
  std::vector<double> means_;
  double count_ = 0;
};

}  // namespace warpix
