#include "Components/Filters/Downsampling.h"

#include "Common/Base/Parallel.h"
#include "Common/Base/Specialise.h"
#include "Common/Compute/Frames.h"
#include "Common/Image/WorldRounding.h"
#include "Components/Filters/Downsampling.cl.h"
#include "Components/Filters/FilterProgram.h"

namespace warpix {

namespace {

// Places the coarse grid, and returns the index in the fine one that its first voxel reads.
Vector placeCoarseGrid(Geometry& coarse, const Geometry& fine, const Index& factors, Thinning thinning) {
  if (thinning == Thinning::Shrink) return (Vector(alignCentres(coarse, fine).data()).array() + 0.5).floor();
  const Vector first = (toVector(factors) - Vector::Ones()) / 2;
  const Vector origin = indexToWorld(fine)(first);
  std::copy_n(origin.data(), fine.dimension, coarse.origin.begin());
  return first.cwiseMin(toVector(fine.size) - Vector::Ones());
}

}  // namespace

Volume downsample(Backend& backend, const Volume& volume, const Index& factors, Thinning thinning) {
  const Geometry& fine = volume.geometry;
  Geometry coarse = fine;
  for (int axis = 0; axis < fine.dimension; ++axis) {
    coarse.size[axis] = std::max<int64_t>(1, fine.size[axis] / factors[axis]);
    coarse.spacing[axis] *= static_cast<double>(factors[axis]);
  }
  const Vector read = placeCoarseGrid(coarse, fine, factors, thinning);
  math::Downsampling plan{
      toInt4(fine.size), toInt4(coarse.size), math::floored(toFloat4(read)), toInt4(factors), 0, 1, {}};
  for (int axis = 0; axis < spaceAxes; ++axis) {
    if (read[axis] == plan.first[axis]) continue;
    plan.halfwayAxes |= 1 << axis;
    plan.share /= 2;
  }
  Volume result = Volume::allocate(backend, coarse);
  if (kernels::Downsample kernel{backend, filterProgram()}) {
    kernel.set("input"_arg = volume.pixels, "output"_arg = result.pixels, "plan"_arg = plan,
               "count"_arg = coarse.voxelCount());
    kernel.launchItems(coarse.voxelCount());
    return result;
  }
  const int64_t width = coarse.size[0];
  parallelFor(coarse.voxelCount() / width, 16, [&](int64_t begin, int64_t end) {
    withFastInstructions([&] {
      for (int64_t row = begin; row < end; ++row) {
        float* output = result.pixels.host<float>() + row * width;
        for (math::int4 voxel = math::voxelOfVolumesAt(plan.outputSize, row * width); voxel[0] < width;
             voxel += math::int4{1}) {
          output[voxel[0]] = math::downsampledValue(volume.pixels.host<float>(), &plan, voxel);
        }
      }
    });
  });
  return result;
}

}  // namespace warpix
