#include "Components/Filters/Planes.h"

#include <atomic>
#include <cmath>
#include <limits>

#include "Common/Base/Parallel.h"
#include "Common/Base/Specialise.h"
#include "Components/Filters/PlaneLoops.h"
#include "Components/Filters/Planes.cl.h"

namespace warpix {
namespace {

constexpr int64_t longestRun = 4096;

template <class T>
constexpr uint64_t signBitOf = std::is_integral_v<T> ? -static_cast<uint64_t>(std::numeric_limits<T>::min())
                                                     : 0;

// Sums in float serve no pixels that float cannot hold.
template <class Sum, class Pixel>
constexpr bool serves = sizeof(Sum) == 8 || sizeof(Pixel) <= 2 || std::is_same_v<Pixel, Sum>;

// Calls body(Sum{}, Pixel{}).
template <class... Sums, class Body>
void visitPair(PixelType sumType, PixelType pixelType, const Body& body) {
  visitOneOf<Sums...>(sumType, [&]<class Sum>(Sum) {
    visitPixelType(pixelType, [&]<class Pixel>(Pixel) {
      if constexpr (serves<Sum, Pixel> && (std::is_floating_point_v<Sum> || std::is_integral_v<Pixel>)) {
        body(Sum{}, Pixel{});
      } else {
        throw std::logic_error("These sums cannot hold such pixels.");
      }
    });
  });
}

// Calls body(first value in the pixels, first value in the planes, voxels) on runs of one channel.
void forEachRun(const ImageInfo& info, const std::function<void(int64_t, int64_t, int64_t)>& body) {
  const int64_t voxels = info.geometry.voxelCount();
  parallelFor(ceilDiv(voxels, longestRun), 16, [&](int64_t begin, int64_t end) {
    for (int64_t first = begin * longestRun; first < end * longestRun; first += longestRun) {
      for (int channel = 0; channel < info.channels; ++channel)
        body(first * info.channels + channel, channel * voxels + first, std::min(longestRun, voxels - first));
    }
  });
}

// The compiler vectorises a loop only if it knows its length, and that the two do not overlap.
template <class From, class To, class Map>
void mapRun(const From* from, int fromStep, To* to, int toStep, int64_t count, const Map& map) {
  withFastInstructions([=] {
    constexpr int length = 64;
    const Map own = map;
    std::array<From, length> before{};
    std::array<To, length> after;
    for (int64_t done = 0; done < count; done += length) {
      const int64_t left = std::min<int64_t>(length, count - done);
      if (fromStep == 1 && left == length) {
        std::memcpy(before.data(), from + done, sizeof before);
      } else {
        for (int i = 0; i < left; ++i) before[i] = from[(done + i) * fromStep];
      }
      for (int i = 0; i < length; ++i) after[i] = static_cast<To>(own(before[i]));
      if (toStep == 1 && left == length) {
        std::memcpy(to + done, after.data(), sizeof after);
      } else {
        for (int i = 0; i < left; ++i) to[(done + i) * toStep] = after[i];
      }
    }
  });
}

// The limits are members, since as constants they would turn the choices into branches.
template <class Sum, class Pixel>
struct Rounding {
  using Limits = std::numeric_limits<Pixel>;
  Sum zero = 0, least = static_cast<Sum>(Limits::min()), most = static_cast<Sum>(Limits::max());

  bool clips(Sum value) const { return (std::rint(value) < least) | (std::rint(value) >= most + 1); }

  Pixel operator()(Sum value) const {
    value = std::rint(value == value ? value : zero);
    value = value > least ? value : least;
    // The largest 64-bit integers are no doubles.
    if constexpr (sizeof(Pixel) == 8) return value < most ? static_cast<Pixel>(value) : Limits::max();
    return static_cast<Pixel>(value < most ? value : most);
  }
};

template <class Sum, class Pixel>
int64_t joinNatively(const Sum* planes, Pixel* pixels, const ImageInfo& info,
                     const math::CountedRegion* region) {
  std::atomic<int64_t> clipped = 0;
  forEachRun(info, [&](int64_t inPixels, int64_t inPlanes, int64_t count) {
    const Sum* from = planes + inPlanes;
    if constexpr (std::is_integral_v<Pixel>) {
      const Rounding<Sum, Pixel> rounding;
      mapRun(from, 1, pixels + inPixels, info.channels, count, rounding);
      if (region == nullptr) return;
      std::array<uint8_t, longestRun> clips;
      mapRun(from, 1, clips.data(), 1, count, [rounding](Sum value) { return rounding.clips(value); });
      if (std::memchr(clips.data(), 1, count) == nullptr) return;
      int64_t own = 0;
      for (int64_t i = 0; i < count; ++i)
        own += clips[i] && math::isCounted(region, inPixels / info.channels + i);
      clipped += own;
    } else {
      mapRun(from, 1, pixels + inPixels, info.channels, count, std::identity());
    }
  });
  return clipped;
}

// The kernels of Planes.cl begin with the same arguments.
template <class Kernel>
void launchOnVoxels(Backend& backend, const ImageBuffer& image, const Planes& planes, const auto&... rest) {
  const ImageInfo& info = image.info;
  const uint64_t signBit = visitPixelType(info.pixelType, []<class T>(T) { return signBitOf<T>; });
  Kernel kernel(backend, planeProgram(planes.type));
  kernel.set("pixels"_arg = image.pixels, "planes"_arg = planes.values,
             "voxels"_arg = info.geometry.voxelCount(), "channels"_arg = info.channels,
             "bytes"_arg = static_cast<int>(bytesOf(info.pixelType)), "signBit"_arg = signBit, rest...);
  // With so little to do in each, starting small groups would take longer than the work.
  kernel.launchItems(info.geometry.voxelCount(), 512);
}

}  // namespace

Image toHost(Backend& backend, const ImageBuffer& image) {
  if (backend.queue() == nullptr)
    return {image.info, {std::make_shared<Buffer>(image.pixels), image.pixels.host<std::byte>()}};
  Image copy(image.info);
  backend.read(image.pixels, copy.bytes());
  return copy;
}

Planes toPlanes(Backend& backend, const ImageBuffer& image, PixelType type) {
  const ImageInfo& info = image.info;
  if (info.channels == 1 && info.pixelType == type) return {info.geometry.size, 1, type, image.pixels};
  Planes planes = Planes{info.geometry.size, info.channels, type}.another(backend);
  if (backend.queue() != nullptr) {
    launchOnVoxels<kernels::SplitChannels>(backend, image, planes,
                                           "isInteger"_arg = isInteger(info.pixelType));
    return planes;
  }
  visitPair<float, double>(type, info.pixelType, [&]<class Sum, class Pixel>(Sum, Pixel) {
    forEachRun(info, [&](int64_t inPixels, int64_t inPlanes, int64_t count) {
      mapRun(image.pixels.host<Pixel>() + inPixels, info.channels, planes.values.host<Sum>() + inPlanes, 1,
             count, std::identity());
    });
  });
  return planes;
}

ImageBuffer fromPlanes(Backend& backend, const Planes& planes, const ImageInfo& info, ClipCount* clipped) {
  const bool isPlane = info.channels == 1 && info.pixelType == planes.type;
  if (isPlane && planes.mayBeOverwritten) return {info, planes.values};
  ImageBuffer image{info, backend.allocate(info.byteCount())};
  const bool counts = clipped != nullptr && isInteger(info.pixelType);
  math::CountedRegion region{};
  for (int axis = 0; counts && axis < maxAxes; ++axis) {
    region.size[axis] = info.geometry.size[axis];
    region.start[axis] = clipped->region.start[axis];
    region.end[axis] = region.start[axis] + clipped->region.size[axis];
  }
  if (backend.queue() != nullptr) {
    const Buffer counter = counts ? backend.zeros(sizeof(uint32_t)) : Buffer();
    launchOnVoxels<kernels::JoinChannels>(backend, image, planes, "isInteger"_arg = isInteger(info.pixelType),
                                          "clipped"_arg = counter, "region"_arg = region);
    if (counts) clipped->values += backend.download<uint32_t>(counter, 1)[0];
    return image;
  }
  visitPair<float, double>(planes.type, info.pixelType, [&]<class Sum, class Pixel>(Sum, Pixel) {
    const int64_t count =
        joinNatively(planes.values.host<Sum>(), image.pixels.host<Pixel>(), info, counts ? &region : nullptr);
    if (counts) clipped->values += count;
  });
  return image;
}

// One bit stays free, for the remainders of the division.
Digits::Digits(PixelType pixelType, uint64_t terms) : terms_(terms) {
  const auto pixelBits = static_cast<int>(8 * bytesOf(pixelType)),
             termBits = static_cast<int>(std::bit_width(terms));
  sumType_ = pixelBits + termBits < 32 ? PixelType::UInt32 : PixelType::UInt64;
  bits_ = std::min(pixelBits, 63 - termBits);
  count_ = static_cast<int>(ceilDiv(pixelBits, bits_));
}

Planes Digits::split(Backend& backend, const ImageBuffer& image) const {
  const ImageInfo& info = image.info;
  Planes planes = Planes{info.geometry.size, int64_t{count_} * info.channels, sumType_}.another(backend);
  if (backend.queue() != nullptr) {
    launchOnVoxels<kernels::SplitDigits>(backend, image, planes, "digits"_arg = count_, "bits"_arg = bits_);
    return planes;
  }
  visitPair<uint32_t, uint64_t>(sumType_, info.pixelType, [&]<class Sum, class Pixel>(Sum, Pixel) {
    using Bits = std::make_unsigned_t<Pixel>;
    forEachRun(info, [&](int64_t inPixels, int64_t inPlanes, int64_t count) {
      for (int digit = 0; digit < count_; ++digit) {
        mapRun(image.pixels.host<Bits>() + inPixels, info.channels,
               planes.values.host<Sum>() + digit * info.valueCount() + inPlanes, 1, count,
               [digit, bits = bits_](Bits value) {
                 const auto whole = static_cast<Bits>(value ^ signBitOf<Pixel>);
                 return sizeof(Sum) == 4 ? whole : math::digitOf(whole, digit, bits);
               });
      }
    });
  });
  return planes;
}

ImageBuffer Digits::meansOf(Backend& backend, const Planes& sums, const ImageInfo& info) const {
  ImageBuffer image{info, backend.allocate(info.byteCount())};
  if (backend.queue() != nullptr) {
    launchOnVoxels<kernels::JoinDigits>(backend, image, sums, "digits"_arg = count_, "bits"_arg = bits_,
                                        "terms"_arg = terms_);
    return image;
  }
  visitPair<uint32_t, uint64_t>(sumType_, info.pixelType, [&]<class Sum, class Pixel>(Sum, Pixel) {
    using Bits = std::make_unsigned_t<Pixel>;
    forEachRun(info, [&](int64_t inPixels, int64_t inPlanes, int64_t count) {
      const Sum* from = sums.values.host<Sum>() + inPlanes;
      Bits* to = image.pixels.host<Bits>() + inPixels;
      if (8 * sizeof(Pixel) + std::bit_width(terms_) <= 50) {
        // Exact as well: no mean of so few terms lies within a double's error of a tie. Integers are the low
        // bits of the doubles from 2^52 on, which converts them in vectors.
        mapRun(from, 1, to, info.channels, count, [share = 1 / static_cast<double>(terms_)](Sum sum) {
          const double real = std::bit_cast<double>(std::bit_cast<uint64_t>(0x1p52) | sum) - 0x1p52;
          return std::bit_cast<uint64_t>(real * share + 0x1p52) ^ signBitOf<Pixel>;
        });
      } else {
        const auto step = static_cast<int64_t>(info.valueCount());
        for (int64_t i = 0; i < count; ++i)
          to[i * info.channels] =
              math::meanOfDigits(from + i, step, count_, bits_, terms_) ^ signBitOf<Pixel>;
      }
    });
  });
  return image;
}

}  // namespace warpix
