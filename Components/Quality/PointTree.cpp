#include "Components/Quality/PointTree.h"

#include <algorithm>
#include <array>
#include <bit>
#include <numeric>

namespace warpix {
namespace {

constexpr size_t leafPoints = 32;

}  // namespace

PointTree::PointTree(std::vector<Point> points)
    : points_(std::move(points)), boxes_(2 * std::bit_ceil((points_.size() + leafPoints - 1) / leafPoints)) {
  build(1, 0, points_.size());
}

void PointTree::build(size_t node, size_t begin, size_t end) {
  for (size_t at = begin; at < end; ++at) boxes_[node].extend(points_[at]);
  if (end - begin <= leafPoints) return;
  Eigen::Index axis = 0;
  boxes_[node].sizes().maxCoeff(&axis);
  const size_t middle = std::midpoint(begin, end);
  Point* const points = points_.data();
  std::nth_element(points + begin, points + middle, points + end,
                   [axis](const Point& a, const Point& b) { return a[axis] < b[axis]; });
  build(2 * node, begin, middle);
  build(2 * node + 1, middle, end);
}

double PointTree::search(const Point& from, double bound, size_t node, size_t begin, size_t end) const {
  if (end - begin <= leafPoints) {
    for (size_t at = begin; at < end; ++at) bound = std::min(bound, (points_[at] - from).squaredNorm());
    return bound;
  }
  const auto gapTo = [&](const Eigen::AlignedBox3d& box) {
    return (box.min() - from).cwiseMax(from - box.max()).cwiseMax(0.0).squaredNorm();
  };
  const std::array gaps{gapTo(boxes_[2 * node]), gapTo(boxes_[2 * node + 1])};
  const std::array cuts{begin, std::midpoint(begin, end), end};
  const size_t nearer = gaps[1] < gaps[0] ? 1 : 0;
  for (const size_t child : {nearer, 1 - nearer}) {
    if (gaps[child] < bound) bound = search(from, bound, 2 * node + child, cuts[child], cuts[child + 1]);
  }
  return bound;
}

}  // namespace warpix
