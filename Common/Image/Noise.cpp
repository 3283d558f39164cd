#include "Common/Image/Noise.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <random>
#include <vector>

namespace warpix {
namespace {

constexpr int patchCount = 8192;

struct Tap {
  int64_t offset;
  double weight;
};

// Three voxels along each axis that has them.
struct Patch {
  Index size{1, 1, 1, 1, 1}, strides{};
  std::vector<Tap> roughness{
      {0, 1}};  // second differences along all axes at once, which structure hardly reaches
  std::vector<int64_t> neighbours{};  // not across thick slices, which differ whatever the noise

  explicit Patch(const Geometry& grid) {
    double finest = INFINITY;
    for (int64_t axis = 0, stride = 1; axis < grid.dimension; stride *= grid.size[axis++]) {
      strides[axis] = stride;
      if (grid.size[axis] < 3) continue;
      size[axis] = 3;
      finest = std::min(finest, grid.spacing[axis]);
      std::vector<Tap> taps;
      for (const auto [offset, weight] : roughness) {
        for (int step = 0; step < 3; ++step)
          taps.push_back({offset + step * stride, weight * (step == 1 ? -2 : 1) / std::sqrt(6.0)});
      }
      roughness = std::move(taps);
    }
    for (int axis = 0; axis < grid.dimension; ++axis) {
      if (size[axis] == 3 && grid.spacing[axis] < 1.5 * finest) neighbours.push_back(strides[axis]);
    }
  }
};

}  // namespace

double noiseShareOf(const Image& image) {
  const Geometry& grid = image.geometry();
  const Patch patch(grid);
  std::vector<double> roughnesses;
  double differences = 0;
  std::minstd_rand random;  // the same on every run
  visitPixelType(image.pixelType(), [&]<class T>(T) {
    for (int number = 0; number < patchCount; ++number) {
      const T* corner = image.values<T>().data();
      for (int axis = 0; axis < grid.dimension; ++axis)
        corner +=
            static_cast<int64_t>(random()) % (grid.size[axis] - patch.size[axis] + 1) * patch.strides[axis];
      const auto riseTo = [&](int64_t offset) {
        return static_cast<double>(corner[offset]) - static_cast<double>(*corner);
      };
      double roughness = 0;
      for (const auto [offset, weight] : patch.roughness) roughness += weight * riseTo(offset);
      const auto differs = [&](const Tap& tap) { return riseTo(tap.offset) != 0; };
      if (!std::isfinite(roughness) || std::ranges::none_of(patch.roughness, differs)) continue;
      roughnesses.push_back(std::abs(roughness));
      for (const int64_t offset : patch.neighbours) differences += std::abs(riseTo(offset));
    }
  });
  if (differences == 0) return 0;
  const auto middle = roughnesses.begin() + std::ssize(roughnesses) / 2;
  std::ranges::nth_element(roughnesses, middle);
  // For a Gaussian: its deviation over its median size, and the mean size of a difference of two over that.
  constexpr double deviationPerMedian = 1.4826, differencePerDeviation = 2 * std::numbers::inv_sqrtpi;
  const double difference = differences / static_cast<double>(roughnesses.size() * patch.neighbours.size());
  return std::min(*middle * deviationPerMedian * differencePerDeviation / difference, 1.0);
}

}  // namespace warpix
