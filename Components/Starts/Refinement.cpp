#include "Components/Starts/Refinement.h"

#include <Eigen/Cholesky>

#include "Common/Base/Parallel.h"
#include "Components/Starts/Rotations.h"

namespace warpix {
namespace {

// Against a stretch, compared with the patches' own stiffness.
constexpr double affineResistance = 0.1, rigidResistance = 1e4;
// Noise makes Gauss-Newton steps fall short, but the derivatives hold for little more than a voxel.
constexpr double overshoot = 1.5, longestStep = 1.5;

struct NormalEquations : PatchEquations {
  using PatchEquations::PatchEquations;

  // Draws the change's symmetric part towards undoing `strain`. Without that, a wrong pose could stretch
  // until it fits.
  void resist(const Matrix& strain, LinearKind kind) {
    const double weight = matrix.topLeftCorner<9, 9>().trace() / 9 *
                          (kind == LinearKind::Affine ? affineResistance : rigidResistance);
    for (int i = 0; i < 9; ++i) {
      matrix(i, i) += weight / 2;
      matrix(i, kind == LinearKind::Translation ? i : i % 3 * 3 + i / 3) += weight / 2;
      force[i] -= weight * strain(i % 3, i / 3);
    }
  }

  AffineMap solution() {
    matrix.diagonal().array() += 1e-9 * matrix.diagonal().maxCoeff() + 1e-30;
    const Eigen::Vector<double, 12> unknowns = matrix.ldlt().solve(force);
    AffineMap change{Matrix::Zero()};
    change.linear.topLeftCorner<3, 3>() = unknowns.head<9>().reshaped(3, 3);
    change.offset.head<3>() = unknowns.tail<3>();
    return change;
  }
};

// One Gauss-Newton step of a map between indices.
AffineMap improved(const AffineMap& map, double scale, const PatchedPair& pair, LinearKind kind,
                   const PatchTotals& totals) {
  const int dimension = pair.dimension();
  const Vector middle = pair.middle();
  const double radius = pair.radius();
  NormalEquations equations(totals);
  const auto rigidPart = [&](const Matrix& linear) {
    Matrix rigid = nearestRotation(linear, dimension);
    rigid.leftCols(dimension) *= scale;
    return rigid;
  };
  equations.resist((map.linear * inverseOf(rigidPart(map.linear)) - Matrix::Identity()) * radius, kind);
  const AffineMap change = equations.solution();
  const double length = change.offset.norm() + change.linear.norm() / 2;
  if (!std::isfinite(length)) return map;
  const double share = std::min(overshoot, longestStep / std::max(length, 1e-9));
  Matrix linear = (Matrix::Identity() + share / radius * change.linear) * map.linear;
  if (kind != LinearKind::Affine) linear = kind == LinearKind::Translation ? map.linear : rigidPart(linear);
  return {linear, map(middle) + share * change.offset - linear * middle};
}

}  // namespace

Candidates refined(const PatchedPair& pair, LinearKind kind, Candidates candidates, int steps) {
  if (pair.patchCount() == 0 || candidates.empty()) return candidates;
  std::vector<AffineMap> maps;
  maps.reserve(candidates.size());
  for (Candidate& candidate : candidates) {
    maps.push_back(pair.inIndices(candidate.map));
    candidate.score = 0;
  }
  std::vector<AffineMap> bestMaps = maps;
  for (int step = 0; step <= steps; ++step) {
    const std::vector<PatchTotals> totals = pair.fit(maps);
    parallelFor(std::ssize(maps), 8, [&](int64_t begin, int64_t end) {
      for (int64_t i = begin; i < end; ++i) {
        const double score = meanOf(totals[i], math::FitScore, pair.patchCount());
        if (score > candidates[i].score) {
          bestMaps[i] = maps[i];
          candidates[i].score = score;
          candidates[i].overlap = meanOf(totals[i], math::FitHasPartner, pair.patchCount());
        }
        if (step < steps) maps[i] = improved(maps[i], candidates[i].scale, pair, kind, totals[i]);
      }
    });
  }
  for (size_t i = 0; i < maps.size(); ++i) {
    if (candidates[i].score > 0) candidates[i].map = pair.inWorld(bestMaps[i]);
  }
  return candidates;
}

}  // namespace warpix
