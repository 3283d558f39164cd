#include "Components/Inverses/MapPoints.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cmath>
#include <map>
#include <numeric>

#include "Common/Base/Error.h"
#include "Common/Base/Parallel.h"
#include "Components/Inverses/NestedTransform.h"
#include "Components/Transforms/ChainParts.h"
#include "Components/Transforms/FrameChain.h"

namespace warpix {
namespace {

using Status = InverseChain::Status;

constexpr int64_t pointsPerTask = 256;

using Numbers = std::span<int64_t>;

std::vector<int64_t> numbersOf(const std::vector<Vector>& points) {
  std::vector<int64_t> numbers(points.size());
  std::iota(numbers.begin(), numbers.end(), 0);
  return numbers;
}

// Calls map(point, number) for those of these points that have a place. Coordinates beyond the dimension
// stay.
template <class Map>
void mapEach(std::vector<Vector>& points, Numbers numbers, int dimension, const Map& map) {
  parallelFor(std::ssize(numbers), pointsPerTask, [&](int64_t begin, int64_t end) {
    for (const int64_t number : numbers.subspan(begin, end - begin)) {
      Vector point = Vector::Zero();
      point.head(dimension) = points[number].head(dimension);
      if (!point.hasNaN()) point = map(point, number);
      if (!point.allFinite()) point.setConstant(std::nan(""));
      points[number].head(dimension) = point.head(dimension);
    }
  });
}

// Halves the points until take(box, numbers) accepts a group, which it must do for a box without extent.
template <class Take>
void forEachGroup(const std::vector<Vector>& points, Numbers numbers, int dimension, const Take& take) {
  const auto placeOf = [&](int64_t number) {
    Vector place = Vector::Zero();
    if (points[number].head(dimension).allFinite()) place.head(dimension) = points[number].head(dimension);
    return place;
  };
  if (numbers.empty()) return;
  Bounds box;
  for (const int64_t number : numbers) box.include(placeOf(number));
  if (take(box, numbers)) return;
  int axis = 0;
  (box.high - box.low).maxCoeff(&axis);
  const size_t half = numbers.size() / 2;
  std::ranges::nth_element(numbers, numbers.begin() + static_cast<ptrdiff_t>(half), {},
                           [&](int64_t number) { return placeOf(number)[axis]; });
  forEachGroup(points, numbers.first(half), dimension, take);
  forEachGroup(points, numbers.subspan(half), dimension, take);
}

// Such as "3, 7-9, 12".
std::string numbersWith(Status wanted, const std::vector<Status>& statuses) {
  std::vector<std::string> runs;
  for (size_t first = 0; first < statuses.size(); ++first) {
    if (statuses[first] != wanted) continue;
    size_t last = first;
    while (last + 1 < statuses.size() && statuses[last + 1] == wanted) ++last;
    runs.push_back(last == first ? std::to_string(first) : fmt::format("{}-{}", first, last));
    first = last;
  }
  return fmt::format("{}", fmt::join(runs, ", "));
}

void warnOf(Status status, const std::vector<Status>& statuses, std::string_view meaning, Log& log) {
  const auto count = std::ranges::count(statuses, status);
  if (count == 0) return;
  log.warning("{} of {} points {}. Counted from 0, they are: {}", count, statuses.size(), meaning,
              numbersWith(status, statuses));
}

void warnOfTroubles(const std::vector<Status>& statuses, Log& log) {
  warnOf(Status::Folded, statuses,
         "have no unique inverse, because the transform folds there; one of the solutions is written", log);
  warnOf(Status::Unsolved, statuses,
         "have no inverse, because the transform maps no point there; they are written as nan", log);
}

}  // namespace

std::vector<Vector> mapPoints(const TransformChain& chain, int dimension, std::vector<Vector> points) {
  std::vector<int64_t> numbers = numbersOf(points);
  // With neighbours together, each tile of such a field is read about once.
  if (hasFieldInParts(chain))
    forEachGroup(points, numbers, dimension,
                 [](const Bounds& /*box*/, Numbers group) { return group.size() <= 16; });
  mapEach(points, numbers, dimension,
          [&](const Vector& point, int64_t /*number*/) { return chain.map(point); });
  return points;
}

std::vector<Vector> invertPoints(const TransformChain& chain, int dimension, std::vector<Vector> points,
                                 Log& log) {
  // A stack or a cyclic B-spline is inverted frame by frame, and any other chain as a whole.
  const bool byFrames = hasSeriesTransform(chain);
  if (byFrames && !keepsFrames(chain, dimension)) {
    throw Error(
        "warpix cannot invert a stack or a cyclic B-spline together with a transform that moves points in "
        "time. Invert the files of the chain one by one.");
  }
  const int axes = byFrames ? dimension - 1 : dimension;
  std::map<double, InverseChain> inverses;
  const bool byGroups = !byFrames && hasFieldInParts(chain);
  if (!byFrames && !byGroups) inverses.try_emplace(0, chain, dimension);
  for (const Vector& point : points) {
    if (byFrames && std::isfinite(point[axes]) && !inverses.contains(point[axes]))
      inverses.try_emplace(point[axes], chainAt(chain, dimension, point[axes]), axes);
  }
  std::vector<Status> statuses(points.size(), Status::Solved);
  std::vector<double> misses(points.size());
  const auto invert = [&](const Vector& target, int64_t number) -> Vector {
    const double time = byFrames ? points[number][axes] : 0;
    const auto [point, status] =
        std::isfinite(time) ? inverses.at(time).map(target) : InverseChain::Result{target, Status::Unsolved};
    statuses[number] = status;
    if (status == Status::Unsolved) return Vector::Constant(std::nan(""));
    Vector whole = point;
    if (byFrames) whole[axes] = time;
    Vector miss = chain.map(whole) - target;
    if (byFrames) miss[axes] = 0;
    misses[number] = miss.norm();
    return point;
  };
  std::vector<int64_t> numbers = numbersOf(points);
  if (byGroups) {
    const ChainParts parts(chain, true);
    forEachGroup(points, numbers, axes, [&](const Bounds& box, Numbers group) {
      const std::optional<TransformChain> part = parts.over({{}, box}, box.low != box.high);
      if (!part) return false;
      inverses.clear();
      inverses.try_emplace(0, *part, dimension);
      mapEach(points, group, axes, invert);
      return true;
    });
  } else {
    mapEach(points, numbers, axes, invert);
  }
  if (!points.empty()) {
    log.info(
        fmt::format("The points went from the moving to the fixed image. Their round trip ends at most "
                    "{:.2g} from its start.",
                    std::ranges::max(misses)));
  }
  warnOfTroubles(statuses, log);
  return points;
}

std::vector<Vector> solvePoints(const TransformChain& chain, int dimension, std::vector<Vector> points,
                                Log& log) {
  std::vector<Status> statuses(points.size(), Status::Solved);
  std::vector<int64_t> numbers = numbersOf(points);
  mapEach(points, numbers, dimension, [&](const Vector& point, int64_t number) -> Vector {
    const auto [reached, status] = solveThrough(chain, point);
    statuses[number] = status;
    return status == Status::Unsolved ? Vector::Constant(std::nan("")) : reached;
  });
  warnOfTroubles(statuses, log);
  return points;
}

}  // namespace warpix
