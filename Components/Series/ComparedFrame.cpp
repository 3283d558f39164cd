#include "Components/Series/ComparedFrame.h"

#include <algorithm>

#include "Common/Base/Parallel.h"
#include "Common/Image/BoxMeans.h"
#include "Common/Image/ConvertedSource.h"
#include "Common/Image/Gaps.h"
#include "Common/Image/MeanSide.h"
#include "Common/Image/PixelConversion.h"
#include "Common/Image/Reduced.h"
#include "Common/Image/Regions.h"
#include "Components/Registrations/Outliers.h"

namespace warpix {
namespace {

Eigen::Map<Eigen::ArrayXf> arrayOf(const Image& floats) {
  return {floats.values<float>().data(), floats.geometry().voxelCount()};
}

// Hot pixels stay where they are, and would hold every frame there.
Image withoutGaps(const Image& image) {
  const Extremes extremes = extremesOf(image);
  const UsualValues usual = usualValuesOf(image, extremes);
  if (!extremes.hasGaps && usual.includes(extremes.low) && usual.includes(extremes.high)) return image;
  const Image floats = convertPixels(image, PixelType::Float32), marked(floats.info());
  arrayOf(marked) =
      arrayOf(floats).unaryExpr([&](float value) { return usual.includes(value) ? value : NAN; });
  return withGapsFilled(marked, image.geometry().dimension);
}

Image oneChannelOf(const Image& image, std::optional<int> channel) {
  const ImageInfo& info = image.info();
  if (info.channels == 1) return withoutGaps(image);
  if (channel || info.isColour)
    return withoutGaps(channel ? channelOf(image, *channel) : scalarImageOf(image, ""));
  const Image sum({info.geometry});
  arrayOf(sum).setZero();
  for (int number = 0; number < info.channels; ++number) {
    const Image own = convertPixels(withoutGaps(channelOf(image, number)), PixelType::Float32);
    const auto centred = arrayOf(own) - arrayOf(own).mean();
    if (const float deviation = std::sqrt(centred.square().mean()); deviation > 0)
      arrayOf(sum) += centred / deviation;
  }
  return sum;
}

Image thumbnailOf(const Image& image) {
  const Geometry& grid = image.geometry();
  const double size = meanSideOf(grid) / (grid.dimension == 2 ? 64 : 24);
  Index box{1, 1, 1, 1, 1};
  for (int axis = 0; axis < grid.dimension; ++axis) box[axis] = factorFor(grid, axis, size);
  return boxMeans(image, grid.whole(), box);
}

double correlationOf(const ComparedFrame& one, const ComparedFrame& other) {
  if (one.thumbnail.geometry().size != other.thumbnail.geometry().size) return 0;
  const Eigen::VectorXd a = arrayOf(one.thumbnail).cast<double>() - one.level,
                        b = arrayOf(other.thumbnail).cast<double>() - other.level;
  return a.normalized().dot(b.normalized());
}

}  // namespace

ComparedFrame comparedFormOf(const Source& image, const Comparison& how) {
  const Source reduced = reducedTo(image, how.voxelSize);
  const auto convert = [channel = how.channel](const Image& part) {
    const Image one = oneChannelOf(part, channel);
    return bytesOf(one.pixelType()) > sizeof(float) ? convertPixels(one, PixelType::Float32) : one;
  };
  const Image pixels = convert(reduced.read(reduced.info().geometry.whole()));
  ComparedFrame frame{how.keepsPixels ? Source(pixels, image.name())
                                      : convertedSource(reduced, pixels.pixelType(), 1, convert),
                      thumbnailOf(pixels)};
  const auto values = arrayOf(frame.thumbnail).cast<double>();
  frame.level = values.mean();
  if (values.maxCoeff() > values.minCoeff()) frame.spread = (values - frame.level).abs().mean();
  return frame;
}

Geometry comparedGridOf(const Geometry& grid, double voxelSize) {
  Index box{1, 1, 1, 1, 1};
  for (int axis = 0; axis < grid.dimension; ++axis) box[axis] = factorFor(grid, axis, voxelSize);
  return gridOfBoxes(grid, box);
}

Vector centroidOf(const ComparedFrame& frame) {
  const Geometry& grid = frame.thumbnail.geometry();
  const std::span<const float> values = frame.thumbnail.values<float>();
  const double usual = upperMedianOf({values.begin(), values.end()});
  Vector sum = Vector::Zero();
  double total = 0;
  for (int64_t i = 0; i < std::ssize(values); ++i) {
    const double weight = std::pow(values[i] - usual, 2);
    sum += weight * toVector(voxelOf(grid.whole(), i));
    total += weight;
  }
  return indexToWorld(grid)(sum / total);
}

int64_t typicalOf(std::span<const ComparedFrame> frames, const FrameNumbers& among) {
  FrameNumbers tried = evenSampleOf(among, 15);
  // The middle wins a tie.
  std::rotate(tried.begin(), tried.begin() + std::ssize(tried) / 2, tried.end());
  return std::ranges::max(tried, {}, [&](int64_t own) {
    double total = 0;
    for (const int64_t other : tried) total += other == own ? 0 : correlationOf(frames[own], frames[other]);
    return total;
  });
}

}  // namespace warpix
