#include "Components/Resamplers/PointwiseWarp.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "Common/Base/Parallel.h"
#include "Common/Base/Specialise.h"
#include "Common/Compute/Frames.h"
#include "Common/Image/Gaps.h"
#include "Common/Image/PixelConversion.h"
#include "Components/Filters/Conversion.h"
#include "Components/Filters/Convolution.h"
#include "Components/Interpolators/InterpolationMath.h"
#include "Components/Samplers/SampleGrid.h"

namespace warpix {
namespace {

// A frame of fewer than three axes passes as one slice.
template <int order>
double interpolateSeries(const float* pixels, const Geometry& series, Vector index, bool staysInFrame) {
  const int timeAxis = series.dimension - 1;
  Index size = series.size;
  const auto frames = static_cast<int>(std::exchange(size[timeAxis], 1));
  const double time = std::exchange(index[timeAxis], 0);
  const math::Layout layout = layoutOf(size);
  const auto inFrame = [&](int frame) {
    return math::interpolate(pixels + math::mirrored(frame, frames) * product(size), &layout, 3, order,
                             toFloat4(index))
        .value;
  };
  if (staysInFrame) return inFrame(static_cast<int>(std::floor(time + 0.5)));
  math::float4 fraction;
  std::array<math::float4, math::MaxSplineTaps> weights;
  const int first = math::splineSupport(order, math::splat(static_cast<float>(time)), &fraction)[0];
  math::splineWeights(order, 0, fraction, weights.data());
  double sum = 0;
  for (int tap = 0; tap <= order; ++tap) sum += weights[tap][0] * inFrame(first + tap);
  return sum;
}

}  // namespace

PointwiseWarp::PointwiseWarp(const Warp& warp) : warp_(warp) {
  if (warp.source == nullptr) return;
  const Geometry& source = warp.source->info().geometry;
  worldToSource_ = worldToIndex(source);
  Backend& host = nativeBackend();
  Image planes = channelsAsPlanes(warp.source->read(source.whole()));
  if (hasGaps(planes)) {
    withGaps_ = convertPixels(planes, PixelType::Float32);
    planes = withGapsFilled(planes, source.dimension);
  }
  coefficients_ = toFloatVolume(host, shareImage(host, planes));
  const Interpolator& interpolator = warp.settings.interpolator;
  prefilter(host, coefficients_, interpolator.order, source.dimension - (interpolator.staysInFrame ? 1 : 0));
}

void PointwiseWarp::readSource(const Vector& world, double* channels) const {
  const ImageInfo& source = warp_.source->info();
  const Interpolator& interpolator = warp_.settings.interpolator;
  const Vector last = toVector(source.geometry.size) - Vector::Ones();
  Vector index = worldToSource_(world);
  if (!(index.array() >= -0.5 && index.array() < last.array() + 0.5).all()) {
    for (int channel = 0; channel < source.channels; ++channel)
      channels[channel] = warp_.settings.defaultFor(channel);
    return;
  }
  if (interpolator.isPlainLinear) index = index.cwiseMax(0).cwiseMin(last);
  if (interpolator.order == 0) index = (index.array() + 0.5).floor();
  withConstant<0, 5>(interpolator.order, [&](auto order) {
    for (int channel = 0; channel < source.channels; ++channel) {
      channels[channel] = interpolateSeries<order>(
          coefficients_.pixels.host<float>() + channel * source.geometry.voxelCount(), source.geometry, index,
          interpolator.staysInFrame);
    }
  });
  if (!withGaps_) return;
  int64_t nearest = 0;
  for (int axis = source.geometry.dimension - 1; axis >= 0; --axis)
    nearest = nearest * source.geometry.size[axis] + static_cast<int64_t>(std::floor(index[axis] + 0.5));
  for (int channel = 0; channel < source.channels; ++channel) {
    const float value = withGaps_->values<float>()[channel * source.geometry.voxelCount() + nearest];
    if (!std::isfinite(value)) channels[channel] = value;
  }
}

void PointwiseWarp::fill(const Vector& world, double* channels) const {
  const int dimension = warp_.grid.dimension;
  if (warp_.source != nullptr) return readSource(warp_.chain.map(world), channels);
  if (warp_.settings.product == Product::Displacements) {
    const Vector displacement = warp_.chain.map(world) - world;
    std::copy_n(displacement.data(), dimension, channels);
    return;
  }
  const Matrix jacobian = warp_.chain.spatialJacobian(world);
  if (warp_.settings.product == Product::JacobianDeterminant) {
    *channels = determinantOf(jacobian);
    return;
  }
  for (int at = 0; at < dimension * dimension; ++at) channels[at] = jacobian(at / dimension, at % dimension);
}

Image PointwiseWarp::compute(const Region& region, WarpReport& report) const {
  ImageInfo info = resultInfoOf(warp_);
  const PixelType type = std::exchange(info.pixelType, PixelType::Float64);
  info.geometry = warp_.grid.cropped(region);
  const Image result(info);
  const AffineMap toWorld = indexToWorld(warp_.grid);
  const SampleGrid voxels{.first = region.start, .count = region.size};
  parallelFor(region.voxelCount(), 1024, [&](int64_t begin, int64_t end) {
    for (int64_t voxel = begin; voxel < end; ++voxel)
      fill(toWorld(toVector(voxels.indexOf(voxel))), &result.values<double>()[voxel * info.channels]);
  });
  return report.convert(result, type);
}

}  // namespace warpix
