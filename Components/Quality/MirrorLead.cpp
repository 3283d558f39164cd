#include "Components/Quality/MirrorLead.h"

#include "Common/Image/BoxMeans.h"
#include "Components/Inverses/BoxGrid.h"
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

// The correlation with the image in which index i along an axis has become `sum` - i.
double symmetryOf(const Miniature& image, int axis, int64_t sum) {
  const Index& size = image.grid.size;
  Index first{}, last{size[0] - 1, size[1] - 1, size[2] - 1};
  first[axis] = std::max<int64_t>(sum - last[axis], 0);
  last[axis] = sum / 2;
  float products = 0, squares = 0;
  forEachIndex(first, last, [&](Index at) {
    const float own = image.values[offsetIn(size, at)];
    at[axis] = sum - at[axis];
    const float other = image.values[offsetIn(size, at)];
    products += 2 * own * other;
    squares += own * own + other * other;
  });
  return products / squares;
}

// The planes of symmetry that lie across an axis, near the middle.
std::vector<AffineMap> symmetriesOf(const Miniature& image) {
  std::vector<AffineMap> found;
  for (int axis = 0; axis < image.grid.dimension; ++axis) {
    const int64_t last = image.grid.size[axis] - 1;
    double best = 0.9;
    std::optional<int64_t> bestSum;
    for (int64_t sum = last - last / 4; last > 4 && sum <= last + last / 4; ++sum) {
      if (const double own = symmetryOf(image, axis, sum); own > best)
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
  MiniaturePair coarse{small, halved(warped)}, fine{miniatureOf(images.fixed), miniatureOf(warped)};
  const auto scoreOf = [&](Candidates pool, const AffineMap& coarseFlip, const AffineMap& fineFlip) {
    for (Candidate& own : pool) own.map = own.map.after(coarseFlip);
    pool = bestDistinct(refined(nativeBackend(), coarse, LinearKind::Affine, pool, 6), coarse.first.grid, 1);
    pool[0].map = pool[0].map.after(coarseFlip).after(fineFlip);
    return refined(nativeBackend(), fine, LinearKind::Affine, pool, 1)[0].score;
  };
  const double upright = scoreOf({{{}, ""}}, {}, {});
  Candidates mirrors;
  for (const AffineMap& map : symmetries) mirrors.push_back({map, ""});
  const AffineMap coarseFlip = coarse.first.flipRows(), fineFlip = fine.first.flipRows();
  return scoreOf(mirrors, coarseFlip, fineFlip) / std::max(upright, doubtfulScore);
}

}  // namespace warpix
