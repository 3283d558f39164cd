#include "Components/Starts/Candidate.h"

#include <algorithm>

namespace warpix {

double Candidate::merit() const {
  // Low scores are those of real anatomy, where a slight lead is worth having.
  constexpr double mostLoss = 0.15, highScore = 0.4;
  const double turn = std::min((map.linear.colwise().normalized() - Matrix::Identity()).norm(), 1.0);
  return score * (1 - mostLoss * turn * std::min(score / highScore, 1.0));
}

double distanceBetween(const AffineMap& one, const AffineMap& other, const Geometry& grid) {
  const Vector centre = centreOf(grid);
  // Its columns are the standard deviations of the voxels' positions.
  const Matrix covariance =
      indexToWorld(grid).linear * ((toVector(grid.size) - Vector::Ones()) / std::sqrt(12.0)).asDiagonal();
  return std::hypot((one(centre) - other(centre)).norm(), ((one.linear - other.linear) * covariance).norm());
}

Candidates bestDistinct(Candidates candidates, const Geometry& first, size_t count) {
  constexpr double nearInVoxels = 2;
  std::ranges::stable_sort(candidates, std::greater(), &Candidate::merit);
  Candidates kept;
  for (const Candidate& own : candidates) {
    const auto isNear = [&](const Candidate& better) {
      return distanceBetween(own.map, better.map, first) < nearInVoxels * first.spacing[0];
    };
    if (kept.size() < count && std::ranges::none_of(kept, isNear)) kept.push_back(own);
  }
  return kept;
}

}  // namespace warpix
