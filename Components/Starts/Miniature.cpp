#include "Components/Starts/Miniature.h"

#include <numeric>

#include "Common/Compute/GridRows.h"
#include "Common/Image/Bounds.h"
#include "Components/Interpolators/InterpolationMath.h"
#include "Components/Starts/Rotations.h"
#include "Components/Transforms/NeighbourMath.h"

namespace warpix {
namespace {

using math::float4;

void standardise(std::vector<float>& values) {
  const auto meanOf = [&](const auto& term) {
    double sum = 0, count = 0;
    for (const float value : values) {
      if (std::isnan(value)) continue;
      sum += term(value);
      ++count;
    }
    return sum / std::max(count, 1.0);
  };
  const double mean = meanOf([](double value) { return value; });
  const double deviation = meanOf([&](double value) { return std::abs(value - mean); });
  for (float& value : values) value = static_cast<float>((value - mean) / std::max(deviation, 1e-30));
}

PyramidLevel levelFor(const Geometry& grid, double spacing) {
  PyramidStep step;
  for (int axis = 0; axis < grid.dimension; ++axis) {
    const double voxels = std::min(spacing / grid.spacing[axis], static_cast<double>(grid.size[axis]));
    step.shrink[axis] = std::max<int64_t>(std::llround(voxels / 2), 1);
    step.blur[axis] = sampledGaussianTaps(voxels / 2);
  }
  return {{step}, step.shrink};
}

// From where the first share of the weights has passed, to where the last begins.
std::pair<double, double> bulkOf(std::vector<double> weights) {
  constexpr double tail = 0.003;
  std::partial_sum(weights.begin(), weights.end(), weights.begin());
  const auto placeOf = [&](double share) {
    return static_cast<double>(std::ranges::lower_bound(weights, share * weights.back()) - weights.begin());
  };
  return {placeOf(tail), placeOf(1 - tail)};
}

}  // namespace

std::vector<float4> Miniature::gradients() const {
  const math::Layout layout = layoutOf(grid.size);
  std::vector<float4> result(values.size());
  forEachGridRow(grid.dimension, layout.size, [&](auto dim, int64_t /*row*/, math::int4 first) {
    forEachInRow(layout.size, first, [&](math::int4 voxel) {
      const int64_t at = math::offsetOf(&layout, dim, voxel);
      float4 gradient{};
      for (int axis = 0; axis < dim; ++axis)
        gradient[axis] = (values[at + math::toNext(&layout, voxel, axis)] -
                          values[at + math::toPrevious(&layout, voxel, axis)]) /
                         2;
      result[at] = std::isnan(math::sumOfLanes(gradient, dim)) ? float4{} : gradient;
    });
  });
  return result;
}

Miniature Miniature::of(const Geometry& grid, std::vector<float> values) {
  standardise(values);
  return {grid, std::move(values)};
}

AffineMap Miniature::flipRows() {
  for (auto row = values.begin(); row != values.end(); row += grid.size[0])
    std::reverse(row, row + grid.size[0]);
  return reflection(directionOf(grid).col(0), centreOf(grid));
}

float structureOf(float4 gradient) {
  constexpr float clear = 0.1F;
  const float square = math::sumOfLanes(gradient * gradient, 3);
  return square / (square + clear * clear);
}

Subject::Subject(const Geometry& grid, std::optional<Mask> mask,
                 std::function<Image(const PyramidLevel&)> reduce)
    : grid_(grid), mask_(std::move(mask)), reduce_(std::move(reduce)), axes_(directionOf(grid)) {
  if (determinantOf(axes_) < 0) axes_.col(0) *= -1;
  axes_ = nearestRotation(axes_, grid.dimension);
  const Region region = mask_ ? mask_->boundingBoxOn(grid).value_or(grid.whole()) : grid.whole();
  const math::Box voxels = bufferBoxOf(region);
  Bounds box{toVector(voxels.low), toVector(voxels.high)};
  box.low.tail(spaceAxes - grid.dimension).setZero();
  box.high.tail(spaceAxes - grid.dimension).setZero();
  box = box.mapped(AffineMap{axes_.transpose()}.after(indexToWorld(grid)));
  middle_ = box.centre();
  extent_ = box.high - box.low;
  centroid_ = axes_ * middle_;
  findStructure(miniature(side() / (grid.dimension == 2 ? 128 : 48)));
}

double Subject::side() const { return std::pow(extent_.head(grid_.dimension).prod(), 1.0 / grid_.dimension); }

Subject Subject::mirrored(const AffineMap& reflection) const {
  Subject twin = *this;
  twin.centroid_ = reflection(centroid_);
  twin.covariance_ = reflection.linear * covariance_ * reflection.linear.transpose();
  return twin;
}

Miniature Subject::miniature(double spacing) const {
  const int dimension = grid_.dimension;
  Geometry grid{.dimension = dimension};
  for (int axis = 0; axis < dimension; ++axis) {
    grid.size[axis] = std::max<int64_t>(std::llround(extent_[axis] / spacing), 1);
    grid.spacing[axis] = spacing;
    for (int row = 0; row < dimension; ++row) grid.direction[row][axis] = axes_(row, axis);
  }
  const Vector origin = axes_ * middle_ - centreOf(grid);
  std::copy_n(origin.data(), dimension, grid.origin.begin());

  const Image reduced = reduce_(levelFor(grid_, spacing));
  const AffineMap toWorld = indexToWorld(grid);
  const math::Layout layout = layoutOf(reduced.geometry().size);
  const math::Frame toReduced = frameOf(worldToIndex(reduced.geometry()), toWorld),
                    toImage = frameOf(worldToIndex(grid_), toWorld);
  const math::Box image = bufferBoxOf(grid_.whole());
  const math::int4 size = toInt4(grid.size);
  Miniature result{grid, std::vector<float>(grid.voxelCount(), NAN)};
  forEachGridRow(dimension, size, [&](auto dim, int64_t row, math::int4 first) {
    forEachInRow(size, first, [&](math::int4 voxel) {
      const float4 index = math::toFloat4(voxel);
      if (!math::isInside(&image, dim, math::locateIndex(&toImage, dim, index))) return;
      if (mask_ && !mask_->contains(toWorld(toVector(index)))) return;
      const float4 at =
          math::clamped4(math::locateIndex(&toReduced, dim, index), math::lastPositionIn(&layout));
      result.values[row * size[0] + voxel[0]] =
          math::interpolate(reduced.values<float>().data(), &layout, dim, 1, at).value;
    });
  });
  standardise(result.values);
  return result;
}

void Subject::findStructure(const Miniature& preview) {
  const std::vector<float4> gradients = preview.gradients();
  const math::int4 size = toInt4(preview.grid.size);
  std::array profiles{std::vector<double>(size[0]), std::vector<double>(size[1]),
                      std::vector<double>(size[2])};
  double mass = 0;
  Vector sum = Vector::Zero();
  Matrix squares = Matrix::Zero();
  for (int64_t at = 0; at < std::ssize(gradients); ++at) {
    const double weight = structureOf(gradients[at]);
    const math::int4 voxel = math::voxelAt(size, at);
    const Vector index = toVector(math::toFloat4(voxel));
    for (int axis = 0; axis < 3; ++axis) profiles[axis][voxel[axis]] += weight;
    mass += weight;
    sum += weight * index;
    squares += weight * index * index.transpose();
  }
  if (mass == 0) return;
  const AffineMap toWorld = indexToWorld(preview.grid);
  centroid_ = toWorld(sum / mass);
  covariance_ = toWorld.linear * (squares - sum * sum.transpose() / mass) * toWorld.linear.transpose() / mass;

  constexpr double margin = 1.5;
  for (int axis = 0; axis < grid_.dimension; ++axis) {
    auto [low, high] = bulkOf(profiles[axis]);
    low = std::max(low - margin, -0.5);
    high = std::min(high + margin, size[axis] - 0.5);
    middle_[axis] += (low + high - (size[axis] - 1)) / 2 * preview.grid.spacing[axis];
    extent_[axis] = (high - low) * preview.grid.spacing[axis];
  }
}

}  // namespace warpix
