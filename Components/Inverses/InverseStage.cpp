#include "Components/Inverses/InverseStage.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "Common/Base/Error.h"

namespace warpix {
namespace {

AffineMap checkedInverse(const AffineMap& map) {
  AffineMap inverse = map.inverse();
  if (!inverse.linear.allFinite() || map.linear.norm() * inverse.linear.norm() > 1e12) {
    throw Error(
        "The transform has no inverse: its matrix is singular, so it flattens space. Check its "
        "parameters, or register the images the other way round.");
  }
  return inverse;
}

double finestSpacingOf(const SmoothChain& chain) {
  double finest = std::numeric_limits<double>::infinity();
  for (const SmoothChain::Grid& grid : chain.grids())
    finest = std::min(finest, finestSpacingOf(grid.transform->grid()->geometry));
  return finest;
}

}  // namespace

InverseStage::InverseStage(const TransformChain& chain, int dimension)
    : chain_(chain),
      dimension_(dimension),
      smooth_(chain),
      linearInverse_(checkedInverse(smooth_.linearPart())),
      folds_(smooth_, dimension),
      finestSpacing_(finestSpacingOf(smooth_)) {}

Bounds InverseStage::imageOf(const Bounds& box) const {
  if (chain_.affine()) return box.mapped(smooth_.linearPart());
  const Vector size = box.high - box.low;
  const auto steps =
      static_cast<int64_t>(std::clamp(std::ceil(2 * size.maxCoeff() / finestSpacing_), 1.0, 16.0));
  std::vector<Vector> points;
  forEachIndex({}, onAxes(dimension_, steps), [&](const Index& step) {
    const Vector point = box.low + size.cwiseProduct(toVector(step)) / static_cast<double>(steps);
    points.push_back(chain_.map(point));
    points.push_back(smooth_.map(point));  // the box may reach into a grid between the samples
  });
  return roomyBoxAround(points, dimension_);
}

std::vector<Bounds> InverseStage::foldedTargets() const {
  std::vector<Bounds> boxes = folds_.targets();
  // The voxels of a stepped field move as blocks, which may overlap anywhere.
  for (const SmoothChain::Grid& grid : smooth_.grids()) {
    if (grid.isStepped) boxes.push_back(imageOf(grid.valid.mapped(grid.toStart)));
  }
  return boxes;
}

double InverseStage::toleranceAt(const Vector& target) const {
  return 1e-8 * std::min(finestSpacing_, 1.0) + 1e-13 * target.norm();
}

// Each step is halved until it brings the point closer.
std::optional<Vector> InverseStage::newton(const Vector& target, Vector point, LeftOut leftOut) const {
  constexpr int mostSteps = 40;
  constexpr int mostHalvings = 10;
  const double tolerance = toleranceAt(target);
  for (int count = 0; count < mostSteps; ++count) {
    Matrix jacobian;
    const Vector miss = target - smooth_.map(point, leftOut, &jacobian);
    if (miss.norm() <= tolerance) return point;
    Vector step = inverseOf(jacobian) * miss;
    for (int halvings = 0;; ++halvings, step /= 2) {
      if (halvings > mostHalvings) return std::nullopt;
      const double left = (target - smooth_.map(point + step, leftOut)).norm();
      if (left <= tolerance) return point + step;
      if (left < miss.norm()) break;
    }
    point += step;
  }
  return std::nullopt;
}

// Newton steps stall on the crease of a fold. Short steps that ignore the grids' derivatives walk across it.
std::optional<Vector> InverseStage::persistentNewton(const Vector& target, Vector point,
                                                     LeftOut leftOut) const {
  for (int round = 0; round < 12; ++round) {
    if (std::optional<Vector> solution = newton(target, point, leftOut)) return solution;
    const double share = 1.0 / (2 + round);
    for (int count = 0; count < 8 * (1 + round); ++count) {
      point += share * (linearInverse_.linear * (target - smooth_.map(point, leftOut)));
    }
  }
  return std::nullopt;
}

void InverseStage::addIfSolution(const Vector& target, const Vector& point, Preimages& found) const {
  const double tolerance = toleranceAt(target);
  const auto isSame = [&](const Vector& known) { return (known - point).norm() <= 1e4 * tolerance; };
  if (std::ranges::none_of(found.points, isSame) && (chain_.map(point) - target).norm() <= 10 * tolerance) {
    found.points.push_back(point);
  }
}

// From a solution of the smooth chain. In a stepped field, each voxel nearby may hold a true one.
void InverseStage::addSolutionsNear(const Vector& target, const Vector& point, Preimages& found) const {
  addIfSolution(target, point, found);
  for (const SmoothChain::Grid& grid : smooth_.grids()) {
    if (!grid.isStepped) continue;
    const LeftOut missed = smooth_.gridsMissedBy(point);
    forEachIndex(onAxes(dimension_, -1), onAxes(dimension_, 1), [&](const Index& neighbour) {
      Vector tried = point + grid.toStart.linear * toVector(neighbour);
      for (int count = 0; count < 5; ++count) {
        tried += inverseOf(chain_.spatialJacobian(tried)) * (target - chain_.map(tried));
        if ((smooth_.gridsMissedBy(tried) & ~missed) == 0) addIfSolution(target, tried, found);
      }
    });
  }
}

// Leaves out the grids that the last attempt missed, then any others.
Preimages InverseStage::preimagesBeyondBorders(const Vector& target, const Vector& estimate) const {
  Preimages found{.estimate = estimate};
  const LeftOut likely = smooth_.gridsMissedBy(found.estimate);
  const LeftOut choices = LeftOut{1} << std::min<size_t>(smooth_.grids().size(), 6);
  for (LeftOut change = 0; change < choices && found.points.empty(); ++change) {
    if (change == likely) continue;
    if (const auto point = persistentNewton(target, found.estimate, likely ^ change)) {
      addSolutionsNear(target, *point, found);
    }
  }
  found.folds = found.points.size() > 1;
  return found;
}

bool InverseStage::isInsideOutAt(const Vector& point) const {
  return determinantOf(linearInverse_.linear * chain_.spatialJacobian(point)) <= 0;
}

Preimages InverseStage::preimagesOf(const Vector& target, const std::optional<Vector>& guess) const {
  if (chain_.affine()) return {{linearInverse_(target)}, false, linearInverse_(target)};
  const Vector start = guess && guess->allFinite() ? *guess : linearInverse_(target);
  Preimages found{.estimate = start};
  if (const std::optional<Vector> point = persistentNewton(target, start, 0)) {
    found.estimate = *point;
    addSolutionsNear(target, *point, found);
  }
  const std::vector<Vector> centres = folds_.centresReaching(target);
  for (const Vector& centre : centres) {
    if (found.points.size() > 2) break;
    if (const std::optional<Vector> point = newton(target, centre, 0))
      addSolutionsNear(target, *point, found);
  }

  if (found.points.size() > 1) {
    std::ranges::sort(found.points, {}, [&](const Vector& point) {
      return std::pair(isInsideOutAt(point), (point - start).norm());
    });
  }
  // Only the folds of grids are known beforehand.
  const bool mayFold = !centres.empty() || smooth_.grids().empty();
  found.folds =
      found.points.size() > 1 || (mayFold && !found.points.empty() && isInsideOutAt(found.points.front()));
  return found;
}

}  // namespace warpix
