#include "Components/Series/ReferencePatches.h"

#include <algorithm>

#include "Common/Base/Parallel.h"
#include "Common/Compute/Frames.h"
#include "Components/Filters/Convolution.h"
#include "Components/Samplers/SampleGrid.h"
#include "Components/Starts/PatchRuns.h"

namespace warpix {
namespace {

using math::float4;
using math::int4;

// Those that stand out from the quietest, which are taken for noise. They are at least a quarter, lest a few
// specks of dust be all, and all if next to none stand out. The last lane of a tile is its variance.
std::vector<int64_t> tellingAmong(const std::vector<float4>& tiles) {
  std::vector<int64_t> numbers =
      numbersWhere(tiles.size(), [&](size_t i) { return tiles[i][3] > trackedVarianceFloor; });
  const auto varianceOf = [&](int64_t i) { return tiles[i][3]; };
  std::ranges::stable_sort(numbers, std::greater(), varianceOf);
  constexpr size_t fewest = 32;
  if (numbers.size() <= fewest) return numbers;
  const float noise = varianceOf(numbers[numbers.size() * 9 / 10]);
  const size_t above = std::ranges::count_if(numbers, [&](int64_t i) { return varianceOf(i) > 4 * noise; });
  numbers.resize(
      std::max({above > numbers.size() / 200 + 3 ? above : numbers.size(), numbers.size() / 4, fewest}));
  return numbers;
}

// Half are those of the highest contrast. One bright thing could have all of those, so the others are spread
// over whatever else stands out.
std::vector<float4> chosenOf(const std::vector<float4>& tiles, int64_t most) {
  std::vector<int64_t> numbers = tellingAmong(tiles);
  if (std::ssize(numbers) > most) {
    const int64_t best = most / 2, others = std::max(most, std::ssize(numbers) / 2) - best;
    for (int64_t i = 0; i < most - best; ++i)
      numbers[best + i] = numbers[best + partStart(others, most - best, i)];
    numbers.resize(most);
  }
  std::ranges::sort(numbers);
  std::vector<float4> chosen(numbers.size());
  std::ranges::transform(numbers, chosen.begin(), [&](int64_t i) { return tiles[i]; });
  return chosen;
}

// A level as the tracker's B-spline gives it at the voxels.
class SmoothLevel {
 public:
  SmoothLevel(const ComparedFrame& reference, const Volume& level, const std::optional<Mask>& mask)
      : volume_(level),
        layout_(layoutOf(level.geometry.size)),
        toWorld_(indexToWorld(level.geometry)),
        level_(static_cast<float>(reference.level)),
        gain_(static_cast<float>(1 / reference.spread)),
        mask_(mask) {
    SeparableTaps taps;
    std::fill_n(taps.begin(), level.geometry.dimension, Taps{4.0F / 6, 1.0F / 6});
    convolve(nativeBackend(), volume_, taps, Border::Mirror);
  }

  float valueAt(int4 voxel) const {
    if (!math::allLanes(voxel < layout_.size - math::rimOf(layout_.size), 3)) return NAN;
    if (mask_ && !mask_->contains(toWorld_(toVector(math::toFloat4(voxel))))) return NAN;
    return (storedAt(voxel) - level_) * gain_;
  }

  float derivativeAt(int4 voxel, int axis) const {
    if (voxel[axis] == 0 || voxel[axis] + 1 == layout_.size[axis]) return 0;
    int4 step{};
    step[axis] = 1;
    return (storedAt(voxel + step) - storedAt(voxel - step)) * gain_ / 2;
  }

  // 0 if less than half of the patch has values.
  float varianceAt(int4 corner, std::span<const int4> points) const {
    double count = 0, sum = 0, squares = 0;
    for (const int4 point : points) {
      const double value = valueAt(corner + point);
      if (std::isnan(value)) continue;
      ++count;
      sum += value;
      squares += value * value;
    }
    return 2 * count < static_cast<double>(points.size())
               ? 0
               : static_cast<float>((squares - sum * sum / count) / count);
  }

 private:
  float storedAt(int4 voxel) const {
    return volume_.pixels.host<float>()[math::offsetOf(&layout_, 3, voxel)];
  }

  Volume volume_;
  math::Layout layout_;
  AffineMap toWorld_;
  float level_, gain_;
  const std::optional<Mask>& mask_;
};

}  // namespace

ReferencePatches patchesOf(const ComparedFrame& reference, const Volume& level, const Index& patchSize,
                           int mostPatches, const std::optional<Mask>& mask) {
  const Geometry& grid = level.geometry;
  const SmoothLevel smooth(reference, level, mask);
  const std::vector<int4> points = pointsOfPatch(toInt4(patchSize));
  SampleGrid tiling;
  for (int axis = 0; axis < grid.dimension; ++axis) {
    tiling.step[axis] = patchSize[axis];
    const int64_t rim = math::rimOf(toInt4(grid.size))[axis], length = grid.size[axis] - 2 * rim;
    tiling.count[axis] = (length + patchSize[axis] / 2) / patchSize[axis];
    tiling.first[axis] = rim + std::max<int64_t>(0, length - tiling.count[axis] * patchSize[axis]) / 2;
  }
  std::vector<float4> tiles(tiling.pointCount());
  parallelFor(std::ssize(tiles), 256, [&](int64_t begin, int64_t end) {
    for (int64_t tile = begin; tile < end; ++tile) {
      const int4 corner = toInt4(tiling.indexOf(tile));
      tiles[tile] = math::toFloat4(corner);
      tiles[tile][3] = smooth.varianceAt(corner, points);
    }
  });

  ReferencePatches patches{grid, 0, chosenOf(tiles, mostPatches)};
  patches.count = static_cast<int>(patches.corners.size());
  patches.corners.resize(roundUp(patches.count + 1, math::PanelWidth));
  const int length = math::valuesOfPatch(toInt4(patchSize), grid.dimension);
  patches.values.assign(patches.corners.size() * length, NAN);
  parallelFor(patches.count, 128, [&](int64_t begin, int64_t end) {
    for (int64_t patch = begin; patch < end; ++patch) {
      patches.corners[patch][3] = 0;
      float* to = &patches.values[math::startInPanels(patch, length)];
      for (const int4 point : points) {
        const int4 voxel = math::truncated(patches.corners[patch]) + point;
        *to = smooth.valueAt(voxel);
        for (int axis = 0; axis < grid.dimension && !std::isnan(*to); ++axis)
          to[(axis + 1) * math::PanelWidth] = smooth.derivativeAt(voxel, axis);
        to += (grid.dimension + 1) * math::PanelWidth;
      }
    }
  });
  return patches;
}

}  // namespace warpix
