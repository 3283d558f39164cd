#include "Common/Image/Luminance.h"

#include "Common/Base/Error.h"
#include "Common/Base/Parallel.h"

namespace warpix {
namespace {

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

Image scalarImageOf(const Image& image, std::string_view name) {
  const int channels = image.info().channels;
  if (channels == 1) return image;
  if (!image.info().isColour) {
    throw Error("{} has {} channels that are not colours. Save the channel to use as an image of its own.",
                name, channels);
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
