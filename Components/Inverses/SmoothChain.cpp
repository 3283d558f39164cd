#include "Components/Inverses/SmoothChain.h"

#include <algorithm>

#include "Components/Transforms/GridTransforms.h"

namespace warpix {
namespace {

SmoothChain::LeftOut bitOf(size_t grid) { return SmoothChain::LeftOut{1} << std::min<size_t>(grid, 63); }

SmoothChain::Grid smoothed(const std::shared_ptr<const TransformBase>& transform, const AffineMap& before) {
  const DisplacementGrid& nodes = *transform->grid();
  const AffineMap toWorld = indexToWorld(nodes.geometry);
  SmoothChain::Grid grid{transform,
                         nodes.order == 0,
                         toWorld.inverse(),
                         toWorld,
                         {Vector::Zero(), Vector::Zero()},
                         before.inverse().after(toWorld)};
  if (grid.isStepped) {
    DisplacementGrid linear = nodes;
    linear.order = 1;
    grid.transform = std::make_shared<BSplineTransform>("BSplineTransform", std::move(linear));
  }
  constexpr double inset = 1e-9;  // keeps a clamped position inside, after rounding
  const bool isField = nodes.border == DisplacementGrid::Border::Clamp;
  const double margin = inset + (isField ? -0.5 : 0.5 * (nodes.order - 1));
  for (int axis = 0; axis < nodes.geometry.dimension; ++axis) {
    grid.valid.low[axis] = margin;
    grid.valid.high[axis] = static_cast<double>(nodes.geometry.size[axis] - 1) - margin;
  }
  return grid;
}

Vector clampedTo(const Bounds& box, const Vector& index) {
  return index.cwiseMax(box.low).cwiseMin(box.high);
}

Vector mapBeyondBorder(const SmoothChain::Grid& grid, const Vector& point, Matrix* jacobian) {
  const Vector index = grid.toIndex(point);
  const Vector clamped = clampedTo(grid.valid, index);
  if (clamped == index) {
    if (jacobian != nullptr) *jacobian = grid.transform->spatialJacobian(point);
    return grid.transform->map(point);
  }
  const Vector border = grid.toWorld(clamped);
  if (jacobian != nullptr) {
    const Vector isFree = (clamped.array() == index.array()).cast<double>();
    const Matrix slide = grid.toWorld.linear * isFree.asDiagonal() * grid.toIndex.linear;
    *jacobian = Matrix::Identity() + (grid.transform->spatialJacobian(border) - Matrix::Identity()) * slide;
  }
  return point + (grid.transform->map(border) - border);
}

}  // namespace

SmoothChain::SmoothChain(TransformChain chain) : chain_(std::move(chain)) {
  TransformChain linear;
  for (const TransformChain::Link& link : chain_.links) {
    if (link.transform->grid() != nullptr) {
      grids_.push_back(
          smoothed(link.transform, link.combination == Combination::Add ? AffineMap{} : linearPart_));
    } else if (link.transform->affine()) {
      linear.links.push_back(link);
      linearPart_ = linear.affine().value_or(AffineMap{});
    }
  }
}

Vector SmoothChain::map(const Vector& point, LeftOut leftOut, Matrix* jacobian) const {
  Vector reached = point;
  Matrix own;
  if (jacobian != nullptr) jacobian->setIdentity();
  size_t grid = 0;
  for (const TransformChain::Link& link : chain_.links) {
    const bool composes = link.combination == Combination::Compose;
    const Vector from = composes ? reached : point;
    Vector to;
    if (link.transform->grid() == nullptr) {
      to = link.transform->map(from);
      own = link.transform->spatialJacobian(from);
    } else if ((leftOut & bitOf(grid++)) == 0) {
      to = mapBeyondBorder(grids_[grid - 1], from, jacobian != nullptr ? &own : nullptr);
    } else {
      continue;
    }
    reached += to - from;
    if (jacobian == nullptr) continue;
    *jacobian = composes ? Matrix(own * *jacobian) : Matrix(*jacobian + own - Matrix::Identity());
  }
  return reached;
}

SmoothChain::LeftOut SmoothChain::gridsMissedBy(const Vector& point) const {
  LeftOut missed = 0;
  Vector reached = point;
  size_t grid = 0;
  for (const TransformChain::Link& link : chain_.links) {
    const Vector from = link.combination == Combination::Compose ? reached : point;
    if (link.transform->grid() != nullptr) {
      const Vector index = grids_[grid].toIndex(from);
      if (clampedTo(grids_[grid].valid, index) != index) missed |= bitOf(grid);
      ++grid;
    }
    reached += link.transform->map(from) - from;
  }
  return missed;
}

}  // namespace warpix
