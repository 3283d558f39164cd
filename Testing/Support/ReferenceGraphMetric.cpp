#include "Testing/Support/ReferenceGraphMetric.h"

#include <algorithm>
#include <cmath>

namespace warpix::testing {
namespace {

bool isInAll(const std::vector<ReferenceGraphMetric::Feature>& features, const Vector& point) {
  return std::ranges::all_of(features, [&](const auto& feature) {
    const Geometry& grid = feature.coefficients.geometry;
    const Vector index = worldToIndex(grid)(point);
    return index.minCoeff() >= -0.5 && (index - toVector(grid.size)).maxCoeff() < -0.5;
  });
}

std::vector<int> nearestTo(int sample, const Eigen::MatrixXd& values, size_t count) {
  std::vector<std::pair<double, int>> others;
  for (int other = 0; other < values.cols(); ++other) {
    // Less is the rounding of the reference's own interpolation.
    const double distance = (values.col(other) - values.col(sample)).norm();
    if (distance > 1e-9) others.emplace_back(distance, other);
  }
  std::vector<int> nearest(std::min(count, others.size()));
  std::ranges::partial_sort(others, others.begin() + std::ssize(nearest));
  for (size_t i = 0; i < nearest.size(); ++i) nearest[i] = others[i].second;
  return nearest;
}

}  // namespace

ReferenceGraphMetric::ReferenceGraphMetric(const ParameterMap& keys, StageInputs inputs,
                                           const std::vector<Feature>& fixed, std::vector<Feature> moving,
                                           const std::vector<Vector>& samples,
                                           const std::shared_ptr<const TransformBase>& transform)
    : alpha_(keys.get("Alpha", 0.5)), inputs_(std::move(inputs)), moving_(std::move(moving)) {
  const TransformChain chain = inputs_.initial.then(transform, inputs_.combination);
  for (const Vector& sample : samples) {
    const Vector point = indexToWorld(fixed.front().coefficients.geometry)(sample), mapped = chain.map(point);
    if (!isInAll(fixed, point)) continue;
    ++drawnCount_;
    if (isInAll(moving_, mapped) && (!inputs_.movingMask || inputs_.movingMask->contains(mapped)))
      points_.push_back(point);
  }
  fixed_ = valuesAt(fixed, points_);
  const std::array<Values, 3> spaces = spacesAt(transform);
  for (size_t space = 0; space < spaces.size(); ++space) {
    for (int sample = 0; sample < validCount(); ++sample)
      graphs_[space].push_back(nearestTo(sample, spaces[space], keys.get("KNearestNeighbours", 20)));
  }
}

ReferenceGraphMetric::Values ReferenceGraphMetric::valuesAt(const std::vector<Feature>& features,
                                                            const std::vector<Vector>& points) {
  Values values(features.size(), points.size());
  for (int row = 0; row < values.rows(); ++row) {
    const auto& [coefficients, order] = features[row];
    const AffineMap toIndex = worldToIndex(coefficients.geometry);
    for (int i = 0; i < values.cols(); ++i) values(row, i) = coefficients.splineAt(order, toIndex(points[i]));
  }
  return values;
}

std::array<ReferenceGraphMetric::Values, 3> ReferenceGraphMetric::spacesAt(
    const std::shared_ptr<const TransformBase>& transform) const {
  const TransformChain chain = inputs_.initial.then(transform, inputs_.combination);
  std::vector<Vector> mapped = points_;
  for (Vector& point : mapped) point = chain.map(point);
  const Values moving = valuesAt(moving_, mapped);
  Values joint(fixed_.rows() + moving.rows(), moving.cols());
  joint << fixed_, moving;
  return {fixed_, moving, joint};
}

double ReferenceGraphMetric::valueNear(const std::shared_ptr<const TransformBase>& transform) const {
  const std::array<Values, 3> spaces = spacesAt(transform);
  const double power = static_cast<double>(spaces[2].rows()) * (1 - alpha_);
  double sum = 0;
  for (int sample = 0; sample < validCount(); ++sample) {
    std::array<double, 3> lengths{};
    for (size_t space = 0; space < spaces.size(); ++space) {
      for (const int other : graphs_[space][sample])
        lengths[space] += (spaces[space].col(other) - spaces[space].col(sample)).norm();
    }
    sum += std::pow(lengths[2] / std::sqrt(lengths[0] * lengths[1]), power);
  }
  return std::log(sum / std::pow(validCount(), alpha_)) / (1 - alpha_);
}

}  // namespace warpix::testing
