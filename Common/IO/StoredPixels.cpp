#include "Common/IO/StoredPixels.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>
#include <type_traits>

#include "Common/IO/Compression.h"
#include "Common/IO/Files.h"
#include "Common/Parallel.h"

namespace warpix {
namespace {

static_assert(std::endian::native == std::endian::little);

constexpr int64_t grain = 1 << 18;

Image readAsStored(const StoredPixels& stored, ImageInfo info) {
  info.pixelType = stored.type;
  const InputFile file(stored.file);
  if (stored.isCompressed) {
    const size_t start = stored.start.value_or(0);
    file.requireRange(start, 1);
    const size_t length = file.size() - start;
    const auto stream = allocateHost(length);
    file.read(start, {stream.get(), length});
    return {info, inflated({stream.get(), length}, stored.inflatedStart, info.byteCount())};
  }
  const size_t start = stored.start.value_or(file.size() - std::min(file.size(), info.byteCount()));
  file.requireRange(start, info.byteCount());  // before a damaged header can claim all memory
  Image image(info);
  file.read(start, image.bytes());
  return image;
}

template <class T>
void forEachValue(const Image& image, auto change) {
  const auto values = image.values<T>();
  parallelFor(std::ssize(values), grain, [&](int64_t begin, int64_t end) {
    for (int64_t at = begin; at < end; ++at) change(values[at], at);
  });
}

// Calls visitor(T{}) with the unsigned type that is as wide as the image's values.
void visitWord(const Image& image, auto visitor) {
  switch (bytesOf(image.pixelType())) {  // clang-format off
    case 1: return visitor(uint8_t{});
    case 2: return visitor(uint16_t{});
    case 4: return visitor(uint32_t{});
    default: return visitor(uint64_t{});
  }  // clang-format on
}

void swapBytes(const Image& image) {
  visitWord(image, [&]<class Word>(Word) {
    forEachValue<Word>(image, [](Word& word, int64_t) {
      word = static_cast<Word>(__builtin_bswap64(word) >> (64 - 8 * sizeof(Word)));
    });
  });
}

template <class T>
void clearNonFinite(const Image& image) {
  forEachValue<T>(image, [](T& value, int64_t) {
    if (!std::isfinite(value)) value = 0;
  });
}

// As in ITK, doubles stay doubles, and all else is rounded to float before and after scaling.
Image scaled(const Image& image, const StoredPixels& stored, const ImageInfo& info) {
  Image result = info.pixelType == stored.type ? image : Image(info);
  visitPixelType(stored.type, [&]<class From>(From) {
    using To = std::conditional_t<std::is_same_v<From, double>, double, float>;
    const From* values = image.values<From>().data();
    forEachValue<To>(result,
                     [values, slope = stored.slope, intercept = stored.intercept](To& to, int64_t at) {
                       to = static_cast<To>(static_cast<To>(values[at]) * slope + intercept);
                     });
  });
  return result;
}

Image rearranged(const Image& image, std::span<const int> planes, bool toPlanes) {
  Image result(image.info());
  const int64_t voxels = image.geometry().voxelCount();
  const int64_t channels = image.info().channels;
  visitWord(image, [&]<class Word>(Word) {
    const Word* from = image.values<Word>().data();
    Word* to = result.values<Word>().data();
    parallelFor(voxels, grain, [=](int64_t begin, int64_t end) {
      for (int64_t voxel = begin; voxel < end; ++voxel) {
        for (int64_t channel = 0; channel < channels; ++channel) {
          const int64_t planar = planes[channel] * voxels + voxel;
          const int64_t interleaved = voxel * channels + channel;
          to[toPlanes ? planar : interleaved] = from[toPlanes ? interleaved : planar];
        }
      }
    });
  });
  return result;
}

}  // namespace

Image readStoredPixels(const StoredPixels& stored, const ImageInfo& info) {
  Image image = readAsStored(stored, info);
  if (stored.isBigEndian) swapBytes(image);
  if (stored.clearsNonFinite && stored.type == PixelType::Float32) clearNonFinite<float>(image);
  if (stored.clearsNonFinite && stored.type == PixelType::Float64) clearNonFinite<double>(image);
  if (stored.isScaled()) image = scaled(image, stored, info);
  return stored.planes.empty() ? image : rearranged(image, stored.planes, false);
}

Image planesOf(const Image& image) {
  std::vector<int> planes(image.info().channels);
  std::iota(planes.begin(), planes.end(), 0);
  return rearranged(image, planes, true);
}

}  // namespace warpix
