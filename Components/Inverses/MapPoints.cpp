#include "Components/Inverses/MapPoints.h"

#include <fmt/format.h>

#include <cmath>
#include <map>

#include "Common/Base/Error.h"
#include "Common/Base/Parallel.h"
#include "Components/Inverses/Inverse.h"
#include "Components/Transforms/FrameChain.h"

namespace warpix {
namespace {

using Status = InverseChain::Status;

constexpr int64_t pointsPerTask = 256;

// Calls map(point, number) for the points that have a place. Coordinates beyond the dimension stay.
template <class Map>
void mapEach(std::vector<Vector>& points, int dimension, const Map& map) {
  parallelFor(std::ssize(points), pointsPerTask, [&](int64_t begin, int64_t end) {
    for (int64_t number = begin; number < end; ++number) {
      Vector point = Vector::Zero();
      point.head(dimension) = points[number].head(dimension);
      if (!point.hasNaN()) point = map(point, number);
      if (!point.allFinite()) point.setConstant(std::nan(""));
      points[number].head(dimension) = point.head(dimension);
    }
  });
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

}  // namespace

std::vector<Vector> mapPoints(const TransformChain& chain, int dimension, std::vector<Vector> points) {
  mapEach(points, dimension, [&](const Vector& point, int64_t /*number*/) { return chain.map(point); });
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
  if (!byFrames) inverses.try_emplace(0, chain, dimension);
  for (const Vector& point : points) {
    if (byFrames && std::isfinite(point[axes]) && !inverses.contains(point[axes]))
      inverses.try_emplace(point[axes], chainAt(chain, dimension, point[axes]), axes);
  }
  std::vector<Status> statuses(points.size(), Status::Solved);
  std::vector<double> misses(points.size());
  mapEach(points, axes, [&](const Vector& target, int64_t number) -> Vector {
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
  });
  if (!points.empty()) {
    log.info(
        fmt::format("The points went from the moving to the fixed image. Their round trip ends at most "
                    "{:.2g} from its start.",
                    std::ranges::max(misses)));
  }
  warnOf(Status::Folded, statuses,
         "have no unique inverse, because the transform folds there; one of the solutions is written", log);
  warnOf(Status::Unsolved, statuses,
         "have no inverse, because the transform maps no point there; they are written as nan", log);
  return points;
}

}  // namespace warpix
