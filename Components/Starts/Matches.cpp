#include "Components/Starts/Matches.h"

#include <numeric>

#include "Common/Base/Parallel.h"
#include "Components/Filters/Convolution.h"
#include "Components/Starts/Descriptors.h"
#include "Components/Starts/Rotations.h"

namespace warpix {
namespace {

constexpr int mostPlaces = 48;
constexpr size_t posesKept = 32;
// No rotation is more than about 20 degrees from one of these.
constexpr int rotationsInPlane = 36, rotationsInSpace = 600;

// Rich in structure, and spread over it.
std::vector<Vector> placesIn(const Miniature& image) {
  const int dimension = image.grid.dimension;
  const std::vector<math::float4> gradients = image.gradients();
  Volume richness = Volume::allocate(nativeBackend(), image.grid);
  std::ranges::transform(gradients, richness.pixels.host<float>(), structureOf);
  SeparableTaps blur;
  std::fill_n(blur.begin(), dimension, sampledGaussianTaps(cellLength));
  convolve(nativeBackend(), richness, blur, Border::Repeat);
  const std::span values(richness.pixels.host<float>(), gradients.size());

  const math::int4 size = toInt4(image.grid.size);
  const math::int4 margin = size / 3 < cellLength + 1 ? size / 3 : math::int4{} + cellLength + 1;
  const float enough = std::ranges::max(values) / 3;
  std::vector<int64_t> inner;
  for (int64_t at = 0; at < std::ssize(values); ++at) {
    const math::int4 voxel = math::voxelAt(size, at);
    if (values[at] > enough && math::allLanes((voxel >= margin) & (voxel < size - margin), dimension))
      inner.push_back(at);
  }
  std::ranges::stable_sort(inner, std::greater(), [&](int64_t at) { return values[at]; });
  const double gap = 0.85 * std::pow(static_cast<double>(inner.size()) / mostPlaces, 1.0 / dimension);
  std::vector<Vector> places;
  for (size_t i = 0; i < inner.size() && std::ssize(places) < mostPlaces; ++i) {
    const Vector place = toVector(math::toFloat4(math::voxelAt(size, inner[i])));
    if (std::ranges::all_of(places, [&](const Vector& other) { return (place - other).norm() >= gap; }))
      places.push_back(place);
  }
  return places;
}

// The matches that were found under one rotation, most of which may be wrong.
struct Matches {
  std::span<const Vector> from, to;
  int dimension;

  // From 0 to 1 for each. Far from a `pivot`, a coarse rotation may be off by more.
  std::vector<double> agreementWith(const AffineMap& map, const Vector* pivot = nullptr) const {
    constexpr double placeError = 1.3 * cellLength, turnError = 0.25;
    std::vector<double> weights(from.size());
    for (size_t i = 0; i < from.size(); ++i) {
      const double tolerance = placeError + (pivot != nullptr ? turnError * (from[i] - *pivot).norm() : 0);
      weights[i] = std::max(1 - (map(from[i]) - to[i]).squaredNorm() / (tolerance * tolerance), 0.0);
    }
    return weights;
  }

  // The least-squares rigid map, which stays near `start` where the matches leave it open.
  AffineMap fitted(const AffineMap& start, const std::vector<double>& weights, bool turns) const {
    double mass = 0;
    Vector fromSum = Vector::Zero(), toSum = Vector::Zero();
    Matrix products = Matrix::Zero();
    for (size_t i = 0; i < from.size(); ++i) {
      mass += weights[i];
      fromSum += weights[i] * from[i];
      toSum += weights[i] * to[i];
      products += weights[i] * to[i] * from[i].transpose();
    }
    if (mass == 0) return start;
    products += 4.0 * cellLength * cellLength * start.linear - toSum * fromSum.transpose() / mass;
    const Matrix rotation = turns ? nearestRotation(products, dimension) : start.linear;
    return {rotation, (toSum - rotation * fromSum) / mass};
  }

  // Given the rotation, one match fixes a pose. Each is tried, and refitted to the matches that agree.
  Candidate consensus(const Matrix& rotation, bool turns) const {
    Candidate best{.map = {rotation}, .hint = "matches of local descriptors"};
    for (size_t i = 0; i < from.size(); ++i) {
      AffineMap map{rotation, to[i] - rotation * from[i]};
      std::vector<double> weights = agreementWith(map, &from[i]);
      if (std::reduce(weights.begin(), weights.end()) < 0.5 * best.score + 1) continue;
      for (int round = 0; round < 2; ++round) {
        map = fitted(map, weights, turns);
        weights = agreementWith(map);
      }
      if (const double score = std::reduce(weights.begin(), weights.end()); score > best.score)
        best = {map, best.hint, 1, score};
    }
    return best;
  }
};

}  // namespace

Candidates matchedPoses(Backend& backend, const MiniaturePair& pair, bool turns) {
  const int dimension = pair.dimension();
  const std::vector<Vector> places = placesIn(pair.first);
  if (places.empty()) return {};
  std::vector<Matrix> rotations{pair.inIndices({}).linear};
  if (turns)
    std::ranges::copy(uniformRotations(dimension == 2 ? rotationsInPlane : rotationsInSpace, dimension),
                      std::back_inserter(rotations));
  const std::vector<Vector> partners = nearestPlaces(backend, pair, places, rotations);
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
