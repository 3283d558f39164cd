#pragma once

#include <array>
#include <functional>
#include <random>

#include "Components/Quality/PointTree.h"

namespace warpix {

// Each label has two surfaces, 0 and 1. This finds the distance from each point of one to the other.
class SurfaceDistances {
 public:
  using Point = PointTree::Point;
  using Visit = std::function<void(size_t label, int side, const Point& point)>;

  // `scan` visits all points. If they need more than `memory`, a sample of the longest surfaces is kept, and
  // a second scan measures that against all points, a batch at a time.
  SurfaceDistances(size_t labels, const std::function<void(const Visit&)>& scan, size_t memory);

  // Of both surfaces together. Empty if the label lacks one.
  std::vector<double> of(size_t label) const;

 private:
  struct Probe {
    Point point;
    double square;  // of the least distance so far
  };
  struct Label {
    std::array<std::vector<Probe>, 2> probes;
    std::array<std::vector<Point>, 2> batch;
    int halvings = 0;  // the same for both surfaces, so that each keeps its weight
  };

  void addProbe(Label& label, int side, const Point& point);
  void thinOut();
  void measureBatches();
  static void measure(std::vector<Probe>& probes, std::vector<Point> others);

  std::vector<Label> labels_;
  size_t mostPoints_, probeCount_ = 0;
  std::mt19937_64 random_{1};  // NOLINT(cert-msc32-c,cert-msc51-cpp): a report is reproducible
};

}  // namespace warpix
