// A tile of rays goes through the volume together, a few planes at a time. One pack alone would take a line
// of the cache from each plane, and in a volume of 512 by 512 all those lines fall into one set.

#include "Components/Resamplers/NativeRays.h"

#include <algorithm>

#include "Common/Base/Parallel.h"

namespace warpix {
namespace {

constexpr int tileWidth = 64, tileHeight = 8, planesAtOnce = 8;

// Those rays of a pack that follow one axis.
template <int width>
struct Bundle {
  pack::Floats<width> ray[math::RayParts], sum;
  int first, end;  // of all its rays
  float* pixels;
};

// The voxels at each offset and after it along x.
template <int width>
WX_INLINE void readPairs(const float* from, const unsigned* offsets, pack::Floats<width>* values) {
  const auto pairsAt = [&](int i) { return pack::loadPairs(from + offsets[i], from + offsets[i + 1]); };
  const auto low = pack::quadsOf<width>(0, pairsAt), high = pack::quadsOf<width>(2, pairsAt);
  values[0] = pack::shuffleQuads<width, 0, 2, 4, 6>(low, high);
  values[1] = pack::shuffleQuads<width, 1, 3, 5, 7>(low, high);
}

template <int width>
WX_INLINE pack::Floats<width> readEach(const float* from, const unsigned* offsets) {
  return pack::quadsOf<width>(0, [&](int i) {
    return math::float4{from[offsets[i]], from[offsets[i + 1]], from[offsets[i + 2]], from[offsets[i + 3]]};
  });
}

template <int width, bool isAlongX>
WX_INLINE void advance(const math::RayVolume& volume, const float* voxels, int axis, int first, int end,
                       Bundle<width>& bundle) {
  using Floats = pack::Floats<width>;
  using Ints = pack::Ints<width>;
  const int strideU = isAlongX ? volume.strides[1] : 1, strideV = volume.strides[math::axisOfV(axis)];
  const Floats lastU = Floats{} + math::lastPlaceAlong(&volume, math::axisOfU(axis)),
               lastV = Floats{} + math::lastPlaceAlong(&volume, math::axisOfV(axis));
  const Floats* ray = bundle.ray;

  // All places come first, so that the reads do not wait for their addresses.
  Floats pastU[planesAtOnce], pastV[planesAtOnce];
  alignas(32) unsigned offsets[planesAtOnce][width];
  Floats along = Floats{} + static_cast<float>(first);
  for (int i = 0; i < end - first; ++i, along += 1) {
    const Floats u = math::placeInPlane(ray[math::RayU], ray[math::RayDU], along, lastU),
                 v = math::placeInPlane(ray[math::RayV], ray[math::RayDV], along, lastV);
    const auto cellU = pack::convert<Ints>(u), cellV = pack::convert<Ints>(v);
    pastU[i] = u - pack::convert<Floats>(cellU);
    pastV[i] = v - pack::convert<Floats>(cellV);
    pack::store(offsets[i], cellU * strideU + cellV * strideV);
  }
  Floats sum = bundle.sum;
  along = Floats{} + static_cast<float>(first);
  const float* plane = voxels + int64_t{first} * volume.strides[axis];
  for (int i = 0; i < end - first; ++i, along += 1, plane += volume.strides[axis]) {
    Floats corners[4];
    WX_UNROLL
    for (int64_t row = 0; row < 2; ++row) {
      if constexpr (isAlongX) {
        corners[2 * row] = readEach<width>(plane + row * strideV, offsets[i]);
        corners[2 * row + 1] = readEach<width>(plane + row * strideV + strideU, offsets[i]);
      } else {
        readPairs<width>(plane + row * strideV, offsets[i], corners + 2 * row);
      }
    }
    const Ints counts = (along >= ray[math::RayFirst]) & (along < ray[math::RayEnd]);
    sum += (Floats)(counts & (Ints)math::excessOf(corners, pastU[i], pastV[i], volume.threshold));
  }
  bundle.sum = sum;
}

template <int width>
void castTile(const math::RayVolume volume, const float* voxels, const math::Sheet sheet,
              const math::RayFan fan, int left, int top, float* pixels) {
  using Floats = pack::Floats<width>;
  Bundle<width> bundles[3][tileWidth / width * tileHeight];
  int counts[3]{};
  for (int row = top; row < std::min(top + tileHeight, sheet.height + 2); ++row) {
    for (int column = left; column < std::min(left + tileWidth, sheet.width + 2); column += width) {
      Floats ray[math::RayParts];
      math::aimRay(&volume, &fan, &sheet, pack::convert<Floats>(pack::laneNumbers<width>() + column),
                   Floats{} + static_cast<float>(row), ray);
      float* own = pixels + int64_t{row} * sheet.stride + column;
      pack::store(own, Floats{});
      for (int axis = 0; axis < 3; ++axis) {
        const auto follows =
            (ray[math::RayAxis] == static_cast<float>(axis)) & (ray[math::RayFirst] < ray[math::RayEnd]);
        if (pack::bitsOf<width>(follows) == 0) continue;
        Bundle<width>& bundle = bundles[axis][counts[axis]++];
        std::copy_n(ray, math::RayParts, bundle.ray);
        bundle.ray[math::RayEnd] = follows ? ray[math::RayEnd] : Floats{};
        bundle.sum = Floats{};
        bundle.pixels = own;
        bundle.first = INT32_MAX;
        bundle.end = 0;
        pack::forEachLane<width>(follows, [&](int lane) {
          bundle.first = std::min(bundle.first, static_cast<int>(ray[math::RayFirst][lane]));
          bundle.end = std::max(bundle.end, static_cast<int>(ray[math::RayEnd][lane]));
        });
      }
    }
  }
  for (int axis = 0; axis < 3; ++axis) {
    const std::span following(bundles[axis], counts[axis]);
    for (int plane = 0; !following.empty() && plane < static_cast<int>(volume.size[axis]);
         plane += planesAtOnce) {
      for (Bundle<width>& bundle : following) {
        const int first = std::max(plane, bundle.first), end = std::min(plane + planesAtOnce, bundle.end);
        if (first >= end) continue;
        axis == 0 ? advance<width, true>(volume, voxels, 0, first, end, bundle)
                  : advance<width, false>(volume, voxels, axis, first, end, bundle);
      }
    }
    for (const Bundle<width>& bundle : following)
      pack::store(bundle.pixels,
                  pack::load<Floats>(bundle.pixels) + bundle.sum * bundle.ray[math::RayStepLength]);
  }
}

}  // namespace

void castRaysNatively(const math::RayVolume& volume, const float* voxels, const math::Sheet& sheet,
                      std::span<const math::RayFan> fans, float* sheets) {
  const int64_t across = ceilDiv(sheet.width + 2, tileWidth), down = ceilDiv(sheet.height + 2, tileHeight);
  // The poses of one tile follow each other, as they mostly read the same voxels.
  parallelFor(across * down * std::ssize(fans), 1, [&](int64_t begin, int64_t end) {
    for (int64_t number = begin; number < end; ++number) {
      const int64_t pose = number % std::ssize(fans), tile = number / std::ssize(fans);
      withPacks([&](auto width) {
        castTile<width>(volume, voxels, sheet, fans[pose], static_cast<int>(tile % across) * tileWidth,
                        static_cast<int>(tile / across) * tileHeight, sheets + pose * sheet.length);
      });
    }
  });
}

}  // namespace warpix
