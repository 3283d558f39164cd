#include "Components/Starts/Miniature.h"

#include <numeric>

#include "Common/Compute/GridRows.h"
#include "Common/Image/Bounds.h"
#include "Components/Starts/Rotations.h"
#include "Components/Starts/StartProgram.h"

namespace warpix {
namespace {

using math::float4;

// Of term(value) over the values that are not NaN.
double meanOf(std::span<const float> values, const auto& term) {
  constexpr int64_t run = 8192;
  std::vector<Eigen::Array2d> parts(ceilDiv(std::ssize(values), run));
  parallelFor(std::ssize(parts), 2, [&](int64_t begin, int64_t end) {
    for (int64_t part = begin; part < end; ++part) {
      double sum = 0, count = 0;
      for (const float value : values.subspan(part * run, std::min(run, std::ssize(values) - part * run))) {
        if (std::isnan(value)) continue;
        sum += term(value);
        ++count;
      }
      parts[part] = {sum, count};
    }
  });
  const Eigen::Array2d total = std::accumulate(parts.begin(), parts.end(), Eigen::Array2d(0, 0));
  return total[0] / std::max(total[1], 1.0);
}

void standardise(std::vector<float>& values) {
  const double mean = meanOf(values, [](double value) { return value; });
  const double deviation = meanOf(values, [&](double value) { return std::abs(value - mean); });
  Eigen::Map<Eigen::ArrayXf> all(values.data(), std::ssize(values));
  all = (all - static_cast<float>(mean)) / static_cast<float>(std::max(deviation, 1e-30));
}

// Strong edges count little more than clear ones, as their strength differs between modalities.
float structureOf(float4 gradient) {
  constexpr float clear = 0.1F;
  const float square = math::sumOfLanes(gradient * gradient, 3);
  return square / (square + clear * clear);
}

std::vector<float> sampleMiniature(Backend& backend, const Geometry& grid, const Geometry& image,
                                   const Volume& level) {
  const auto mapTo = [&](const Geometry& target) {
    return toIndexMap(worldToIndex(target).after(indexToWorld(grid)));
  };
  const math::MiniaturePlacement placement{mapTo(image), mapTo(level.geometry), bufferBoxOf(image.whole()),
                                           layoutOf(level.geometry.size), toInt4(grid.size)};
  if (kernels::SampleMiniature kernel{backend, startProgram(grid.dimension)}) {
    const Volume values = Volume::allocate(backend, grid);
    kernel.set("placement"_arg = placement, "level"_arg = level.pixels, "values"_arg = values.pixels);
    kernel.launchItems(grid.voxelCount());
    return backend.download<float>(values.pixels, grid.voxelCount());
  }
  std::vector<float> values(grid.voxelCount());
  forEachGridRow(grid.dimension, placement.size, [&](auto dim, int64_t row, math::int4 first) {
    forEachInRow(placement.size, first, [&, to = &values[row * grid.size[0]]](math::int4 voxel) {
      to[voxel[0]] = math::miniatureValue(&placement, level.pixels.host<float>(), dim, voxel);
    });
  });
  return values;
}

ScheduledLevel levelFor(const Geometry& grid, double spacing) {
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
      const auto along = [&](int axis) {
        return (values[at + math::toNext(&layout, voxel, axis)] -
                values[at + math::toPrevious(&layout, voxel, axis)]) /
               2;
      };
      float4 gradient{along(0), along(1), dim > 2 ? along(2) : 0};
      gradient[3] = structureOf(gradient);
      result[at] = std::isnan(gradient[3]) ? float4{} : gradient;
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

Subject::Subject(Backend& backend, const Geometry& grid, std::optional<Mask> mask,
                 std::function<Volume(const ScheduledLevel&)> reduce)
    : backend_(&backend),
      grid_(grid),
      mask_(std::move(mask)),
      reduce_(std::move(reduce)),
      axes_(directionOf(grid)) {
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

  std::vector<float> values = sampleMiniature(*backend_, grid, grid_, reduce_(levelFor(grid_, spacing)));
  if (mask_) {
    const AffineMap toWorld = indexToWorld(grid);
    forEachGridRow(dimension, toInt4(grid.size), [&](auto /*dim*/, int64_t row, math::int4 voxel) {
      for (; voxel[0] < grid.size[0]; ++voxel[0]) {
        if (!mask_->contains(toWorld(toVector(math::toFloat4(voxel)))))
          values[row * grid.size[0] + voxel[0]] = NAN;
      }
    });
  }
  return Miniature::of(grid, std::move(values));
}

void Subject::findStructure(const Miniature& preview) {
  const std::vector<float4> gradients = preview.gradients();
  const math::int4 size = toInt4(preview.grid.size);
  std::array profiles{std::vector<double>(size[0]), std::vector<double>(size[1]),
                      std::vector<double>(size[2])};
  double mass = 0;
  Vector sum = Vector::Zero();
  Matrix squares = Matrix::Zero();
  for (int64_t row = 0; row < rowCountOf(size); ++row) {
    // A row counts as its mass at its centroid, and its spread around that.
    double own = 0, moment = 0, square = 0;
    for (int x = 0; x < size[0]; ++x) {
      const double weight = gradients[row * size[0] + x][3];
      profiles[0][x] += weight;
      own += weight;
      moment += weight * x;
      square += weight * x * x;
    }
    if (own == 0) continue;
    const math::int4 first = math::voxelAt(size, row * size[0]);
    const Vector index(moment / own, first[1], first[2], 0);
    for (int axis = 1; axis < 3; ++axis) profiles[axis][first[axis]] += own;
    mass += own;
    sum += own * index;
    squares += own * index * index.transpose();
    squares(0, 0) += square - moment * index[0];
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
