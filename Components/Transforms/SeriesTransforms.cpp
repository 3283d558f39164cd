#include "Components/Transforms/SeriesTransforms.h"

#include <algorithm>
#include <cmath>

#include "Common/Parameters/ParameterMap.h"
#include "Components/Transforms/AffineForms.h"
#include "Components/Transforms/GridTransforms.h"

namespace warpix {
namespace {

// Repeats enough layers before and after the period for any order.
DisplacementGrid unrolledGridOf(const DisplacementGrid& cyclic) {
  constexpr int64_t margin = 3;
  const int dimension = cyclic.geometry.dimension, timeAxis = dimension - 1;
  const int64_t period = cyclic.geometry.size[timeAxis], layerValues = std::ssize(cyclic.values) / period;
  Region wider = cyclic.geometry.whole();
  wider.start[timeAxis] = -margin;
  wider.size[timeAxis] += 2 * margin;
  DisplacementGrid grid{cyclic.geometry.cropped(wider), cyclic.order};
  for (int64_t layer = 0; layer < wider.size[timeAxis]; ++layer) {
    const auto first = cyclic.values.begin() + (layer + margin * (period - 1)) % period * layerValues;
    grid.values.insert(grid.values.end(), first, first + layerValues);
  }
  for (size_t at = timeAxis; at < grid.values.size(); at += dimension) grid.values[at] = 0;
  return grid;
}

}  // namespace

StackTransform::StackTransform(std::string name, int dimension, Frames frames, double origin, double spacing)
    : name_(std::move(name)),
      timeAxis_(dimension - 1),
      frames_(std::move(frames)),
      layers_{Layers::Kind::Stack, 0, std::ssize(frames_), origin, spacing} {}

std::shared_ptr<const TransformBase> StackTransform::frameAt(double time) const {
  return frames_[layers_.tapsAt(time).front().layer];
}

Matrix StackTransform::spatialJacobian(const Vector& point) const {
  return frameAt(point[timeAxis_])->spatialJacobian(point);
}

std::vector<double> StackTransform::parameters() const {
  std::vector<double> all;
  for (const auto& frame : frames_) {
    const std::vector<double> own = frame->parameters();
    all.insert(all.end(), own.begin(), own.end());
  }
  return all;
}

void StackTransform::writeKeys(ParameterMap& keys) const {
  frames_.front()->writeKeys(keys);
  keys.erase("UseCyclicTransform");
  writeNameAndParameters(keys, name_);
  keys.set("NumberOfSubTransforms", layers_.count);
  keys.set("StackOrigin", layers_.origin);
  keys.set("StackSpacing", layers_.spacing);
}

std::shared_ptr<const TransformBase> linearFrameOf(LinearKind kind, int dimension,
                                                   std::span<const double> parameters, const Vector& centre,
                                                   bool computeZYX) {
  Vector translation = Vector::Zero(), angles = Vector::Zero();
  std::ranges::copy(parameters.last(dimension), translation.data());
  if (kind == LinearKind::Translation) return std::make_shared<TranslationTransform>(dimension, translation);
  if (kind == LinearKind::Euler) {
    std::ranges::copy(parameters.first(EulerTransform::angleCount(dimension)), angles.data());
    return std::make_shared<EulerTransform>(dimension, angles, translation, centre, computeZYX);
  }
  return std::make_shared<LinearTransform>("AffineLogTransform", dimension,
                                           matrixOfLogarithm(parameters, dimension), translation, centre,
                                           std::vector(parameters.begin(), parameters.end() - dimension));
}

CyclicBSplineTransform::CyclicBSplineTransform(std::string name, DisplacementGrid grid)
    : stored_(std::make_shared<BSplineTransform>(name, std::move(grid))),
      unrolled_(std::make_shared<BSplineTransform>(std::move(name), unrolledGridOf(*stored_->grid()))) {}

Vector CyclicBSplineTransform::periodsIn(const Vector& point) const {
  const Geometry& grid = stored_->grid()->geometry;
  const int timeAxis = grid.dimension - 1;
  const double period = static_cast<double>(grid.size[timeAxis]) * grid.spacing[timeAxis];
  return Vector::Unit(timeAxis) * std::floor((point[timeAxis] - grid.origin[timeAxis]) / period) * period;
}

Matrix CyclicBSplineTransform::spatialJacobian(const Vector& point) const {
  return unrolled_->spatialJacobian(withinPeriod(point));
}

std::shared_ptr<const TransformBase> CyclicBSplineTransform::frameAt(double time) const {
  const DisplacementGrid& grid = *stored_->grid();
  return std::make_shared<BSplineTransform>("BSplineTransform",
                                            sliceOf(grid, Layers::of(grid.geometry, grid.order, true), time));
}

void CyclicBSplineTransform::writeKeys(ParameterMap& keys) const {
  stored_->writeKeys(keys);
  keys.set("UseCyclicTransform", true);
}

}  // namespace warpix
