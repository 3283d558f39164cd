#include "Components/Samplers/Sampler.h"

#include <algorithm>

#include "Common/Base/Error.h"
#include "Common/Base/Parallel.h"
#include "Common/Compute/Frames.h"
#include "Common/Image/Regions.h"

namespace warpix {
namespace {

math::SampleSet setOf(const SampleGrid& grid) {
  return {toFloat4(toVector(grid.first)),
          toFloat4(toVector(grid.step)),
          toInt4(grid.count),
          grid.pointCount(),
          0,
          {},
          math::DrawsGrid,
          0};
}

Vector uniformPoint(uint64_t stream) {
  Vector point;
  for (int axis = 0; axis < spaceAxes; ++axis)
    point[axis] = static_cast<double>(subStream(stream, axis) >> 11) * 0x1p-53;
  return point;
}

}  // namespace

Sampler::Sampler(SamplerSettings settings, const Geometry& grid, const Region& region,
                 std::optional<Mask> mask, uint64_t stream)
    : settings_(std::move(settings)),
      grid_(grid),
      indexToWorld_(indexToWorld(grid)),
      region_(region),
      mask_(std::move(mask)),
      stream_(stream) {
  if (settings_.kind != math::DrawsListedVoxels) return;
  if (mask_) {
    listVoxels();
  }
  // Without a list the draws are from the whole region: every voxel if there is no mask, and none otherwise.
  if (listedVoxels_.empty()) settings_.kind = math::DrawsVoxels;
}

bool Sampler::isInMask(const Vector& index) const { return !mask_ || mask_->contains(indexToWorld_(index)); }

void Sampler::listVoxels() {
  if (grid_.voxelCount() > UINT32_MAX) {
    throw Error("RandomSparseMask cannot list the voxels of a {} image. Use (ImageSampler \"Random\").",
                grid_.sizeText());
  }
  const int64_t rows = region_.voxelCount() / region_.size[0];
  std::vector<std::vector<uint32_t>> parts(std::min<int64_t>(rows, threadCount()));
  parallelParts(static_cast<int>(parts.size()), [&](int part) {
    for (int64_t row = partStart(rows, std::ssize(parts), part);
         row < partStart(rows, std::ssize(parts), part + 1); ++row) {
      Index voxel = voxelOf(region_, row * region_.size[0]);
      const int64_t rowStart =
          ((voxel[3] * grid_.size[2] + voxel[2]) * grid_.size[1] + voxel[1]) * grid_.size[0];
      for (; voxel[0] < region_.start[0] + region_.size[0]; ++voxel[0]) {
        if (isInMask(toVector(voxel))) parts[part].push_back(static_cast<uint32_t>(rowStart + voxel[0]));
      }
    }
  });
  for (const auto& part : parts) listedVoxels_.insert(listedVoxels_.end(), part.begin(), part.end());
}

math::SampleSet Sampler::set(uint64_t number, Extent extent) const {
  if (!settings_.isRandom()) return setOf(regularGrid(region_, settings_.gridStep));
  const uint64_t state = subStream(stream_, number);
  const double lastIsIncluded = settings_.kind == math::DrawsVoxels ? 0 : 1;
  math::SampleSet set{toFloat4(toVector(region_.start)),
                      toFloat4(Vector(toVector(region_.size).array() - lastIsIncluded)),
                      toInt4(grid_.size),
                      settings_.count,
                      std::ssize(listedVoxels_),
                      {static_cast<uint32_t>(state), static_cast<uint32_t>(state >> 32)},
                      settings_.kind,
                      1 / static_cast<float>(settings_.count)};
  if (settings_.regionSize && extent == Extent::OwnRegion) chooseBox(set, state);
  return set;
}

// elastix gives up on a box that is less than a tenth inside the mask; here another one is drawn.
void Sampler::chooseBox(math::SampleSet& set, uint64_t state) const {
  constexpr int attempts = 200, probes = 40;
  const Vector first = toVector(set.low), span = toVector(set.extent);
  const Vector size = settings_.regionSize->cwiseQuotient(Vector(grid_.spacing.data())).cwiseMin(span);
  int mostHits = -1;
  for (int attempt = 0; attempt < attempts && mostHits < probes / 10; ++attempt) {
    const uint64_t stream = subStream(state, attempt);
    const Vector low = first + uniformPoint(stream).cwiseProduct(span - size);
    int hits = 0;
    for (int probe = 0; probe < probes && hits < probes / 10; ++probe) {
      hits += isInMask(low + uniformPoint(subStream(~stream, probe)).cwiseProduct(size)) ? 1 : 0;
    }
    if (hits > mostHits) set.low = toFloat4(low);
    mostHits = std::max(hits, mostHits);
  }
  set.extent = toFloat4(size);
}

math::SampleSet Sampler::countedGridSet(int64_t wantedPoints) const {
  return setOf(countedGrid(region_, grid_.dimension, wantedPoints));
}

}  // namespace warpix
