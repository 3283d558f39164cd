#include "Components/Starts/Matches.h"

#include "Common/Base/Parallel.h"
#include "Components/Filters/Convolution.h"
#include "Components/Starts/NearestPlaces.h"
#include "Components/Starts/Rotations.h"

namespace warpix {
namespace {

constexpr int cellLength = math::CellLength;
constexpr int mostPlaces = 48;
constexpr size_t posesKept = 32;
// No rotation is more than about 20 degrees from one of these.
constexpr int rotationsInPlane = 36, rotationsInSpace = 600;

// Rich in structure, and spread over it.
std::vector<math::int4> placesIn(const Miniature& image) {
  const int dimension = image.grid.dimension;
  const std::vector<math::float4> gradients = image.gradients();
  Volume richness = Volume::allocate(nativeBackend(), image.grid);
  std::ranges::transform(gradients, richness.pixels.host<float>(), [](math::float4 own) { return own[3]; });
  SeparableTaps blur;
  std::fill_n(blur.begin(), dimension, sampledGaussianTaps(cellLength));
  convolve(nativeBackend(), richness, blur, Border::Repeat);
  const std::span values(richness.pixels.host<float>(), gradients.size());

  const math::int4 size = toInt4(image.grid.size);
  const math::int4 margin = size / 3 < cellLength + 1 ? size / 3 : math::int4{} + cellLength + 1;
  const float enough = std::ranges::max(values) / 3;
  std::vector<math::float4> left;  // voxels, with their richness in the last lane
  for (int z = margin[2]; z < size[2] - margin[2]; ++z) {
    for (int y = margin[1]; y < size[1] - margin[1]; ++y) {
      for (int x = margin[0]; x < size[0] - margin[0]; ++x) {
        math::float4 voxel = math::toFloat4(math::int4{x, y, z});
        voxel[3] = values[(int64_t{z} * size[1] + y) * size[0] + x];
        if (voxel[3] > enough) left.push_back(voxel);
      }
    }
  }
  const double gap = 0.85 * std::pow(static_cast<double>(left.size()) / mostPlaces, 1.0 / dimension);
  std::vector<math::int4> places;
  while (!left.empty() && std::ssize(places) < mostPlaces) {
    const math::float4 best = std::ranges::max(left, {}, [](math::float4 own) { return own[3]; });
    places.push_back(math::truncated(best) * math::int4{1, 1, 1, 0});
    std::erase_if(left, [best, least = static_cast<float>(gap * gap)](math::float4 own) {
      return math::sumOfLanes((own - best) * (own - best), 3) < least;
    });
  }
  return places;
}

using Weights = Eigen::Array<float, mostPlaces, 1>;
using Places = Eigen::Matrix<float, mostPlaces, 3>;  // a row each

// The matches that were found under one rotation, most of which may be wrong.
class Matches {
 public:
  Matches(std::span<const math::int4> places, std::span<const math::float4> partners, int dimension)
      : count_(std::ssize(places)), dimension_(dimension) {
    for (int i = 0; i < count_; ++i) {
      from_.row(i) = Eigen::Vector3i(places[i][0], places[i][1], places[i][2]).cast<float>();
      to_.row(i) << partners[i][0], partners[i][1], partners[i][2];
    }
    isUsed_.head(count_) = 1;
  }

  // Given the rotation, one match fixes a pose. Each is tried, and refitted to the matches that agree.
  Candidate consensus(const Matrix& rotation, bool turns) const {
    // Far from the match, a coarse rotation may be off by more.
    constexpr float placeError = 1.3F * cellLength, turnError = 0.25F;
    Candidate best{.map = {rotation}, .hint = "matches of local descriptors"};
    const Places shifts = missesOf(best.map);
    for (int i = 0; i < count_; ++i) {
      Weights weights =
          agreementOf(squaresFrom(shifts, shifts.row(i)) /
                      (placeError + turnError * squaresFrom(from_, from_.row(i)).sqrt()).square());
      if (weights.sum() < 0.5 * best.score + 1) continue;
      AffineMap map{rotation, widened(shifts.row(i))};
      for (int round = 0; round < 2; ++round) {
        map = fitted(map, weights, turns);
        weights = agreementOf(squaresFrom(missesOf(map), {0, 0, 0}) * (1 / (placeError * placeError)));
      }
      if (const double score = weights.sum(); score > best.score) best = {map, best.hint, 1, score};
    }
    return best;
  }

 private:
  static Vector widened(const Eigen::RowVector3f& row) { return {row[0], row[1], row[2], 0}; }

  static Weights squaresFrom(const Places& places, const Eigen::RowVector3f& point) {
    const auto along = [&](int axis) { return (places.col(axis).array() - point[axis]).square(); };
    return along(0) + along(1) + along(2);
  }

  // From 0 to 1 for each, given its squared error in tolerances.
  Weights agreementOf(const Weights& squares) const { return (isUsed_ - squares).max(0); }

  Places missesOf(const AffineMap& map) const {
    Places misses;
    for (int axis = 0; axis < 3; ++axis) {
      const auto part = [&](int other) {
        return from_.col(other).array() * static_cast<float>(map.linear(axis, other));
      };
      misses.col(axis) =
          to_.col(axis).array() - static_cast<float>(map.offset[axis]) - part(0) - part(1) - part(2);
    }
    return misses;
  }

  // The least-squares rigid map, which stays near `start` where the matches leave it open.
  AffineMap fitted(const AffineMap& start, const Weights& weights, bool turns) const {
    const float mass = weights.sum();
    if (mass == 0) return start;
    const Eigen::RowVector3f fromMean = weights.matrix().transpose().lazyProduct(from_) / mass,
                             toMean = weights.matrix().transpose().lazyProduct(to_) / mass;
    Matrix products = 4.0 * cellLength * cellLength * start.linear;
    for (int row = 0; row < dimension_; ++row) {
      const Weights weighted = (to_.col(row).array() - toMean[row]) * weights;
      for (int column = 0; column < dimension_; ++column)
        products(row, column) += (weighted * (from_.col(column).array() - fromMean[column])).sum();
    }
    const Matrix rotation = turns ? nearestRotation(products, dimension_) : start.linear;
    return {rotation, widened(toMean) - rotation * widened(fromMean)};
  }

  Places from_ = Places::Zero(), to_ = Places::Zero();
  Weights isUsed_ = Weights::Zero();
  int64_t count_;
  int dimension_;
};

}  // namespace

Candidates matchedPoses(Backend& backend, const MiniaturePair& pair, bool turns) {
  const int dimension = pair.dimension();
  const std::vector<math::int4> places = placesIn(pair.first);
  if (places.empty()) return {};
  std::vector<Matrix> rotations{pair.inIndices({}).linear};
  if (turns)
    std::ranges::copy(uniformRotations(dimension == 2 ? rotationsInPlane : rotationsInSpace, dimension),
                      std::back_inserter(rotations));
  const std::vector<math::float4> partners = nearestPlaces(backend, pair, places, rotations);
  Candidates candidates(rotations.size());
  parallelFor(std::ssize(rotations), 1, [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i) {
      const Matches matches{places, std::span(partners).subspan(i * places.size(), places.size()), dimension};
      candidates[i] = matches.consensus(rotations[i], turns);
      candidates[i].map = pair.inWorld(candidates[i].map);
    }
  });
  return bestDistinct(std::move(candidates), pair.first.grid, posesKept);
}

}  // namespace warpix
