#include "Components/Resamplers/SeriesResampler.h"

#include <algorithm>

#include "Common/Base/Error.h"
#include "Common/Image/Regions.h"
#include "Components/Resamplers/Resampler.h"
#include "Components/Transforms/FrameChain.h"

namespace warpix {
namespace {

Image withZeroForTime(const Image& field) {
  ImageInfo info = field.info();
  const int axes = info.channels++;
  Image wider(info);
  const float* from = field.values<float>().data();
  float* to = wider.values<float>().data();
  for (int64_t voxel = 0; voxel < info.geometry.voxelCount(); ++voxel, from += axes) {
    to = std::copy_n(from, axes, to);
    *to++ = 0;
  }
  return wider;
}

Image blankPart(const Warp& warp, const Region& part, WarpReport& report) {
  ImageInfo info = resultInfoOf(warp);
  const PixelType type = std::exchange(info.pixelType, PixelType::Float64);
  info.geometry = frameGridOf(warp.grid).cropped(part);
  const Image blank(info);
  const std::span<double> values = blank.values<double>();
  for (size_t at = 0; at < values.size(); ++at)
    values[at] = warp.settings.defaultFor(static_cast<int>(at % info.channels));
  return report.convert(blank, type);
}

std::optional<Source> sourceAt(const Warp& warp, double time) {
  if (warp.source == nullptr) return std::nullopt;
  const Geometry& series = warp.source->info().geometry;
  const std::optional<int64_t> frame = frameAtTime(series, time);
  if (!frame) return std::nullopt;
  return Source(warp.source->read(regionOfFrame(series, *frame)).withGeometry(frameGridOf(series)));
}

bool goesFrameByFrame(const Warp& warp) {
  const int dimension = warp.grid.dimension;
  if (dimension < 3 || warp.settings.product == Product::JacobianMatrix || !hasTimeAxis(warp.grid) ||
      !keepsFrames(warp.chain, dimension))
    return false;
  if (warp.source == nullptr) return true;
  // At a frame's own time, any interpolation gives that frame.
  const Interpolator& interpolator = warp.settings.interpolator;
  const Geometry& source = warp.source->info().geometry;
  return hasTimeAxis(source) && (interpolator.staysInFrame || interpolator.order == 0 ||
                                 warp.settings.product == Product::Labels || sharesTimes(warp.grid, source));
}

}  // namespace

bool isSeriesWarp(const Warp& warp) {
  const bool staysInFrame = warp.source != nullptr && warp.settings.interpolator.staysInFrame;
  return warp.grid.dimension > 3 || staysInFrame || hasSeriesTransform(warp.chain);
}

bool isPointwise(const Warp& warp) { return isSeriesWarp(warp) && !goesFrameByFrame(warp); }

void checkSeriesWarp(const Warp& warp, std::string_view name) {
  if (!isSeriesWarp(warp)) return;
  if (warp.source != nullptr && warp.source->info().geometry.dimension > warp.grid.dimension) {
    throw Error(
        "{} cannot be made: the transform is one of a {}-D series, and the image has {} axes. Split the "
        "image along its further axes.",
        name, warp.grid.dimension, warp.source->info().geometry.dimension);
  }
  if (goesFrameByFrame(warp) || !(warp.settings.inverts || warp.settings.product == Product::Labels)) return;
  throw Error(
      "{} cannot be made: on a series, {} needs a transform that leaves each point in its frame, and images "
      "with frames at the same times. {}",
      name, warp.settings.inverts ? "an inverse" : "a vote among labels",
      warp.settings.inverts ? "Invert it by a registration with DisplacementMagnitudePenalty."
                            : "Transform the labels as an image, with order 0.");
}

struct SeriesResampler::Frame {
  Frame(Backend& backend, const Warp& series, int64_t frameNumber, size_t hostBudget)
      : number(frameNumber),
        chain(chainAt(series.chain, series.grid.dimension, timeOfFrame(series.grid, number))),
        source(sourceAt(series, timeOfFrame(series.grid, number))),
        warp{chain, frameGridOf(series.grid), series.settings, source ? &*source : nullptr} {
    warp.settings.interpolator.staysInFrame = false;
    if (series.source != nullptr && !source) return;
    resampler.emplace(backend, warp, ResamplerUse{hostBudget});
  }

  int64_t number;
  TransformChain chain;
  std::optional<Source> source;
  Warp warp;
  std::optional<Resampler> resampler;  // unless the source does not reach this time
};

SeriesResampler::SeriesResampler(Backend& backend, const Warp& warp, size_t hostBudget)
    : backend_(backend), warp_(warp), hostBudget_(hostBudget) {
  if (isPointwise(warp)) pointwise_.emplace(warp);
}

SeriesResampler::~SeriesResampler() = default;

Image SeriesResampler::computeInFrame(int64_t number, const Region& part, WarpReport& report) {
  if (!frame_ || frame_->number != number) {
    frame_.reset();
    frame_ = std::make_unique<Frame>(backend_, warp_, number, hostBudget_);
  }
  if (!frame_->resampler) return blankPart(warp_, part, report);
  const Image result = frame_->resampler->compute(part);
  report.takeFrom(frame_->resampler->report(), warp_.grid.dimension - 1, number);
  return warp_.settings.product == Product::Displacements ? withZeroForTime(result) : result;
}

Image SeriesResampler::compute(const Region& region, WarpReport& report) {
  const int timeAxis = warp_.grid.dimension - 1;
  ImageInfo info = resultInfoOf(warp_);
  info.geometry = warp_.grid.cropped(region);
  Image result(info);
  for (Index place{}; place[timeAxis] < region.size[timeAxis]; ++place[timeAxis]) {
    Region part = region;
    part.start[timeAxis] += place[timeAxis];
    part.size[timeAxis] = 1;
    if (pointwise_) {
      paste(pointwise_->compute(part, report), place, result);
    } else {
      const int64_t frame = std::exchange(part.start[timeAxis], 0);
      paste(computeInFrame(frame, part, report), place, result);
    }
  }
  return result;
}

}  // namespace warpix
