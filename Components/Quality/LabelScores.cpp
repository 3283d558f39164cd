#include "Components/Quality/LabelScores.h"

#include <algorithm>
#include <numeric>
#include <set>
#include <unordered_map>
#include <utility>

#include "Common/Compute/CappedMemory.h"
#include "Common/Image/PixelConversion.h"
#include "Common/Image/Regions.h"
#include "Components/Quality/SurfaceDistances.h"
#include "Components/Resamplers/Resampler.h"
#include "Components/Resamplers/WarpParts.h"

namespace warpix {
namespace {

constexpr int64_t labelBlockVoxels = 1 << 21;

std::set<int64_t> labelsIn(const Source& map) {
  std::set<int64_t> labels;
  forEachBlock(map.info().geometry.whole(), labelBlockVoxels, [&](const Region& block) {
    const Image part = convertPixels(map.read(block), PixelType::Int64);
    int64_t last = 0;
    for (const int64_t label : part.values<int64_t>()) {
      if (label != std::exchange(last, label) && label != 0) labels.insert(label);
    }
  });
  return labels;
}

// The fixed map and the moving one on its grid, part by part. A label goes by its place in a list.
class MapPair {
 public:
  MapPair(const ComparedPair& pair, When when, const std::vector<int64_t>& labels)
      : fixed_(*pair.fixedLabels),
        warp_{pair.chainOf(when), fixed_.info().geometry, {.product = Product::Labels}, &*pair.movingLabels},
        resampler_(nativeBackend(), warp_, {cappedHostMemory() / 4}),
        toWorld_(indexToWorld(warp_.grid).linear),
        hasSurfaces_(!pair.isSeries),
        voxels_(labels.size()),
        sharedVoxels_(labels.size()) {
    for (const int64_t label : labels) places_.emplace(label, places_.size());
  }

  void scan(const SurfaceDistances::Visit& visit) {
    std::ranges::fill(voxels_, 0);
    std::ranges::fill(sharedVoxels_, 0);
    for (const Region& part : partsOf(warp_, {1, 1, 1, 1, 1}, labelBlockVoxels)) {
      const Region held = withMargin(part);
      const Image fixed = convertPixels(fixed_.read(held), PixelType::Int64);
      const Image moving = convertPixels(resampler_.compute(held), PixelType::Int64);
      for (int64_t row = 0; row < part.voxelCount(); row += part.size[0]) {
        const Index first = voxelOf(part, row);
        const int64_t start = numberIn(held, first);
        scanRow({&fixed.values<int64_t>()[start], &moving.values<int64_t>()[start]}, first, part.size[0],
                held, visit);
      }
    }
  }

  // After a scan.
  double diceOf(size_t label) const {
    return static_cast<double>(sharedVoxels_[label]) / static_cast<double>(voxels_[label]);
  }

 private:
  static int64_t numberIn(const Region& region, const Index& voxel) {
    int64_t number = 0;
    for (int axis = maxAxes - 1; axis >= 0; --axis)
      number = number * region.size[axis] + voxel[axis] - region.start[axis];
    return number;
  }

  Region withMargin(Region part) const {
    for (int axis = 0; hasSurfaces_ && axis < warp_.grid.dimension; ++axis) {
      --part.start[axis];
      part.size[axis] += 2;
    }
    return overlapOf(part, warp_.grid.whole()).value();
  }

  bool isOnSurface(const int64_t* label, const Index& voxel, const Region& held) const {
    int64_t stride = 1;
    for (int axis = 0; axis < warp_.grid.dimension; stride *= held.size[axis++]) {
      if (voxel[axis] == 0 || voxel[axis] + 1 == warp_.grid.size[axis]) return true;
      if (label[-stride] != *label || label[stride] != *label) return true;
    }
    return false;
  }

  void scanRow(const std::array<const int64_t*, 2>& rows, const Index& first, int64_t length,
               const Region& held, const SurfaceDistances::Visit& visit) {
    for (int side = 0; side < 2; ++side) {
      const int64_t* const row = rows[side];
      auto found = places_.end();
      for (int64_t x = 0; x < length; ++x) {
        if (x == 0 || row[x] != row[x - 1]) found = places_.find(row[x]);
        if (found == places_.end()) continue;
        ++voxels_[found->second];
        sharedVoxels_[found->second] += rows[0][x] == rows[1][x] ? 1 : 0;
        Index voxel = first;
        voxel[0] += x;
        if (hasSurfaces_ && isOnSurface(row + x, voxel, held))
          visit(found->second, side, (toWorld_ * toVector(voxel)).head<3>());
      }
    }
  }

  const Source& fixed_;
  Warp warp_;
  Resampler resampler_;
  Matrix toWorld_;
  bool hasSurfaces_;
  std::unordered_map<int64_t, size_t> places_;
  std::vector<int64_t> voxels_, sharedVoxels_;  // of the two maps together
};

}  // namespace

LabelScores scoreLabels(const ComparedPair& pair) {
  LabelScores scores;
  std::ranges::set_intersection(labelsIn(*pair.fixedLabels), labelsIn(*pair.movingLabels),
                                std::back_inserter(scores.labels));
  const size_t count = scores.labels.size();
  scores.dice = scores.meanSurfaceDistance = scores.hausdorff95 = std::vector<Change>(count);
  for (const When when : {When::Before, When::After}) {
    MapPair maps(pair, when, scores.labels);
    const SurfaceDistances surfaces(count, std::bind_front(&MapPair::scan, &maps), cappedHostMemory() / 8);
    for (size_t label = 0; label < count; ++label) {
      scores.dice[label].at(when) = maps.diceOf(label);
      std::vector<double> distances = surfaces.of(label);
      if (distances.empty()) continue;
      scores.meanSurfaceDistance[label].at(when) =
          std::accumulate(distances.begin(), distances.end(), 0.0) / static_cast<double>(distances.size());
      scores.hausdorff95[label].at(when) = quantileOf(std::move(distances), 0.95);
    }
  }
  return scores;
}

}  // namespace warpix
