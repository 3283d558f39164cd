#include "Components/Quality/ComparedPair.h"

#include <algorithm>
#include <cmath>

#include "Common/Base/Parallel.h"
#include "Components/Resamplers/Resampler.h"
#include "Components/Transforms/FrameChain.h"

namespace warpix {
namespace {

// Outliers do not count, nor does the least value, which is mostly padding.
GreyRange greyRangeOf(const Image& image) {
  std::vector<double> values;
  visitPixelType(image.pixelType(), [&]<class T>(T) {
    const std::span<const T> all = image.values<T>();
    // A prime stride falls in step with no row.
    const size_t stride = all.size() > (1 << 24) ? 1021 : all.size() > (1 << 18) ? 31 : 1;
    for (size_t at = 0; at < all.size(); at += stride) values.push_back(static_cast<double>(all[at]));
  });
  std::erase_if(values, [](double value) { return !std::isfinite(value); });
  if (values.empty()) return {};
  std::ranges::sort(values);
  const auto first = std::ranges::upper_bound(values, values.front());
  if (first == values.end()) return {values.front() - 1, values.front() + 1};
  const ptrdiff_t outliers = (values.end() - first) / 200;
  const GreyRange range{first[outliers], values.end()[-1 - outliers]};
  return range.low < range.high ? range : GreyRange{values.front(), range.high};
}

Matrix linearPartOf(TransformChain chain) {
  std::erase_if(chain.links, [](const TransformChain::Link& link) { return !link.transform->affine(); });
  return chain.affine()->linear;
}

// In every frame.
Image meanOverFrames(const Image& series) {
  Image mean(series.info());
  const std::span<float> from = series.values<float>(), to = mean.values<float>();
  const int64_t frameSize = std::ssize(from) / frameCountOf(series.geometry());
  parallelFor(frameSize, 4096, [&](int64_t begin, int64_t end) {
    for (int64_t voxel = begin; voxel < end; ++voxel) {
      double sum = 0, count = 0;
      for (size_t at = voxel; at < from.size(); at += frameSize) {
        if (std::isnan(from[at])) continue;
        sum += from[at];
        ++count;
      }
      for (size_t at = voxel; at < to.size(); at += frameSize) to[at] = static_cast<float>(sum / count);
    }
  });
  return mean;
}

}  // namespace

Image sampled(const Image& image, const TransformChain& chain, const Geometry& grid, bool isSeries) {
  const Source source(image);
  WarpSettings settings{.interpolator = {1}, .defaultValue = NAN};
  settings.interpolator.staysInFrame = isSeries;
  const Warp warp{chain, grid, settings, &source};
  return Resampler(nativeBackend(), warp).computeAll();
}

int GreyRange::stepOf(double value, int count) const {
  return static_cast<int>(std::clamp(count * (value - low) / (high - low), 0.0, count - 1.0));
}

void ComparedPair::take(StageInputs images, const Geometry& fixed, const Geometry& moving,
                        TransformChain transform) {
  fixedGrid = fixed;
  movingGrid = moving;
  inputs = std::move(images);
  fixedRange = greyRangeOf(inputs.fixed);
  movingRange = greyRangeOf(inputs.moving);
  // Images of one kind share a range, so that a perfect match has no tint.
  const double gap =
      std::abs(fixedRange.low - movingRange.low) + std::abs(fixedRange.high - movingRange.high);
  if (gap < 0.25 * (fixedRange.high - fixedRange.low)) fixedRange = movingRange;

  chain = std::move(transform);
  linearPart = linearPartOf(chain);
  const bool isOneImage = grid().dimension > 2 && grid() == movingGrid &&
                          std::ranges::equal(inputs.fixed.bytes(), inputs.moving.bytes());
  const Vector centre = centreOf(grid());
  const bool bendsFrames =
      isOneImage && !chain.affine() && keepsFrames(chain, grid().dimension) && chain.map(centre) != centre;
  isSeries = grid().dimension > 3 || hasSeriesTransform(chain) || bendsFrames;
  isGroupwise = isSeries && isOneImage;
}

Region ComparedPair::regionInMask() const {
  return inputs.fixedMask ? inputs.fixedMask->boundingBoxOn(grid()).value_or(Region{}) : grid().whole();
}

ComparedPair::Comparison ComparedPair::compare(const Geometry& onGrid, When when) const {
  const Image moving = sampled(inputs.moving, chainOf(when), onGrid, isSeries);
  return {isGroupwise ? meanOverFrames(moving) : sampled(inputs.fixed, identity, onGrid, isSeries), moving};
}

Image ComparedPair::determinants(const Geometry& onGrid) const {
  const Warp warp{chain, onGrid, {.product = Product::JacobianDeterminant}};
  Image result = Resampler(nativeBackend(), warp).computeAll();
  if (determinantOf(linearPart) < 0) {
    for (float& value : result.values<float>()) value = -value;
  }
  return result;
}

}  // namespace warpix
