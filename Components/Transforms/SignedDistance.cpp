#include "Components/Transforms/SignedDistance.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <complex>
#include <utility>

#include "Common/Base/Parallel.h"
#include "Common/Base/Specialise.h"
#include "Common/Image/Regions.h"

namespace warpix {
namespace {

// Across a face, an edge and a corner (Butt and Maragos 1998).
constexpr std::array<double, 3> steps{0.92644F, 1.34065F, 1.65849F};

Index moved(Index voxel, int axis, int64_t by) {
  voxel[axis] += by;
  return voxel;
}

Index clampedTo(const Region& region, Index voxel) {
  for (int axis = 0; axis < 3; ++axis)
    voxel[axis] = std::clamp(voxel[axis], region.start[axis], region.start[axis] + region.size[axis] - 1);
  return voxel;
}

// A neighbour counts unless it lies a whole step beyond the border.
[[gnu::always_inline]] inline double reachedFrom(double neighbour, double own, double step) {
  const double distance = own < 0 ? -neighbour : neighbour;
  return distance > -steps[0] ? distance + step : INFINITY;
}

void reachFromRow(const double* __restrict other, const double* __restrict row, int64_t length, int axes,
                  double* __restrict best) {
  const double straight = steps[axes - 1], slanted = steps[axes];
  withFastInstructions([&] {
    const auto keep = [&](int64_t x, double distance) { best[x] = distance < best[x] ? distance : best[x]; };
    for (int64_t x = 0; x < length; ++x) keep(x, reachedFrom(other[x], row[x], straight));
    for (int64_t x = 1; x < length; ++x) keep(x, reachedFrom(other[x - 1], row[x], slanted));
    for (int64_t x = 1; x < length; ++x) keep(x - 1, reachedFrom(other[x], row[x - 1], slanted));
  });
}

// Deriche's Gaussian is the real part of two damped waves, so it is four recursions of the first order.
class RecursiveGaussian {
 public:
  static constexpr int64_t mostLines = 64;

  explicit RecursiveGaussian(double sigma)
      : waves_{Wave{{1.3530, -1.8151}, std::exp(Complex(-1.3932, 0.6681) / sigma)},
               Wave{{-0.3531, -0.0902}, std::exp(Complex(-1.3732, 2.0787) / sigma)}} {
    for (const Wave& wave : waves_) mass_ += (wave.weight * (1.0 + wave.pole) / (1.0 - wave.pole)).real();
  }

  // Of `lines` neighbouring lines, whose ends are repeated. Gives only the `kept` places, which are sorted.
  template <class T>
  void smooth(const T* values, int64_t length, int64_t stride, int64_t lines, std::span<const int64_t> kept,
              float* result) const {
    std::vector<double> sums(kept.size() * lines);
    for (const Wave& wave : waves_) {
      add(wave, values, length, stride, lines, kept, false, sums.data());
      add(wave, values, length, stride, lines, kept, true, sums.data());
    }
    for (int64_t at = 0; at < std::ssize(sums); ++at)
      result[at / lines * stride + at % lines] = static_cast<float>(sums[at] / mass_);
  }

 private:
  using Complex = std::complex<double>;
  struct Wave {
    Complex weight, pole;
  };

  // Each direction counts a place's own value half.
  template <class T>
  static void add(const Wave& wave, const T* values, int64_t length, int64_t stride, int64_t lines,
                  std::span<const int64_t> kept, bool isBackward, double* sums) {
    std::array<double, mostLines> real, imaginary;
    const Complex steady = 1.0 / (1.0 - wave.pole);
    const int64_t step = isBackward ? -1 : 1;
    int64_t place = isBackward ? length - 1 : 0, next = isBackward ? std::ssize(kept) - 1 : 0;
    for (int64_t i = 0; i < lines; ++i) {
      real[i] = steady.real() * values[place * stride + i];
      imaginary[i] = steady.imag() * values[place * stride + i];
    }
    for (; next >= 0 && next < std::ssize(kept); place += step) {
      const T* own = values + place * stride;
      for (int64_t i = 0; i < lines; ++i) {
        const double turned = wave.pole.real() * real[i] - wave.pole.imag() * imaginary[i];
        imaginary[i] = wave.pole.real() * imaginary[i] + wave.pole.imag() * real[i];
        real[i] = turned + own[i];
      }
      if (place != kept[next]) continue;
      for (int64_t i = 0; i < lines; ++i)
        sums[next * lines + i] +=
            wave.weight.real() * (real[i] - 0.5 * own[i]) - wave.weight.imag() * imaginary[i];
      next += step;
    }
  }

  std::array<Wave, 2> waves_;
  double mass_ = 0;
};

// Shrinks `size` along the axis to the kept places.
template <class T>
std::vector<float> smoothed(const std::vector<T>& values, Index& size, int axis, double sigma,
                            std::span<const int64_t> kept) {
  const int64_t length = std::exchange(size[axis], std::ssize(kept));
  const int64_t stride = axis == 0 ? 1 : axis == 1 ? size[0] : size[0] * size[1];
  const int64_t slabs = std::ssize(values) / (length * stride),
                bundles = ceilDiv(stride, RecursiveGaussian::mostLines);
  const RecursiveGaussian gaussian(sigma);
  std::vector<float> result(slabs * size[axis] * stride);
  parallelFor(slabs * bundles, 16, [&](int64_t begin, int64_t end) {
    for (int64_t task = begin; task < end; ++task) {
      const int64_t slab = task / bundles, first = task % bundles * RecursiveGaussian::mostLines;
      gaussian.smooth(&values[slab * length * stride + first], length, stride,
                      std::min(RecursiveGaussian::mostLines, stride - first), kept,
                      &result[slab * size[axis] * stride + first]);
    }
  });
  return result;
}

}  // namespace

SignedDistance::SignedDistance(const LabelLookup& labels, int label, const Region& region)
    : region_(region),
      dimension_(labels.image().geometry().dimension),
      spacing_(labels.image().geometry().spacing.data()) {
  const Vector size = toVector(region.size);
  const double far = std::floor(std::hypot(size[0], size[1], dimension_ > 2 ? size[2] : 0)) + 1;
  values_.assign(region.voxelCount(), label == 0 ? -far : far);
  if (const std::optional<Region> inImage = overlapOf(region, labels.image().geometry().whole())) {
    for (int64_t row = 0; row < inImage->size[1] * inImage->size[2]; ++row) {
      const Index first = voxelOf(*inImage, row * inImage->size[0]);
      double* own =
          rowAt(first[1] - region.start[1], first[2] - region.start[2]) + (first[0] - region.start[0]);
      for (int64_t x = 0; x < inImage->size[0]; ++x)
        own[x] = labels.labelOf(moved(first, 0, x)) == label ? -far : far;
    }
  }
  measureBorder();
  sweep(1);
  sweep(-1);
}

// Where two neighbours differ, the border lies halfway, and is tilted as the mask's gradient says.
void SignedDistance::measureBorder() {
  const Region all{{}, region_.size};
  const auto valueAt = [&](const Index& voxel) -> double& { return rowAt(voxel[1], voxel[2])[voxel[0]]; };
  const auto changeAt = [&](const Index& voxel, int axis) {
    const auto maskAt = [&](int by) { return valueAt(clampedTo(all, moved(voxel, axis, by))) < 0 ? 1 : 0; };
    return maskAt(1) - maskAt(-1);
  };
  const auto measure = [&](const Index& voxel, int axis) {
    const Index next = moved(voxel, axis, 1);
    Vector slope = Vector::Zero();
    for (int other = 0; other < dimension_; ++other)
      slope[other] = 0.5 * (changeAt(voxel, other) + changeAt(next, other)) / (2 * spacing_[other]);
    // ITK gives up where a checkered border has no slope.
    const double share = slope[axis] != 0 ? std::abs(slope[axis]) / slope.norm() : 0;
    const double distance = std::max(0.5 * share * spacing_[axis], std::numeric_limits<double>::min());
    for (double* value : {&valueAt(voxel), &valueAt(next)})
      *value = std::copysign(std::min(std::abs(*value), distance), *value);
  };
  for (int64_t number = 0; number < all.size[1] * all.size[2]; ++number) {
    const Index first = voxelOf(all, number * all.size[0]);
    const double* row = &valueAt(first);
    for (int axis = 0; axis < dimension_; ++axis) {
      if (first[axis] + 1 == all.size[axis]) continue;
      const double* next = &valueAt(moved(first, axis, 1));
      for (int64_t x = 0; x + (axis == 0 ? 1 : 0) < all.size[0]; ++x) {
        if ((row[x] < 0) != (next[x] < 0)) measure(moved(first, 0, x), axis);
      }
    }
  }
}

void SignedDistance::sweep(int direction) {
  const int64_t width = region_.size[0], height = region_.size[1], depth = region_.size[2];
  const auto inTurn = [direction](int64_t number, int64_t count) {
    return direction > 0 ? number : count - 1 - number;
  };
  std::vector<double> best(width);
  for (int64_t number = 0; number < height * depth; ++number) {
    const int64_t y = inTurn(number % height, height), z = inTurn(number / height, depth);
    double* row = rowAt(y, z);
    std::ranges::fill(best, INFINITY);
    for (const auto& [dy, dz] : {std::pair{1, 0}, {-1, 1}, {0, 1}, {1, 1}}) {
      const int64_t otherY = y - direction * dy, otherZ = z - direction * dz;
      if (otherY >= 0 && otherY < height && otherZ >= 0 && otherZ < depth)
        reachFromRow(rowAt(otherY, otherZ), row, width, std::abs(dy) + dz, best.data());
    }
    for (int64_t i = 0, x = inTurn(0, width); i < width; ++i, x += direction) {
      const auto distance = static_cast<float>(
          i > 0 ? std::min(best[x], reachedFrom(row[x - direction], row[x], steps[0])) : best[x]);
      if (distance < std::abs(row[x])) row[x] = std::copysign(distance, row[x]);
    }
  }
}

std::vector<Vector> SignedDistance::gradientsAt(std::span<const Index> voxels, double sigma) const {
  // Each pass keeps only the planes that the differences need.
  std::array<std::vector<int64_t>, 3> kept;
  for (int axis = 0; axis < 3; ++axis) {
    for (const Index& voxel : voxels) {
      for (const int by : {-1, 0, 1})
        kept[axis].push_back(clampedTo(region_, moved(voxel, axis, by))[axis] - region_.start[axis]);
    }
    std::ranges::sort(kept[axis]);
    kept[axis].erase(std::ranges::unique(kept[axis]).begin(), kept[axis].end());
  }
  Index size = region_.size;
  const int last = dimension_ - 1;
  std::vector<float> smooth = smoothed(values_, size, last, sigma / spacing_[last], kept[last]);
  for (int axis = 0; axis < last; ++axis)
    smooth = smoothed(smooth, size, axis, sigma / spacing_[axis], kept[axis]);

  const auto valueAt = [&](const Index& voxel) {
    const Index within = clampedTo(region_, voxel);
    int64_t at = 0;
    for (int axis = last; axis >= 0; --axis)
      at = at * size[axis] +
           (std::ranges::lower_bound(kept[axis], within[axis] - region_.start[axis]) - kept[axis].begin());
    return smooth[at];
  };
  std::vector<Vector> gradients(voxels.size(), Vector::Zero());
  for (size_t i = 0; i < voxels.size(); ++i) {
    for (int axis = 0; axis < dimension_; ++axis) {
      const double weight = 0.5 * (1 / spacing_[axis]);
      const double after = valueAt(moved(voxels[i], axis, 1)), before = valueAt(moved(voxels[i], axis, -1));
      gradients[i][axis] =
          after == before ? 0 : weight * after - weight * before;  // also if a product is fused
    }
  }
  return gradients;
}

}  // namespace warpix
