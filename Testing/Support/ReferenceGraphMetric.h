#pragma once

#include "Common/Parameters/ParameterMap.h"
#include "Components/Models/StageInputs.h"
#include "Testing/Support/ReferenceImage.h"

namespace warpix::testing {

// KNNGraphAlphaMutualInformation from its definition, in double and by sorting all distances.
class ReferenceGraphMetric {
 public:
  struct Feature {
    ReferenceImage coefficients;
    int order;
  };

  // `samples` are indices of the first fixed feature. `transform` decides which are valid, and the edges.
  ReferenceGraphMetric(const ParameterMap& keys, StageInputs inputs, const std::vector<Feature>& fixed,
                       std::vector<Feature> moving, const std::vector<Vector>& samples,
                       const std::shared_ptr<const TransformBase>& transform);

  int64_t drawnCount() const { return drawnCount_; }
  int64_t validCount() const { return std::ssize(points_); }
  // With the same edges.
  double valueNear(const std::shared_ptr<const TransformBase>& transform) const;

 private:
  using Values = Eigen::MatrixXd;  // a column for each sample
  using Graph = std::vector<std::vector<int>>;

  static Values valuesAt(const std::vector<Feature>& features, const std::vector<Vector>& points);
  std::array<Values, 3> spacesAt(const std::shared_ptr<const TransformBase>& transform) const;

  double alpha_;
  StageInputs inputs_;
  std::vector<Feature> moving_;
  int64_t drawnCount_ = 0;
  std::vector<Vector> points_;
  Values fixed_;
  std::array<Graph, 3> graphs_;
};

}  // namespace warpix::testing
