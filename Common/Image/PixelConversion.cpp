#include "Common/Image/PixelConversion.h"

#include <atomic>
#include <cmath>
#include <limits>
#include <utility>

#include "Common/Base/Error.h"
#include "Common/Base/Parallel.h"

namespace warpix {
namespace {

template <class To, class From>
To saturated(From value, int64_t& clipped) {
  using Limits = std::numeric_limits<To>;
  bool fits = true;
  if constexpr (std::is_integral_v<To> && std::is_floating_point_v<From>) {
    value = std::isnan(value) ? 0 : std::rint(value);
    fits = value >= static_cast<double>(Limits::min()) && value < static_cast<double>(Limits::max()) + 1;
  } else if constexpr (std::is_integral_v<To>) {
    fits = std::in_range<To>(value);
  }
  if (fits) return static_cast<To>(value);
  ++clipped;
  return value > 0 ? Limits::max() : Limits::min();
}

template <class To, class From>
int64_t convertRun(const From* from, To* to, int64_t count) {
  int64_t clipped = 0;
  for (int64_t i = 0; i < count; ++i) to[i] = saturated<To>(from[i], clipped);
  return clipped;
}

// ITK's conversion to float, which elastix relies on: CIE weights, times an alpha that is not normalised.
template <class T>
float luminance(const T* pixel, int channels) {
  const auto channel = [&](int at) { return static_cast<double>(pixel[at]); };
  const double grey =
      channels < 3 ? channel(0) : (2125 * channel(0) + 7154 * channel(1) + 721 * channel(2)) / 10000;
  const bool hasAlpha = channels % 2 == 0;
  return static_cast<float>(hasAlpha ? grey * channel(channels - 1) : grey);
}

}  // namespace

Image convertPixels(const Image& image, PixelType type, int64_t* clipped) {
  if (image.pixelType() == type) return image;
  ImageInfo info = image.info();
  info.pixelType = type;
  Image result(info);
  std::atomic<int64_t> total = 0;
  parallelFor(static_cast<int64_t>(info.valueCount()), 1 << 16, [&](int64_t begin, int64_t end) {
    visitPixelType(image.pixelType(), [&]<class From>(From) {
      visitPixelType(type, [&]<class To>(To) {
        total += convertRun(&image.values<From>()[begin], &result.values<To>()[begin], end - begin);
      });
    });
  });
  if (clipped != nullptr) *clipped += total;
  return result;
}

Image onePixel(double value, PixelType type) {
  const Image pixel({{.dimension = 1}, PixelType::Float64});
  pixel.values<double>()[0] = value;
  return convertPixels(pixel, type);
}

bool holds(PixelType type, double value) {
  return visitPixelType(
      type, [&]<class T>(T) { return static_cast<double>(onePixel(value, type).values<T>()[0]) == value; });
}

Image channelsAsPlanes(const Image& image) {
  const int channels = image.info().channels;
  if (channels == 1) return image;
  Geometry geometry = image.geometry();
  const int64_t voxels = geometry.voxelCount();
  geometry.size.at(geometry.dimension++) = channels;
  Image planes({geometry, image.pixelType()});
  parallelFor(voxels, 1 << 14, [&](int64_t begin, int64_t end) {
    visitPixelType(image.pixelType(), [&]<class T>(T) {
      for (int channel = 0; channel < channels; ++channel) {
        const T* from = image.values<T>().data() + channel;
        T* to = planes.values<T>().data() + channel * voxels;
        for (int64_t i = begin; i < end; ++i) to[i] = from[i * channels];
      }
    });
  });
  return planes;
}

Image channelOf(const Image& image, int channel) {
  const int channels = image.info().channels;
  if (channels == 1) return image;
  Image one({image.geometry(), image.pixelType()});
  visitPixelType(image.pixelType(), [&]<class T>(T) {
    const std::span<T> all = image.values<T>(), values = one.values<T>();
    parallelFor(std::ssize(values), 1 << 16, [&](int64_t begin, int64_t end) {
      for (int64_t at = begin; at < end; ++at) values[at] = all[at * channels + channel];
    });
  });
  return one;
}

Image scalarImageOf(const Image& image, std::string_view name) {
  const int channels = image.info().channels;
  if (channels == 1) return image;
  if (!image.info().isColour) {
    throw Error(
        R"({} has {} channels that are not colours. Choose one, from 0 to {}, with "warpix register --channel" )"
        "or Python's channel=.",
        name, channels, channels - 1);
  }
  Image grey({.geometry = image.geometry(), .pixelType = PixelType::Float32});
  const auto greys = grey.values<float>();
  visitPixelType(image.pixelType(), [&]<class T>(T) {
    const T* colours = image.values<T>().data();
    parallelFor(std::ssize(greys), 1 << 16, [&](int64_t begin, int64_t end) {
      for (int64_t at = begin; at < end; ++at) greys[at] = luminance(colours + at * channels, channels);
    });
  });
  return grey;
}

}  // namespace warpix
