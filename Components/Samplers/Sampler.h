#pragma once

#include <optional>
#include <vector>

#include "Common/Image/Mask.h"
#include "Components/Keys/ComponentKeys.h"
#include "Components/Samplers/SampleGrid.h"
#include "Components/Samplers/SamplerMath.h"

namespace warpix {

struct SamplerSettings {
  int kind = math::DrawsGrid;
  int64_t count = 0;                   // of random samples
  Index gridStep{1, 1, 1, 1, 1};       // of a grid
  std::optional<Vector> regionSize{};  // in world units, if each set keeps to a random box
  int fixedOrder = 0;                  // of the fixed image's interpolation

  bool isRandom() const { return kind != math::DrawsGrid; }
};

SamplerSettings fullSampler(const ComponentKeys& keys);
SamplerSettings gridSampler(const ComponentKeys& keys);
SamplerSettings randomSampler(const ComponentKeys& keys);
SamplerSettings randomCoordinateSampler(const ComponentKeys& keys);
SamplerSettings randomSparseMaskSampler(const ComponentKeys& keys);

// Describes the sample sets of one level. The back ends draw the samples themselves.
class Sampler {
 public:
  // `region` is the part of the level's image `grid` that the mask's bounding box covers. Samplers
  // with equal `stream` draw equal sets.
  Sampler(SamplerSettings settings, const Geometry& grid, const Region& region, std::optional<Mask> mask,
          uint64_t stream);

  const SamplerSettings& settings() const { return settings_; }
  // For DrawsListedVoxels: the voxels in the mask, by their place in the image.
  const std::vector<uint32_t>& listedVoxels() const { return listedVoxels_; }

  enum class Extent { OwnRegion, WholeImage };
  math::SampleSet set(uint64_t number, Extent extent = Extent::OwnRegion) const;

  // Roughly this many evenly spread voxels, for estimates.
  math::SampleSet countedGridSet(int64_t wantedPoints) const;

 private:
  void listVoxels();
  void chooseBox(math::SampleSet& set, uint64_t state) const;
  bool isInMask(const Vector& index) const;

  SamplerSettings settings_;
  Geometry grid_;
  AffineMap indexToWorld_;
  Region region_;
  std::optional<Mask> mask_;
  uint64_t stream_;
  std::vector<uint32_t> listedVoxels_;
};

// Derives one random stream from another and a number (SplitMix64's mixer; Steele et al. 2014).
constexpr uint64_t subStream(uint64_t stream, uint64_t number) {
  uint64_t bits = stream + (number + 1) * 0x9e3779b97f4a7c15;
  bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
  return bits ^ (bits >> 31);
}

}  // namespace warpix
