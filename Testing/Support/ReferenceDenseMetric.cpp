#include "Testing/Support/ReferenceDenseMetric.h"

#include <cmath>
#include <numeric>

namespace warpix::testing {
namespace {

int orderOf(const ParameterMap& keys) { return keys.get("BSplineInterpolationOrder", 1); }

// 0 beyond the image.
double valueAt(const ReferenceImage& image, const Vector& index) {
  const Vector size = toVector(image.geometry.size);
  if (index.minCoeff() < 0 || (index - size).maxCoeff() >= 0) return 0;
  return image.values[std::lround(index[0] + size[0] * (index[1] + size[1] * index[2]))];
}

std::vector<Vector> offsetsWithin(int radius, int dimension) {
  std::vector<Vector> offsets;
  const int depth = dimension == 3 ? radius : 0;
  for (int z = -depth; z <= depth; ++z) {
    for (int y = -radius; y <= radius; ++y) {
      for (int x = -radius; x <= radius; ++x) offsets.emplace_back(x, y, z, 0);
    }
  }
  return offsets;
}

double meanWhere(const ReferenceImage& valid, const std::function<double(int64_t)>& term) {
  double sum = 0;
  for (int64_t voxel = 0; voxel < std::ssize(valid.values); ++voxel)
    sum += valid.values[voxel] == 1 ? term(voxel) : 0;
  return sum / std::reduce(valid.values.begin(), valid.values.end());
}

}  // namespace

ReferenceDenseMetric::ReferenceDenseMetric(const ParameterMap& keys, const StageInputs& inputs,
                                           const Pointer& start, const Pointer& present)
    : keys_(keys),
      inputs_(inputs),
      fixed_(inputs.fixed),
      shared_(fixed_.geometry,
              [&](const Vector& index) {
                return !inputs.fixedMask || inputs.fixedMask->contains(indexToWorld(fixed_.geometry)(index));
              }),
      movingSpline_(ReferenceImage(inputs.moving).prefiltered(orderOf(keys))),
      present_(warpedBy(present)) {
  const Warped first = warpedBy(start);
  fixedFloor_ = floorOf(fixed_, first.valid);
  movingFloor_ = floorOf(first.image, first.valid);
  if (!keys.get("ScaleToWholeImage", false)) return;
  weight_ = std::reduce(first.valid.values.begin(), first.valid.values.end()) /
            static_cast<double>(fixed_.values.size());
  if (!inputs.fixedMask && !inputs.movingMask) return;
  StageInputs unmasked = inputs;
  unmasked.fixedMask.reset();
  unmasked.movingMask.reset();
  const ReferenceDenseMetric whole(keys, unmasked, start, present);
  fixedFloor_ = std::clamp(whole.fixedFloor_, fixedFloor_, 25 * fixedFloor_);
  movingFloor_ = std::clamp(whole.movingFloor_, movingFloor_, 25 * movingFloor_);
}

ReferenceDenseMetric::Warped ReferenceDenseMetric::warpedBy(const Pointer& transform) const {
  const TransformChain chain = inputs_.initial.then(transform, inputs_.combination);
  const AffineMap toWorld = indexToWorld(fixed_.geometry), toMoving = worldToIndex(movingSpline_.geometry);
  const Vector last = toVector(movingSpline_.geometry.size) - Vector::Ones();
  const int order = orderOf(keys_);
  Warped warped{fixed_, shared_};
  for (int64_t voxel = 0; voxel < std::ssize(fixed_.values); ++voxel) {
    const Vector point = chain.map(toWorld(fixed_.indexOf(voxel)));
    const Vector index = toMoving(point), held = index.cwiseMax(0).cwiseMin(last);
    warped.image.values[voxel] = movingSpline_.splineAt(order, held);
    if ((index - held).cwiseAbs().maxCoeff() > 0.5 ||
        (inputs_.movingMask && !inputs_.movingMask->contains(point)))
      warped.valid.values[voxel] = 0;
  }
  return warped;
}

double ReferenceDenseMetric::floorOf(const ReferenceImage& image, const ReferenceImage& valid) const {
  const double mean = meanWhere(valid, [&](int64_t voxel) { return image.values[voxel]; });
  const double deviation =
      meanWhere(valid, [&](int64_t voxel) { return std::abs(image.values[voxel] - mean); });
  return std::pow(keys_.get("LocalContrastFloor", 0.05) * deviation, 2);
}

double ReferenceDenseMetric::correlationCost(const ReferenceImage& moving, const Vector& centre) const {
  Eigen::Matrix3d moments = Eigen::Matrix3d::Zero();
  for (const Vector& offset :
       offsetsWithin(keys_.get("LocalCorrelationRadius", 2), fixed_.geometry.dimension)) {
    const Eigen::Vector3d values(valueAt(fixed_, centre + offset), valueAt(moving, centre + offset), 1);
    moments += valueAt(shared_, centre + offset) * values * values.transpose();
  }
  const Eigen::Vector3d means = moments.col(2) / moments(2, 2);
  const Eigen::Matrix3d covariances = moments / moments(2, 2) - means * means.transpose();
  const double squared = std::pow(covariances(0, 1), 2) / (covariances(0, 0) + fixedFloor_) /
                         (covariances(1, 1) + movingFloor_ / 5);
  const double emphasis = keys_.get("LocalCorrelationEmphasis", 0.0);
  const double ofSign = covariances(0, 1) < 0 ? keys_.get("InverseCorrelationWeight", 1.0) : 1;
  return -weight_ * ofSign * (1 - emphasis) * squared / (1 - emphasis * squared);
}

std::vector<double> ReferenceDenseMetric::descriptorAt(const ReferenceImage& image, double floor,
                                                       const Vector& centre) const {
  const int dimension = image.geometry.dimension;
  const double sigma = keys_.get("MINDSigma", 0.8);
  const std::vector<Vector> patch = offsetsWithin(static_cast<int>(std::lround(3 * sigma)), dimension);
  std::vector<double> distances;
  for (int neighbour = 0; neighbour < 2 * dimension; ++neighbour) {
    const Vector step =
        Vector::Unit(neighbour / 2) * keys_.get("MINDDistance", 1) * (neighbour % 2 == 0 ? 1 : -1);
    double sum = 0, mass = 0;
    for (const Vector& offset : patch) {
      const Vector own = centre + offset, other = own + step;
      const double weight = std::exp(-offset.squaredNorm() / (2 * sigma * sigma));
      mass += weight;
      if (valueAt(shared_, own) * valueAt(shared_, other) == 1)
        sum += weight * std::pow(valueAt(image, own) - valueAt(image, other), 2);
    }
    distances.push_back(sum / mass);
  }
  const double least = std::ranges::min(distances);
  const double variance = std::reduce(distances.begin(), distances.end()) / (2 * dimension) + floor;
  for (double& distance : distances) distance = std::exp((least - distance) / variance);
  return distances;
}

double ReferenceDenseMetric::valueNear(const Pointer& transform) const {
  ReferenceImage moving = warpedBy(transform).image;
  for (size_t voxel = 0; voxel < moving.values.size(); ++voxel) {
    if (present_.valid.values[voxel] == 0) moving.values[voxel] = present_.image.values[voxel];
  }
  const bool isMind = keys_.require<std::string>("Metric") == "MIND";
  return meanWhere(present_.valid, [&](int64_t voxel) {
    const Vector centre = fixed_.indexOf(voxel);
    if (!isMind) return correlationCost(moving, centre);
    const std::vector<double> first = descriptorAt(fixed_, fixedFloor_, centre),
                              second = descriptorAt(moving, movingFloor_, centre);
    double sum = 0;
    for (size_t i = 0; i < first.size(); ++i) sum += std::pow(first[i] - second[i], 2);
    return sum / static_cast<double>(first.size());
  });
}

}  // namespace warpix::testing
