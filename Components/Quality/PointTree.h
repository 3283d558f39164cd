#pragma once

#include <Eigen/Geometry>
#include <vector>

namespace warpix {

// A k-d tree with a box for each node, so that a point far from all others is as quick as a near one.
class PointTree {
 public:
  using Point = Eigen::Vector3d;

  explicit PointTree(std::vector<Point> points);

  // The squared distance to the nearest point, or `bound` if that is less.
  double leastSquare(const Point& from, double bound) const {
    return search(from, bound, 1, 0, points_.size());
  }

 private:
  // The children of node n are 2n and 2n + 1. Each has half of its points.
  void build(size_t node, size_t begin, size_t end);
  double search(const Point& from, double bound, size_t node, size_t begin, size_t end) const;

  std::vector<Point> points_;
  std::vector<Eigen::AlignedBox3d> boxes_;
};

}  // namespace warpix
