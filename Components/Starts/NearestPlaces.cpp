#include "Components/Starts/NearestPlaces.h"

#ifdef __x86_64__
#include <immintrin.h>
#endif

#include "Common/Base/Parallel.h"
#include "Common/Compute/Pack.h"
#include "Components/Starts/StartProgram.h"

namespace warpix {
namespace {

using math::int4;

// Each half of a word gains the products of its two bytes.
void addProducts(pack::Bits<4>& sums, const pack::Bits<4>& a, const pack::Bits<4>& b) {
  using Halves [[gnu::vector_size(16)]] = uint16_t;
  const auto x = (Halves)a, y = (Halves)b;
  sums = (pack::Bits<4>)((Halves)sums + (x & 255) * (y & 255) + (x >> 8) * (y >> 8));
}

#ifdef __x86_64__
// By reference, since a caller that is not inlined, as without optimisation, passes vectors otherwise.
[[gnu::target("avx2")]] void addProducts(pack::Bits<8>& sums, const pack::Bits<8>& a,
                                         const pack::Bits<8>& b) {
  sums += (pack::Bits<8>)_mm256_maddubs_epi16((__m256i)a, (__m256i)b);
}
#endif

struct KnownPart {
  const Descriptors& known;
  int first, count;
};

constexpr int soughtPerTask = 64;

// Two vectors of candidates stay in the nearest cache, while the sought ones pass four at a time.
template <int width>
void matchNatively(const Descriptors& sought, int64_t top, const KnownPart& part, uint32_t* keys) {
  using Bits = pack::Bits<width>;
  const int64_t height = std::min<int64_t>(soughtPerTask, sought.count - top);
  const int length = sought.words * math::PanelWidth;
  Bits best[soughtPerTask]{};
  for (int left = 0; left < part.count; left += 2 * width) {
    const uint32_t *low = part.known.firstWordOf(part.first + left),
                   *high = part.known.firstWordOf(part.first + left + width);
    const auto numbers = (Bits)(pack::laneNumbers<width>() + left);
    for (int64_t row = 0; row < height; row += 4) {
      const uint32_t* own = sought.firstWordOf(top + row);
      Bits sums[8];
      WX_UNROLL
      for (Bits& sum : sums) sum = Bits{};
      for (int at = 0; at < length; at += math::PanelWidth) {
        const Bits both[2] = {pack::load<Bits>(low + at), pack::load<Bits>(high + at)};
        WX_UNROLL
        for (int i = 0; i < 8; ++i) addProducts(sums[i], own[at + i / 2] + Bits{}, both[i % 2]);
      }
      WX_UNROLL
      for (int i = 0; i < 8; ++i) {
        const Bits key = math::keyOf<Bits>(sums[i] + (sums[i] >> 16), numbers + i % 2 * width);
        best[row + i / 2] = key > best[row + i / 2] ? key : best[row + i / 2];
      }
    }
  }
  for (int64_t row = 0; row < height; ++row) {
    for (int lane = 0; lane < width; ++lane) keys[top + row] = std::max(keys[top + row], best[row][lane]);
  }
}

}  // namespace

std::vector<int> nearestDescriptors(Backend& backend, int dimension, const Descriptors& sought,
                                    const Descriptors& known) {
  std::vector<int> nearest(sought.count);
  std::vector<uint32_t> products(sought.count);
  for (int first = 0; first < known.count; first += math::KeyedCandidates) {
    const KnownPart part{known, first,
                         static_cast<int>(std::min<int64_t>(math::KeyedCandidates, known.count - first))};
    const Buffer keys = backend.zeros(sought.count * sizeof(uint32_t));
    if (kernels::MatchDescriptors kernel{backend, startProgram(dimension)}) {
      constexpr int shares = 32;
      kernel.set("sought"_arg = sought.memory, "soughtCount"_arg = static_cast<int>(sought.count),
                 "known"_arg = known.memory, "firstKnown"_arg = first, "knownCount"_arg = part.count,
                 "words"_arg = known.words, "shares"_arg = shares, "keys"_arg = keys);
      kernel.withWork(sought.count, part.count, known.words).launchItems(sought.count / 4 * shares);
    } else {
      parallelFor(ceilDiv(sought.count, soughtPerTask), 1, [&](int64_t begin, int64_t end) {
        withPacks([&](auto width) {
          for (int64_t task = begin; task < end; ++task)
            matchNatively<width>(sought, task * soughtPerTask, part, keys.host<uint32_t>());
        });
      });
    }
    for (size_t i = 0; const uint32_t key : backend.download<uint32_t>(keys, sought.count)) {
      if (key >> 16 > products[i])
        std::tie(products[i], nearest[i]) = std::pair(key >> 16, first + (~key & 0xFFFF));
      ++i;
    }
  }
  return nearest;
}

std::vector<math::float4> nearestPlaces(Backend& backend, const MiniaturePair& pair,
                                        const std::vector<int4>& voxels, std::span<const Matrix> rotations) {
  constexpr int cell = math::CellLength, cells = math::CellsPerSide;
  // A block begins at every cell, and may reach a cell beyond the image.
  const int4 axes{1, 1, pair.dimension() - 2, 0}, size = toInt4(pair.second.grid.size);
  const int4 spare = ((size + cell - 1) / cell + 2 - cells) * axes;
  const int4 counts = (spare > 0 ? spare : 0) + 1;
  const int4 firstCentre = ((size - (counts - 1 + cells) * cell) / 2 + cell * cells / 2 - 1) * axes;
  std::vector<int4> centres(int64_t{counts[0]} * counts[1] * counts[2]);
  for (int64_t i = 0; i < std::ssize(centres); ++i)
    centres[i] = firstCentre + math::voxelAt(counts, i) * cell;

  const Descriptors sought = describe(backend, pair.first, voxels, rotations);
  const std::vector<int> nearest = nearestDescriptors(
      backend, pair.dimension(), sought, describe(backend, pair.second, centres, {{Matrix::Identity()}}));
  std::vector<math::float4> found;
  found.reserve(rotations.size() * voxels.size());
  for (int64_t first = 0; first < sought.count; first += sought.count / std::ssize(rotations)) {
    // An upright block reaches one voxel further up than down.
    for (const int number : std::span(nearest).subspan(first, voxels.size()))
      found.push_back(math::toFloat4(centres[number]) + math::toFloat4(axes) / 2);
  }
  return found;
}

}  // namespace warpix
