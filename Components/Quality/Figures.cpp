#include "Components/Quality/Figures.h"

#include <algorithm>
#include <mutex>

#include "Common/Base/Parallel.h"
#include "Common/Image/Regions.h"

namespace warpix {
namespace {

constexpr int64_t blockVoxels = 1 << 21;

// The steps that leave at most so many voxels of an axis.
Index stridesFor(const Index& size, const Index& most) {
  Index strides;
  std::ranges::transform(size, most, strides.begin(), ceilDiv);
  return strides;
}

Geometry thinned(Geometry grid, const Index& strides) {
  for (int axis = 0; axis < grid.dimension; ++axis) {
    grid.size[axis] = ceilDiv(grid.size[axis], strides[axis]);
    grid.spacing[axis] *= static_cast<double>(strides[axis]);
  }
  return grid;
}

double entropyOf(const Eigen::ArrayXXd& counts) {
  const Eigen::ArrayXXd shares = counts / counts.sum();
  return -(shares * shares.max(1e-300).log()).sum();
}

Similarity measureSimilarity(const ComparedPair& pair) {
  constexpr int bins = 32;
  const Geometry inMask = pair.grid().cropped(pair.regionInMask());
  const int64_t most = inMask.dimension == 2 ? 512 : inMask.dimension == 3 ? 96 : 40;
  const Geometry grid = thinned(inMask, stridesFor(inMask.size, {most, most, most, most, 1}));
  const AffineMap toWorld = indexToWorld(grid);
  Similarity similarity;
  for (const When when : {When::Before, When::After}) {
    const auto [reference, moving] = pair.compare(grid, when);
    Eigen::ArrayXXd histogram = Eigen::ArrayXXd::Zero(bins, bins);
    Eigen::Matrix3d sums = Eigen::Matrix3d::Zero();  // of the products of 1 and the two values
    double counted = 0;
    for (int64_t at = 0; at < grid.voxelCount(); ++at) {
      const double own = reference.values<float>()[at], other = moving.values<float>()[at];
      if (!std::isfinite(own) || !pair.isInMask(toWorld(toVector(voxelOf(grid.whole(), at))))) continue;
      ++counted;
      if (!std::isfinite(other)) continue;
      ++histogram(pair.fixedRange.stepOf(own, bins), pair.movingRange.stepOf(other, bins));
      const Eigen::Vector3d terms(1, own - pair.fixedRange.low, other - pair.movingRange.low);
      sums += terms * terms.transpose();
    }
    const Eigen::Matrix3d covariance = sums - sums.col(0) * sums.row(0) / sums(0, 0);
    similarity.overlap.at(when) = sums(0, 0) / counted;
    similarity.correlation.at(when) = covariance(1, 2) / std::sqrt(covariance(1, 1) * covariance(2, 2));
    similarity.mutualInformation.at(when) =
        (entropyOf(histogram.rowwise().sum()) + entropyOf(histogram.colwise().sum())) / entropyOf(histogram);
  }
  return similarity;
}

void merge(const JacobianFigures& part, JacobianFigures& whole) {
  if (std::tie(part.least, part.leastAt) < std::tie(whole.least, whole.leastAt))
    std::tie(whole.least, whole.leastAt) = std::tie(part.least, part.leastAt);
  whole.most = std::max(whole.most, part.most);
  whole.voxels += part.voxels;
  whole.foldedVoxels += part.foldedVoxels;
}

JacobianFigures measureJacobian(const ComparedPair& pair) {
  const Region region = pair.regionInMask();
  const Index strides = stridesFor(pair.grid().size, pair.inputs.fixed.geometry().size);
  const Geometry grid = thinned(pair.grid().cropped(region), strides);
  const AffineMap toWorld = indexToWorld(grid);
  JacobianFigures whole;
  std::mutex merging;
  forEachBlock(grid.whole(), blockVoxels, [&](const Region& block) {
    const Image determinants = pair.determinants(grid.cropped(block));
    const std::span<const float> values = determinants.values<float>();
    parallelFor(block.voxelCount() / block.size[0], 64, [&](int64_t begin, int64_t end) {
      JacobianFigures part;
      for (int64_t row = begin; row < end; ++row) {
        Index voxel = voxelOf(block, row * block.size[0]);
        for (const float value : values.subspan(row * block.size[0], block.size[0])) {
          if (!pair.inputs.fixedMask || pair.isInMask(toWorld(toVector(voxel))))
            merge({value, value, voxel, 1, value > 0 ? 0 : 1}, part);
          ++voxel[0];
        }
      }
      const std::scoped_lock lock(merging);
      merge(part, whole);
    });
  });
  for (int axis = 0; axis < grid.dimension; ++axis)
    whole.leastAt[axis] = region.start[axis] + whole.leastAt[axis] * strides[axis];
  return whole;
}

std::vector<Change> measureLandmarks(const ComparedPair& pair) {
  std::vector<Change> errors;
  for (size_t number = 0; number < pair.inputs.fixedPoints.size(); ++number) {
    const Vector &fixed = pair.inputs.fixedPoints[number], &moving = pair.inputs.movingPoints[number];
    errors.push_back({(fixed - moving).norm(), (pair.chain.map(fixed) - moving).norm()});
  }
  return errors;
}

}  // namespace

Figures measureFigures(const ComparedPair& pair) {
  return {pair.fixedLabels ? scoreLabels(pair) : LabelScores{}, measureSimilarity(pair),
          measureJacobian(pair), measureLandmarks(pair)};
}

}  // namespace warpix
