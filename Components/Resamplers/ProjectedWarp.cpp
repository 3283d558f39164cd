#include "Components/Resamplers/ProjectedWarp.h"

#include "Common/Base/Error.h"
#include "Components/Filters/Conversion.h"
#include "Components/Resamplers/Projector.h"

namespace warpix {
namespace {

// Empty if nothing stands in the way.
const char* obstacleIn(const Warp& warp) {
  if (warp.grid.dimension != 3 || warp.source->info().geometry.dimension != 3) return "only 3-D images";
  if (warp.settings.product == Product::Labels) return "no labels";
  if (warp.source->info().channels > 1) return "only images of one channel";
  if (warp.settings.inverts) return "through no inverse";
  return warp.chain.affine() ? "" : "only through linear transforms";
}

}  // namespace

ProjectedWarp::ProjectedWarp(Backend& backend, const Warp& warp) : backend_(backend), warp_(warp) {
  if (const std::string_view obstacle = obstacleIn(warp); !obstacle.empty()) {
    throw Error(
        "FinalRayCastInterpolator cannot make a result of {}, as it projects {}. To resample instead, name "
        "another ResampleInterpolator in the transform file, or give --order.",
        warp.source->name(), obstacle);
  }
  const Image volume = warp.source->read(warp.source->info().geometry.whole());
  voxels_ = toFloatVolume(backend, shareImage(backend, volume)).pixels;
}

Image ProjectedWarp::compute(const Region& region, WarpReport& report) {
  const Image result({warp_.grid.cropped(region)});
  Projector projector(backend_, {warp_.source->info().geometry, voxels_},
                      warp_.settings.interpolator.rays.value(), region.size[0], region.size[1]);
  float* row = result.values<float>().data();
  for (int64_t slice = 0; slice < region.size[2]; ++slice) {
    const AffineMap pixelToWorld = indexToWorld(result.geometry().cropped({{0, 0, slice}}));
    const math::RayFan fan = projector.fanOf(warp_.chain.affine().value(), pixelToWorld);
    const auto sheet = backend_.download<float>(projector.render({&fan, 1}), projector.sheet().length);
    for (int64_t y = 0; y < region.size[1]; ++y)
      row = std::copy_n(&sheet[projector.placeOf(0, y)], region.size[0], row);
  }
  return report.convert(result, warp_.settings.pixelType);
}

}  // namespace warpix
