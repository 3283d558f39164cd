#include "Components/Samplers/Sampler.h"

namespace warpix {
namespace {

SamplerSettings randomKind(const ComponentKeys& keys, int kind) {
  // A sample's number, times four lanes, must fit the generator's 32-bit counter.
  return {kind, keys.within<int64_t>("NumberOfSpatialSamples", 1, 1'000'000'000)};
}

Vector readRegionSize(const ComponentKeys& keys) {
  const int dimension = keys.dimension();
  Vector extent = Vector::Zero(), size = Vector::Zero();
  for (int axis = 0; axis < dimension; ++axis) {
    extent[axis] = static_cast<double>(keys.fixed.size[axis] - 1) * keys.fixed.spacing[axis];
  }
  for (int axis = 0; axis < dimension; ++axis) {
    const auto given =
        keys.map.findPerLevel<double>(keys.label, "SampleRegionSize", keys.level * dimension + axis);
    if (given && !(*given > 0))
      keys.reject("SampleRegionSize", "must hold sizes above 0, in physical units.");
    size[axis] = given.value_or(extent.maxCoeff() / 3);
  }
  return size;
}

}  // namespace

SamplerSettings fullSampler(const ComponentKeys& /*keys*/) { return {}; }

SamplerSettings gridSampler(const ComponentKeys& keys) {
  SamplerSettings settings;
  for (int axis = 0; axis < keys.dimension(); ++axis) {
    const size_t entry = keys.level * keys.dimension() + axis;
    const int plain =
        keys.map.find<int>("SampleGridSpacing", entry).value_or(defaultOf<int>("SampleGridSpacing"));
    settings.gridStep[axis] = keys.map.find<int>(keys.label + "SampleGridSpacing", entry).value_or(plain);
    if (settings.gridStep[axis] < 1) keys.reject("SampleGridSpacing", "must hold steps of 1 voxel or more.");
  }
  return settings;
}

SamplerSettings randomSampler(const ComponentKeys& keys) { return randomKind(keys, math::DrawsVoxels); }

SamplerSettings randomSparseMaskSampler(const ComponentKeys& keys) {
  return randomKind(keys, math::DrawsListedVoxels);
}

SamplerSettings randomCoordinateSampler(const ComponentKeys& keys) {
  SamplerSettings settings = randomKind(keys, math::DrawsCoordinates);
  settings.fixedOrder = keys.within("FixedImageBSplineInterpolationOrder", 0, 5);
  const Vector regionSize = readRegionSize(keys);
  if (keys.get<bool>("UseRandomSampleRegion")) settings.regionSize = regionSize;
  return settings;
}

}  // namespace warpix
