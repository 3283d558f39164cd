#include "Components/Starts/Candidate.h"

#include <algorithm>

namespace warpix {

double Candidate::merit() const {
  // Low scores are those of real anatomy, where a slight lead is worth having.
  constexpr double mostLoss = 0.15, highScore = 0.4;
  const double turn = std::min((map.linear.colwise().normalized() - Matrix::Identity()).norm(), 1.0);
  return score * (1 - mostLoss * turn * std::min(score / highScore, 1.0));
}

Candidates bestDistinct(Candidates candidates, const Geometry& first, size_t count) {
  constexpr double nearInVoxels = 2;
  const Vector centre = centreOf(first);
  // Its columns are the standard deviations of the voxels' positions.
  const Matrix covariance =
      indexToWorld(first).linear * ((toVector(first.size) - Vector::Ones()) / std::sqrt(12.0)).asDiagonal();
  std::ranges::stable_sort(candidates, std::greater(), &Candidate::merit);
  Candidates kept;
  for (const Candidate& own : candidates) {
    const auto isNear = [&](const Candidate& better) {
      return std::hypot((own.map(centre) - better.map(centre)).norm(),
                        ((own.map.linear - better.map.linear) * covariance).norm()) <
             nearInVoxels * first.spacing[0];
    };
    if (kept.size() < count && std::ranges::none_of(kept, isNear)) kept.push_back(own);
  }
  return kept;
}

}  // namespace warpix
