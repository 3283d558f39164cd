#include "Components/Quality/SurfaceDistances.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "Common/Base/Parallel.h"

namespace warpix {
namespace {

constexpr size_t bytesOfPoint = 96;  // as a probe and in a tree, with the room that lists keep for growing
constexpr size_t mostPointsEver = 1 << 23;
constexpr size_t fewestProbesOfLabel = 64;

}  // namespace

SurfaceDistances::SurfaceDistances(size_t labels, const std::function<void(const Visit&)>& scan,
                                   size_t memory)
    : labels_(labels),
      mostPoints_(
          std::max(std::min(memory / bytesOfPoint, mostPointsEver), 2 * fewestProbesOfLabel * labels)) {
  scan([&](size_t label, int side, const Point& point) { addProbe(labels_[label], side, point); });
  if (std::ranges::any_of(labels_, &Label::halvings)) {
    size_t count = 0;
    scan([&](size_t label, int side, const Point& point) {
      if (labels_[label].halvings == 0) return;
      labels_[label].batch[side].push_back(point);
      if (++count % mostPoints_ == 0) measureBatches();
    });
  }
  for (Label& label : labels_) {
    for (int side = 0; side < 2 && label.halvings == 0; ++side) {
      label.batch[side].resize(label.probes[side].size());
      std::ranges::transform(label.probes[side], label.batch[side].begin(), &Probe::point);
    }
  }
  measureBatches();
}

void SurfaceDistances::addProbe(Label& label, int side, const Point& point) {
  if (label.halvings > 0 && random_() >> (64 - label.halvings) != 0) return;
  label.probes[side].push_back({point, INFINITY});
  if (++probeCount_ > mostPoints_) thinOut();
}

// Halves the labels that have more than half of an equal share. Those hold most of the probes.
void SurfaceDistances::thinOut() {
  for (Label& label : labels_) {
    if (label.probes[0].size() + label.probes[1].size() <= mostPoints_ / labels_.size() / 2) continue;
    ++label.halvings;
    for (std::vector<Probe>& probes : label.probes) {
      probeCount_ -= std::erase_if(probes, [&](const Probe& /*probe*/) { return random_() % 2 == 0; });
      probes.shrink_to_fit();
    }
  }
}

void SurfaceDistances::measureBatches() {
  parallelFor(2 * std::ssize(labels_), 1, [&](int64_t begin, int64_t end) {
    for (int64_t surface = begin; surface < end; ++surface) {
      Label& label = labels_[surface / 2];
      measure(label.probes[surface % 2], std::exchange(label.batch[1 - surface % 2], {}));
    }
  });
}

void SurfaceDistances::measure(std::vector<Probe>& probes, std::vector<Point> others) {
  if (others.empty()) return;
  const PointTree tree(std::move(others));
  parallelFor(std::ssize(probes), 4096, [&](int64_t begin, int64_t end) {
    for (int64_t at = begin; at < end; ++at)
      probes[at].square = tree.leastSquare(probes[at].point, probes[at].square);
  });
}

std::vector<double> SurfaceDistances::of(size_t label) const {
  std::vector<double> distances;
  for (const std::vector<Probe>& probes : labels_[label].probes) {
    for (const Probe& probe : probes) {
      if (std::isfinite(probe.square)) distances.push_back(std::sqrt(probe.square));
    }
  }
  return distances;
}

}  // namespace warpix
