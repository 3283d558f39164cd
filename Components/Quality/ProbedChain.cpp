#include "Components/Quality/ProbedChain.h"

#include "Common/Base/Parallel.h"
#include "Common/Image/MeanSide.h"
#include "Components/Filters/Convolution.h"
#include "Components/Inverses/BoxGrid.h"
#include "Components/Starts/Rotations.h"
#include "Components/Transforms/GridTransforms.h"
#include "Components/Transforms/LinearTransforms.h"

namespace warpix {
namespace {

// The voxels of a grid within a box of its indices, and at least the nearest one.
Region regionOf(const Bounds& box, const Region& within, int dimension) {
  Region region = within;
  for (int axis = 0; axis < dimension; ++axis) {
    const auto first = static_cast<double>(within.start[axis]),
               last = first + static_cast<double>(within.size[axis] - 1);
    region.start[axis] = std::llround(std::clamp(box.low[axis], first, last));
    region.size[axis] = std::llround(std::clamp(box.high[axis], first, last)) - region.start[axis] + 1;
  }
  return region;
}

Region regionInMask(const Geometry& grid, const std::optional<Mask>& mask) {
  return mask ? mask->boundingBoxOn(grid).value_or(grid.whole()) : grid.whole();
}

Bounds widened(const Bounds& box, const Vector& margin) { return {box.low - margin, box.high + margin}; }

}  // namespace

ProbedChain::ProbedChain(const StageInputs& inputs, const TransformChain& chain) : inputs_(inputs) {
  // A small moving image could fall between the points, so its place is estimated first.
  const Geometry &fixed = inputs.fixed.geometry(), &moving = inputs.moving.geometry();
  const Region whole = regionInMask(fixed, inputs.fixedMask),
               target = regionInMask(moving, inputs.movingMask);
  probe(chain, whole, 5);
  if (!std::isnormal(determinantOf(linear_.linear))) return;
  const Vector first = toVector(target.start), size = toVector(target.size);
  const Bounds box = widened({first, first + size - Vector::Ones()}, size / 8)
                         .mapped(worldToIndex(fixed).after(linear_.inverse()).after(indexToWorld(moving)));
  if (!box.centre().allFinite()) return;
  probe(chain, regionOf(box, whole, fixed.dimension), fixed.dimension == 2 ? 32 : 16);
}

void ProbedChain::probe(const TransformChain& chain, const Region& region, double pointsPerSide) {
  grid_ = inputs_.fixed.geometry().cropped(region);
  const int dimension = grid_.dimension;
  const double gap = meanSideOf(grid_) / pointsPerSide;
  for (int axis = 0; axis < dimension; ++axis) {
    const auto voxels = static_cast<double>(std::max<int64_t>(grid_.size[axis] - 1, 1));
    const double steps =
        std::clamp(std::round(voxels * grid_.spacing[axis] / gap), 1.0, std::min(voxels, 8 * pointsPerSide));
    grid_.size[axis] = static_cast<int64_t>(steps) + 1;
    grid_.spacing[axis] *= voxels / steps;
  }
  toWorld_ = indexToWorld(grid_);
  const Index last{grid_.size[0] - 1, grid_.size[1] - 1, grid_.size[2] - 1};
  std::vector<Vector> points;
  points.reserve(grid_.voxelCount());
  forEachIndex({}, last, [&](const Index& at) { points.push_back(toWorld_(toVector(at))); });
  mapped_.resize(points.size());
  parallelFor(grid_.voxelCount(), 256, [&](int64_t begin, int64_t end) {
    for (int64_t number = begin; number < end; ++number) mapped_[number] = chain.map(points[number]);
  });

  const AffineMap toMoving = worldToIndex(inputs_.moving.geometry());
  const Vector centre = centreOf(grid_), size = toVector(inputs_.moving.geometry().size);
  Vector mean = Vector::Zero();
  Matrix squares = Matrix::Zero(), products = Matrix::Zero();
  shared_.clear();
  forEachIndex({}, last, [&](const Index& at) {
    const int64_t number = offsetIn(grid_.size, at);
    const Vector &point = points[number], &there = mapped_[number];
    mean += there / static_cast<double>(grid_.voxelCount());
    squares.noalias() += (point - centre) * (point - centre).transpose();
    products.noalias() += (there - mapped_[0]) * (point - centre).transpose();
    const Eigen::Array4d index = toMoving(there).array() + 0.5;
    if ((index >= 0 && index < size.array()).all() &&
        (!inputs_.fixedMask || inputs_.fixedMask->contains(point)) &&
        (!inputs_.movingMask || inputs_.movingMask->contains(there)))
      shared_.push_back(at);
  });
  for (Matrix* sums : {&squares, &products}) sums->diagonal().tail(spaceAxes - dimension).setOnes();
  linear_.linear = products * inverseOf(squares);
  linear_.offset = mean - linear_.linear * centre;
  rests_.resize(points.size());
  for (size_t number = 0; number < points.size(); ++number)
    rests_[number] = mapped_[number] - linear_(points[number]);
}

bool ProbedChain::overlaps() const {
  return shared_.size() >= 8 && std::isnormal(determinantOf(linear_.linear));
}

Region ProbedChain::fixedRegion() const {
  const Geometry& fixed = inputs_.fixed.geometry();
  Bounds box;
  for (const Index& at : shared_) box.include(toVector(at));
  return regionOf(widened(box, Vector::Constant(0.5)).mapped(worldToIndex(fixed).after(toWorld_)),
                  fixed.whole(), fixed.dimension);
}

Region ProbedChain::movingRegion() const {
  const Geometry& moving = inputs_.moving.geometry();
  const AffineMap toMoving = worldToIndex(moving);
  Bounds box;
  for (const Index& at : shared_) box.include(toMoving(mapped_[offsetIn(grid_.size, at)]));
  return regionOf(widened(box, (box.high - box.low) / 8 + Vector::Ones()), moving.whole(), moving.dimension);
}

double ProbedChain::strain() const {
  const Matrix toFixed = inverseOf(linear_.linear);
  double sum = 0;
  for (const Index& at : shared_) {
    double square = 0;
    for (int axis = 0; axis < grid_.dimension; ++axis) {
      Index before = at, after = at;
      before[axis] = std::max<int64_t>(before[axis] - 1, 0);
      after[axis] = std::min(after[axis] + 1, grid_.size[axis] - 1);
      const Vector change = rests_[offsetIn(grid_.size, after)] - rests_[offsetIn(grid_.size, before)];
      square += (toFixed * change / (static_cast<double>(after[axis] - before[axis]) * grid_.spacing[axis]))
                    .squaredNorm();
    }
    sum += std::sqrt(square);
  }
  const double stretch =
      (toFixed * (linear_.linear - nearestSimilarity(linear_.linear, grid_.dimension))).norm();
  return sum / static_cast<double>(shared_.size()) + (grid_.dimension == 2 ? stretch : 0);
}

TransformChain ProbedChain::smoothed() const {
  const int dimension = grid_.dimension;
  SeparableTaps taps;
  for (int axis = 0; axis < dimension; ++axis)
    taps[axis] = sampledGaussianTaps(meanSideOf(grid_) / 12 / grid_.spacing[axis]);
  const Matrix toFixed = inverseOf(linear_.linear);
  const Image field({grid_, PixelType::Float32, dimension});
  for (int axis = 0; axis < dimension; ++axis) {
    Volume part = Volume::allocate(nativeBackend(), grid_);
    std::ranges::transform(rests_, part.pixels.host<float>(), [&](const Vector& rest) {
      return static_cast<float>(toFixed.row(axis).dot(rest));
    });
    convolve(nativeBackend(), part, taps, Border::Repeat);
    for (int64_t number = 0; number < grid_.voxelCount(); ++number)
      field.values<float>()[number * dimension + axis] = part.pixels.host<float>()[number];
  }
  return {{{std::make_shared<DeformationFieldTransform>("", field, 1)}, straightened().links[0]}};
}

TransformChain ProbedChain::straightened() const {
  return {
      {{std::make_shared<AffineTransform>(grid_.dimension, linear_.linear, linear_.offset, Vector::Zero())}}};
}

}  // namespace warpix
