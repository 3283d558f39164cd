#include "Testing/Support/ReferenceMetric.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace warpix::testing {
namespace {

constexpr const char* mutualInformation = "AdvancedMattesMutualInformation";
constexpr const char* bending = "TransformBendingEnergyPenalty";
constexpr const char* normalizedInformation = "NormalizedMutualInformation";
constexpr const char* magnitude = "DisplacementMagnitudePenalty";
constexpr const char* pointPairs = "CorrespondingPointsEuclideanDistanceMetric";

bool isInBuffer(const Geometry& grid, const Vector& point) {
  const Vector index = worldToIndex(grid)(point);
  return index.minCoeff() >= -0.5 && (index - toVector(grid.size)).maxCoeff() < -0.5;
}

int fixedOrderOf(const ParameterMap& keys) {
  const bool interpolates = keys.require<std::string>("ImageSampler") == "RandomCoordinate";
  return interpolates ? keys.get("FixedImageBSplineInterpolationOrder", 1) : 0;
}

Matrix derivativeScalesOf(const ParameterMap& keys, const Geometry& moving) {
  Vector scales = Vector::Ones();
  std::ranges::copy(keys.list<double>("MovingImageDerivativeScales"), scales.data());
  const bool followsAxes = keys.get("ScaleGradientWithRespectToMovingImageOrientation", false);
  const Matrix axes = followsAxes ? directionOf(moving) : Matrix::Identity();
  return axes * scales.asDiagonal() * axes.transpose();
}

double meanOf(const std::vector<double>& values) {
  return std::reduce(values.begin(), values.end()) / static_cast<double>(values.size());
}

double informationOf(const Eigen::MatrixXd& p) {
  double sum = 0;
  for (int i = 0; i < p.rows(); ++i) {
    for (int j = 0; j < p.cols(); ++j) {
      if (p(i, j) > 1e-16) sum += p(i, j) * std::log(p(i, j) / (p.row(i).sum() * p.col(j).sum()));
    }
  }
  return sum;
}

double entropyOf(const Eigen::MatrixXd& p) {
  return -(p.array() > 0).select(p.array() * p.array().log(), 0).sum();
}

double normalizedInformationOf(const Eigen::MatrixXd& p) {
  return (entropyOf(p.rowwise().sum()) + entropyOf(p.colwise().sum())) / entropyOf(p);
}

}  // namespace

ReferenceMetric::ReferenceMetric(const ParameterMap& keys, const StageInputs& inputs,
                                 const std::vector<Vector>& samples,
                                 const std::shared_ptr<const TransformBase>& transform)
    : keys_(keys),
      inputs_(inputs),
      name_(keys.require<std::string>("Metric")),
      movingOrder_(keys.get("BSplineInterpolationOrder", 1)),
      movingSpline_(ReferenceImage(inputs.moving).prefiltered(movingOrder_)),
      fixedRange_(rangeOf(inputs.fixed, inputs.fixedMask)),
      movingRange_(rangeOf(inputs.moving, inputs.movingMask)),
      chain_(inputs.initial.then(transform, inputs.combination)) {
  const int fixedOrder = fixedOrderOf(keys);
  const ReferenceImage fixedSpline = ReferenceImage(inputs.fixed).prefiltered(fixedOrder);
  const bool isPaired = name_ == pointPairs,
             readsImages = !isPaired && name_ != bending && name_ != magnitude;
  drawnCount_ = std::ssize(isPaired ? inputs.fixedPoints : samples);
  for (int64_t i = 0; i < drawnCount_; ++i) {
    const Vector point = isPaired ? inputs.fixedPoints[i] : indexToWorld(inputs.fixed.geometry())(samples[i]);
    const Vector mapped = chain_.map(point);
    if (inputs.movingMask && !inputs.movingMask->contains(mapped)) continue;
    if (readsImages && !isInBuffer(inputs.moving.geometry(), mapped)) continue;
    points_.push_back(point);
    mapped_.push_back(mapped);
    targets_.push_back(isPaired ? inputs.movingPoints[i] : point);
    if (readsImages) fixed_.push_back(fixedSpline.splineAt(fixedOrder, samples[i]));
  }
  value_ = valueOf(chain_);
}

ReferenceMetric::Range ReferenceMetric::rangeOf(const Image& image, const std::optional<Mask>& mask) {
  const ReferenceImage voxels(image);
  const AffineMap toWorld = indexToWorld(image.geometry());
  Range range{INFINITY, -INFINITY};
  for (int64_t i = 0; i < std::ssize(voxels.values); ++i) {
    if (mask && !mask->contains(toWorld(voxels.indexOf(i)))) continue;
    range = {std::min(range.min, voxels.values[i]), std::max(range.max, voxels.values[i])};
  }
  return range;
}

double ReferenceMetric::valueNear(const std::shared_ptr<const TransformBase>& transform) const {
  const TransformChain chain = inputs_.initial.then(transform, inputs_.combination);
  const bool hasHistogram = name_ == mutualInformation || name_ == normalizedInformation;
  if (!hasHistogram || keys_.get("MovingKernelBSplineOrder", 3) > 0) return valueOf(chain);
  // Here whole samples weigh the logarithms of nearly empty cells, so the back ends' fixed point shows.
  const double units = 0x1p20 * static_cast<double>(validCount());
  const Table boxes = (histogram(movingValues(chain_)) * units).array().round();
  const Table tents = histogram(movingValues(chain), 1);
  const Table givenMoving = boxes.array().rowwise() / boxes.colwise().sum().array();
  if (name_ == mutualInformation)
    return -(boxes.array() > 0).select(tents.array() * givenMoving.array().log(), 0).sum();
  const Table p = boxes / units, independent = p.rowwise().sum() * p.colwise().sum();
  const Table slopes = independent.array().log() - normalizedInformationOf(p) * p.array().log();
  return (boxes.array() > 0).select(tents.array() * slopes.array(), 0).sum() / entropyOf(p);
}

std::vector<double> ReferenceMetric::movingValues(const TransformChain& chain) const {
  const AffineMap toIndex = worldToIndex(movingSpline_.geometry);
  const Matrix scales = derivativeScalesOf(keys_, movingSpline_.geometry);
  std::vector<double> values(points_.size());
  for (size_t i = 0; i < points_.size(); ++i) {
    const Vector point = mapped_[i] + scales * (chain.map(points_[i]) - mapped_[i]);
    values[i] = movingSpline_.splineAt(movingOrder_, toIndex(point));
  }
  return values;
}

double ReferenceMetric::valueOf(const TransformChain& chain) const {
  if (name_ == bending) return bendingEnergy(chain);
  if (name_ == magnitude || name_ == pointPairs) return meanDistance(chain, name_ == magnitude ? 2 : 1);
  const std::vector<double> moving = movingValues(chain);
  if (name_ == "AdvancedMeanSquares") return meanSquares(moving);
  if (name_ == "SumSquaredTissueVolumeDifference") return tissueDifference(chain, moving);
  if (name_ == normalizedInformation) return -normalizedInformationOf(histogram(moving));
  if (name_ != mutualInformation) return correlation(moving);
  return -informationOf(histogram(moving));
}

double ReferenceMetric::meanSquares(const std::vector<double>& moving) const {
  double sum = 0;
  for (size_t i = 0; i < moving.size(); ++i) sum += std::pow(moving[i] - fixed_[i], 2);
  const double widest = std::max(fixedRange_.max - movingRange_.min, movingRange_.max - fixedRange_.min);
  const double factor = keys_.get("UseNormalization", false) ? 100 / (widest * widest) : 1;
  return factor * sum / static_cast<double>(moving.size());
}

double ReferenceMetric::tissueDifference(const TransformChain& chain,
                                         const std::vector<double>& moving) const {
  const double air = keys_.get("AirValue", -1000.0), tissue = keys_.get("TissueValue", 55.0);
  double sum = 0;
  for (size_t i = 0; i < moving.size(); ++i) {
    const Matrix j = chain.spatialJacobian(points_[i]);
    const double growth = determinantOf(j);
    sum += std::pow((fixed_[i] - air - growth * (moving[i] - air)) / (tissue - air), 2);
  }
  return sum / static_cast<double>(moving.size());
}

double ReferenceMetric::correlation(const std::vector<double>& moving) const {
  const double fixedMean = meanOf(fixed_), movingMean = meanOf(moving);
  double ff = 0, mm = 0, fm = 0;
  for (size_t i = 0; i < moving.size(); ++i) {
    const double f = fixed_[i] - fixedMean, m = moving[i] - movingMean;
    ff += f * f;
    mm += m * m;
    fm += f * m;
  }
  return -fm / std::sqrt(ff * mm);
}

double ReferenceMetric::bendingEnergy(const TransformChain& whole) const {
  // elastix leaves out an initial chain to which the transform is added.
  const TransformChain chain =
      inputs_.combination == Combination::Add ? TransformChain{{whole.links.back()}} : whole;
  constexpr double step = 1e-6;
  double sum = 0;
  for (const Vector& point : points_) {
    for (int axis = 0; axis < inputs_.fixed.geometry().dimension; ++axis) {
      const Vector along = step * Vector::Unit(axis);
      const Matrix change = chain.spatialJacobian(point + along) - chain.spatialJacobian(point - along);
      sum += (change / (2 * step)).squaredNorm();
    }
  }
  return sum / static_cast<double>(points_.size());
}

double ReferenceMetric::meanDistance(const TransformChain& chain, int power) const {
  double sum = 0;
  for (size_t i = 0; i < points_.size(); ++i)
    sum += std::pow((chain.map(points_[i]) - targets_[i]).norm(), power);
  return sum / static_cast<double>(points_.size());
}

int ReferenceMetric::binsOf(const std::string& side) const {
  return keys_.get("NumberOf" + side + "HistogramBins", keys_.get("NumberOfHistogramBins", 32));
}

// A column of bin weights for each value.
ReferenceMetric::Table ReferenceMetric::windows(const std::string& side, const std::vector<double>& values,
                                                int leastOrder) const {
  const bool isFixed = side == "Fixed";
  const auto [min, max] = isFixed ? fixedRange_ : movingRange_;
  const int order = keys_.get(side + "KernelBSplineOrder", isFixed ? 0 : 3), pad = order / 2;
  const double margin = keys_.get(side + "LimitRangeRatio", 0.01) * (max - min);
  const double low = min - margin, high = max + margin;
  const double sliver = 0.001 * (high - low) / (binsOf("Fixed") - 2 * pad - 1);
  const double width = (high - low + 2 * sliver) / (binsOf(side) - 2 * pad - 1);

  Table weights = Table::Zero(binsOf(side), std::ssize(values));
  for (int i = 0; i < weights.cols(); ++i) {
    double value = isFixed ? std::clamp(values[i], low, high) : values[i];
    if (!isFixed && value > max) value = high - margin * std::exp((max - value) / margin);
    if (!isFixed && value < min) value = low + margin * std::exp((value - min) / margin);
    const double position = (value - low + sliver) / width + pad;
    for (int bin = 0; bin < weights.rows(); ++bin) {
      if (std::abs(bin - position) < 2)
        weights(bin, i) = bspline(std::max(order, leastOrder), bin - position);
    }
  }
  return weights;
}

ReferenceMetric::Table ReferenceMetric::histogram(const std::vector<double>& moving,
                                                  int leastMovingOrder) const {
  const Table rows = windows("Fixed", fixed_, 0), columns = windows("Moving", moving, leastMovingOrder);
  Table sum = Table::Zero(rows.rows(), columns.rows());
  for (int i = 0; i < rows.cols(); ++i) sum += rows.col(i).lazyProduct(columns.col(i).transpose());
  return sum / static_cast<double>(moving.size());
}

}  // namespace warpix::testing
