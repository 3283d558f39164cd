#include "Components/Quality/MirrorLead.h"

#include "Common/Image/BoxMeans.h"
#include "Components/Starts/Refinement.h"
#include "Components/Starts/Rotations.h"
#include "Components/Starts/SearchScores.h"

namespace warpix {
namespace {

Miniature miniatureOf(const Image& floats) {
  const std::span<float> values = floats.values<float>();
  return Miniature::of(floats.geometry(), {values.begin(), values.end()});
}

Miniature halved(const Image& floats) {
  return miniatureOf(boxMeans(floats, floats.geometry().whole(), {2, 2, 2}));
}

// A column for each plane across the axis.
Eigen::MatrixXf planesOf(const Miniature& image, int axis) {
  const Index& size = image.grid.size;
  const int64_t run = axis == 0 ? 1 : axis == 1 ? size[0] : size[0] * size[1];
  Eigen::MatrixXf planes(std::ssize(image.values) / size[axis], size[axis]);
  const float* from = image.values.data();
  for (int64_t row = 0; row < planes.rows(); row += run) {
    for (int64_t plane = 0; plane < planes.cols(); ++plane, from += run)
      std::copy_n(from, run, &planes(row, plane));
  }
  return planes;
}

// The correlation with the image in which plane i has become `sum` - i.
double symmetryOf(const Eigen::MatrixXf& planes, const Eigen::VectorXf& ownSquares, int64_t sum) {
  float products = 0, squares = 0;
  for (int64_t i = std::max<int64_t>(sum - planes.cols() + 1, 0); i <= sum / 2; ++i) {
    products += 2 * planes.col(i).dot(planes.col(sum - i));
    squares += ownSquares[i] + ownSquares[sum - i];
  }
  return products / squares;
}

// The planes of symmetry that lie across an axis, near the middle.
std::vector<AffineMap> symmetriesOf(const Miniature& image) {
  std::vector<AffineMap> found;
  for (int axis = 0; axis < image.grid.dimension; ++axis) {
    const int64_t last = image.grid.size[axis] - 1;
    const Eigen::MatrixXf planes = planesOf(image, axis);
    const Eigen::VectorXf squares = planes.colwise().squaredNorm();
    double best = 0.9;
    std::optional<int64_t> bestSum;
    for (int64_t sum = last - last / 4; last > 4 && sum <= last + last / 4; ++sum) {
      if (const double own = symmetryOf(planes, squares, sum); own > best)
        std::tie(best, bestSum) = std::pair(own, sum);
    }
    if (!bestSum) continue;
    const Vector point = indexToWorld(image.grid)(Vector::Unit(axis) * static_cast<double>(*bestSum) / 2);
    found.push_back(reflection(directionOf(image.grid).col(axis), point));
  }
  return found;
}

}  // namespace

double mirrorLeadOf(const Thumbnails& images) {
  if (!images.isInMasks.empty()) return 0;
  const Miniature small = halved(images.fixed);
  const std::vector<AffineMap> symmetries = symmetriesOf(small);
  if (symmetries.empty()) return 0;
  const Image warped = images.linearlyWarped();
  PatchedPair coarse(nativeBackend(), {small, halved(warped)}),
      fine(nativeBackend(), {miniatureOf(images.fixed), miniatureOf(warped)});
  const auto scoreOf = [&](Candidates pool, const AffineMap& coarseFlip, const AffineMap& fineFlip) {
    for (Candidate& own : pool) own.map = own.map.after(coarseFlip);
    pool = bestDistinct(refined(coarse, LinearKind::Affine, pool, 6), coarse.first.grid, 1);
    pool[0].map = pool[0].map.after(coarseFlip).after(fineFlip);
    return refined(fine, LinearKind::Affine, pool, 1)[0].score;
  };
  const double upright = scoreOf({{{}, ""}}, {}, {});
  Candidates mirrors;
  for (const AffineMap& map : symmetries) mirrors.push_back({map, ""});
  const AffineMap coarseFlip = coarse.mirrorFirst(), fineFlip = fine.mirrorFirst();
  return scoreOf(mirrors, coarseFlip, fineFlip) / std::max(upright, doubtfulScore);
}

}  // namespace warpix
