#include "Components/Starts/Candidate.h"

#include <algorithm>

namespace warpix {

Candidates bestDistinct(Candidates candidates, const Geometry& first, size_t count) {
  constexpr double nearInVoxels = 2;
  const Vector centre = centreOf(first);
  // Its columns are the standard deviations of the voxels' positions.
  const Matrix covariance =
      indexToWorld(first).linear * ((toVector(first.size) - Vector::Ones()) / std::sqrt(12.0)).asDiagonal();
  std::ranges::stable_sort(candidates, std::greater(), &Candidate::score);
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
