#include "Components/Starts/RobustStart.h"

#include <fmt/format.h>

#include "Common/Base/ProgressWithin.h"
#include "Common/Base/Stopwatch.h"
#include "Common/Image/MeanSide.h"
#include "Components/Starts/Matches.h"
#include "Components/Starts/PointFit.h"
#include "Components/Starts/Refinement.h"
#include "Components/Starts/Rotations.h"

namespace warpix {
namespace {

constexpr std::string_view headers = "the headers", searching = "Searching";

// A middle level's spacing gives the smaller image this many voxels along a side, unless the larger would get
// too many. Nor is it finer than their voxels, between which every patch is a ramp and matches any other.
double middleSpacing(const Subject& first, const Subject& second, int dimension) {
  const double voxels = dimension == 2 ? 64 : 36;
  return std::max({first.side() / voxels, second.side() / (dimension == 2 ? 8 : 2.5) / voxels,
                   finestSpacingOf(first.grid()), finestSpacingOf(second.grid())});
}

Candidate joining(const Vector& from, const Vector& to, std::string_view hint,
                  const Matrix& rotation = Matrix::Identity(), double scale = 1, int dimension = 0) {
  Matrix linear = rotation;
  linear.leftCols(dimension) *= scale;
  return {{linear, to - linear * from}, hint, scale};
}

// Where both show the same whole object, its moments give its axes, but not which is which, and its size.
void addMoments(const Subject& first, const Subject& second, int dimension, LinearKind kind,
                Candidates& candidates) {
  const Matrix from = principalAxesOf(first.covariance(), dimension),
               to = principalAxesOf(second.covariance(), dimension);
  const double ratio = std::sqrt(second.covariance().trace() / first.covariance().trace());
  std::vector scales{1.0};
  if (kind != LinearKind::Euler && std::isnormal(ratio) && std::abs(std::log(ratio)) > 0.15)
    scales.push_back(ratio);
  for (const double scale : scales) {
    candidates.push_back(
        joining(first.centroid(), second.centroid(), "the moments", Matrix::Identity(), scale, dimension));
    for (const Matrix& swap : axisRotations(dimension))
      candidates.push_back(joining(first.centroid(), second.centroid(), "the moments",
                                   to * swap * from.transpose(), scale, dimension));
  }
}

// Real images differ by a little more than a stage may change, so a search is a step freer than its stage.
// Within a similarity it would not find a scale at all.
LinearKind freedomOf(LinearKind kind) {
  if (kind == LinearKind::Translation) return LinearKind::Euler;
  return kind == LinearKind::Similarity ? LinearKind::Affine : kind;
}

// The map of this kind that agrees best around a point.
AffineMap narrowed(const AffineMap& map, LinearKind kind, const Vector& point, int dimension) {
  if (kind == freedomOf(kind)) return map;
  if (kind == LinearKind::Translation) return AffineMap::shift(map(point) - point);
  const Matrix linear = nearestSimilarity(map.linear, dimension);
  return {linear, map(point) - linear * point};
}

// The hints that need no descriptors, refined on a coarse level.
Candidates roughPoses(const Subject& first, const Subject& second, const PatchedPair& coarse, LinearKind kind,
                      size_t count) {
  Candidates rough{{{}, headers},
                   joining(centreOf(first.grid()), centreOf(second.grid()), "the centres"),
                   joining(first.centroid(), second.centroid(), "the centres")};
  if (kind != LinearKind::Translation) addMoments(first, second, coarse.dimension(), kind, rough);
  return bestDistinct(refined(coarse, freedomOf(kind), rough), coarse.first.grid, count);
}

struct Levels {
  PatchedPair coarse, middle, fine;
};

// Of a pose of the first image's mirror image. A nearly symmetric object fits its mirror image quite well, so
// this tries the best pose, mirrored in each plane that may be one of symmetry.
double scoreOfMirror(Backend& backend, const Subject& first, const Subject& second, const Candidate& best,
                     Levels levels, LinearKind kind) {
  const Geometry& grid = levels.middle.first.grid;
  levels.coarse.mirrorFirst();
  levels.fine.mirrorFirst();
  const AffineMap flip = levels.middle.mirrorFirst();
  Candidates pool = roughPoses(first.mirrored(flip), second, levels.coarse, kind, 3);
  for (const Matrix& axes : {directionOf(grid), principalAxesOf(first.covariance(), grid.dimension)}) {
    for (int axis = 0; axis < grid.dimension; ++axis)
      pool.push_back(
          {best.map.after(reflection(axes.col(axis), first.centroid())).after(flip), "", best.scale});
  }
  // In a plane descriptors cost little.
  if (grid.dimension == 2)
    std::ranges::copy(matchedPoses(backend, levels.middle, kind != LinearKind::Translation),
                      std::back_inserter(pool));
  pool =
      bestDistinct(refined(levels.middle, freedomOf(kind), bestDistinct(pool, grid, pool.size())), grid, 1);
  return refined(levels.fine, freedomOf(kind), pool).front().score;
}

// The headers know best where poses tie or none convinces, and where the images share a part that matches far
// better than anything else does, as neighbouring tiles do.
bool yieldsTo(const Candidate& best, const Candidate& given) {
  const double nearTie = best.score < doubtfulScore ? 0.5 : 0.97;
  const auto weightOf = [](const Candidate& own) { return own.score * std::pow(own.score / own.overlap, 2); };
  return given.score >= nearTie * best.merit() ||
         (given.overlap >= 0.04 && given.score / given.overlap > 1.5 * best.score / best.overlap &&
          weightOf(given) > weightOf(best));
}

// The search on one pair of images.
class Search {
 public:
  Search(Backend& backend, Subject fixed, Subject moving, LinearKind kind, Log& log)
      : backend_(backend),
        kind_(kind),
        isFixedFirst_(fixed.side() <= moving.side()),
        first_(std::move(isFixedFirst_ ? fixed : moving)),
        second_(std::move(isFixedFirst_ ? moving : fixed)),  // NOLINT(*.Move): it is the other one
        levels_{pairAt(2), pairAt(1), pairAt(0.5)} {
    log.progress(searching, 0.1);
    Candidates pool = roughPoses(first_, second_, levels_.coarse, kind, 8);
    log.progress(searching, 0.15);

    // These are near enough already, and a coarse level could lead them astray.
    std::ranges::copy(matchedPoses(backend, levels_.middle, kind != LinearKind::Translation),
                      std::back_inserter(pool));
    log.progress(searching, 0.7);
    pool.push_back({{}, headers});
    pool = refined(levels_.middle, freedomOf(kind), pool);
    log.progress(searching, 0.85);
    const Candidate given = pool.back();
    tried_ = pool;
    pool = bestDistinct(pool, levels_.middle.first.grid, 5);

    pool.push_back(given);
    pool = refined(levels_.fine, freedomOf(kind), pool);
    best_ = std::ranges::max(pool, {}, &Candidate::merit);
    const Candidate unchanged = refined(levels_.fine, kind, {{{}, headers}}, 0).front();
    // Refinement gains a trifle even on equal images, if they are smooth.
    const Candidate near = unchanged.score >= 0.98 * pool.back().score ? unchanged : pool.back();
    yields_ = yieldsTo(best_, near);
    pose_ = yields_ ? near : best_;
    scoreToBeat_ = yields_ ? std::max(best_.score, near.score / near.overlap) : best_.score;
    log.progress(searching, 1);
  }

  AffineMap map() const { return either(pose_.map); }  // from the fixed image to the moving one
  double scoreOf(const AffineMap& map) const {
    return refined(levels_.fine, kind_, {{either(map), ""}}, 0).front().score;
  }

  // The best pose far from the chosen one, unless a high score or the headers vouch for that.
  std::optional<AffineMap> rival() const {
    if (yields_ || pose_.score > convincingScore) return std::nullopt;
    const Geometry& grid = levels_.middle.first.grid;
    const auto isNear = [&](const Candidate& own) {
      return distanceBetween(own.map, pose_.map, grid) < first_.side() / 4;
    };
    Candidates far = tried_;
    std::erase_if(far, isNear);
    far = refined(levels_.fine, freedomOf(kind_), bestDistinct(far, grid, 2));
    std::erase_if(far, isNear);
    if (far.empty()) return std::nullopt;
    return either(std::ranges::max(far, {}, &Candidate::score).map);
  }

  Start finish(double rivalLead, const Stopwatch& stopwatch, Log& log) && {
    const double mirrorScore = scoreOfMirror(backend_, first_, second_, best_, std::move(levels_), kind_);
    log.info(
        fmt::format("The start comes from {}. Its patches score {:.3f}, against {:.3f} for its mirror image, "
                    "and the search took {:.3f} s.",
                    pose_.hint, pose_.score, mirrorScore, stopwatch.seconds()));
    return {either(narrowed(pose_.map, kind_, first_.centroid(), first_.grid().dimension)),
            {pose_.score, mirrorScore / std::max(scoreToBeat_, doubtfulScore), rivalLead}};
  }

 private:
  PatchedPair pairAt(double factor) const {
    const double spacing = factor * middleSpacing(first_, second_, first_.grid().dimension);
    return {backend_, {first_.miniature(spacing), second_.miniature(spacing)}};
  }

  // Between a map from the fixed image and one from the first, both ways.
  AffineMap either(const AffineMap& map) const { return isFixedFirst_ ? map : map.inverse(); }

  Backend& backend_;
  LinearKind kind_;
  bool isFixedFirst_;
  Subject first_, second_;
  Levels levels_;
  Candidates tried_;
  Candidate best_, pose_;
  bool yields_;
  double scoreToBeat_;
};

// A search sees single slices as slabs, and may leave them side by side or tilted.
AffineMap inOnePlane(const AffineMap& map, const Geometry& fixed, const Geometry& moving) {
  const auto across = std::ranges::find(fixed.size, 1) - fixed.size.begin();
  if (fixed.dimension != 3 || across > 2 || moving.size[across] > 1) return map;
  AffineMap indices = worldToIndex(moving).after(map).after(indexToWorld(fixed));
  const double depth =
      std::copysign(fixed.spacing[across] / moving.spacing[across], indices.linear(across, across));
  indices.linear.row(across).setZero();
  indices.linear.col(across).setZero();
  indices.linear(across, across) = depth;
  indices.offset[across] = 0;
  return indexToWorld(moving).after(indices).after(worldToIndex(fixed));
}

// Each pair of images has its search, and the pose that all of them rate highest wins.
Start searchImages(Backend& backend, ImageStores& images, const StageInputs& inputs, LinearKind kind,
                   Log& log) {
  const Stopwatch stopwatch;
  const auto subjectOf = [&](const Image& image, const std::optional<Mask>& mask) {
    return Subject(backend, image.geometry(), mask, [&backend, &images, image](const ScheduledLevel& level) {
      return images.level(backend, image, {{level}}, 0, Fractions::Keep);
    });
  };
  std::vector<Search> searches;
  for (const int number : inputs.judgedPairs) {
    const StageInputs pair = inputs.pair(number);
    const double share = 0.9 / static_cast<double>(inputs.judgedPairs.size());
    const double done = share * static_cast<double>(searches.size());
    ProgressWithin ofPair(log, done, done + share);
    searches.emplace_back(backend, subjectOf(pair.fixed, pair.fixedMask),
                          subjectOf(pair.moving, pair.movingMask), kind, ofPair);
    images.trim(false);
  }
  const auto totalOf = [&](const AffineMap& map) {
    double total = 0;
    for (const Search& judge : searches) total += judge.scoreOf(map);
    return total;
  };
  std::vector<double> totals(searches.size());
  std::ranges::transform(searches, totals.begin(), [&](const Search& own) { return totalOf(own.map()); });
  const auto best = std::ranges::max_element(totals);
  Search& winner = searches[best - totals.begin()];
  const std::optional<AffineMap> rival = winner.rival();
  const double rivalLead = rival && *best > 0 ? totalOf(*rival) / *best : 0;
  Start start = std::move(winner).finish(rivalLead, stopwatch, log);
  log.progress(searching, 1);
  start.map = inOnePlane(start.map, inputs.fixed.geometry(), inputs.moving.geometry());
  return start;
}

}  // namespace

Start findStart(Backend& backend, ImageStores& images, const StageInputs& inputs, LinearKind kind, Log& log) {
  if (!inputs.hasPointPairs()) return searchImages(backend, images, inputs, kind, log);
  const Geometry& grid = inputs.fixed.geometry();
  const PointFit points{inputs.fixedPoints, inputs.movingPoints, grid.dimension};
  const double side = meanSideOf(grid);
  Start start;
  if (kind != LinearKind::Translation && !points.tellsTurn(side)) {
    start = searchImages(backend, images, inputs, kind, log);
    start.scores.rivalLead = 0;  // the points decide
    if (points.errorOf(start.map) < side / 16) return start;
    kind = LinearKind::Euler;  // nor do they tell a size
  }
  start = {points.fitted(kind, start.map.linear)};
  log.info("The start is fitted to the points.");
  return start;
}

}  // namespace warpix
