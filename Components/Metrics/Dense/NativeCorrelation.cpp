// As the kernel runOnWindows. A thread takes a band of rows through a slab of slices. It keeps the factors of
// the latest few slices in its cache, and so works out those around its block once more.

#include "Components/Filters/BandFilter.h"
#include "Components/Metrics/Dense/DenseLoops.h"
#include "Components/Metrics/Dense/LocalCorrelationMath.h"

namespace warpix {
namespace {

using Formulas = math::LocalCorrelation;

// The bands set the order of the sums, so they must not depend on the threads.
int bandsPerSlice(math::int4 size) { return static_cast<int>(ceilDiv(size[1], 40)); }

Band bandOf(math::int4 size, int64_t number, int z) {
  const int bands = bandsPerSlice(size);
  return {static_cast<int>(partStart(size[1], bands, number)),
          static_cast<int>(partStart(size[1], bands, number + 1)), z};
}

// What the next rows read for the first time. `toNewest` leads to the far corner of a voxel's window.
WX_INLINE void prefetchAhead(const math::DensePlanes& here, int64_t rowStride, int64_t toNewest) {
  const int64_t at = here.at + 2 * rowStride;
  __builtin_prefetch(here.images + math::FixedPlane * here.planeLength + at + toNewest);
  __builtin_prefetch(here.images + math::WarpedPlane * here.planeLength + at + toNewest);
  __builtin_prefetch(here.images + math::ValidPlane * here.planeLength + at);
  WX_UNROLL
  for (int plane = 0; plane < 3; ++plane) __builtin_prefetch(here.known + plane * here.planeLength + at);
}

class Windows {
 public:
  explicit Windows(const DenseState& state)
      : state_(state),
        layout_(state.settings.layout),
        depth_(state.setup.dimension > 2 ? state.settings.narrowRadius : 0),
        filter_(layout_.size, state.setup.dimension, layout_.rowStride,
                Taps(state.settings.narrowRadius + 1, 1), BandFilter::Beyond::Zeros),
        factorLength_((ceilDiv(layout_.size[1], bandsPerSlice(layout_.size)) +
                       2 * int64_t{state.settings.narrowRadius}) *
                      layout_.rowStride),
        factors_(allocateHost(sizeof(float) * 3 * factorLength_ * (2 * depth_ + 1))) {}

  void findKnown(Band band) {
    withPacks([&](auto width) {
      const math::DenseSettings settings = state_.settings;
      sumTerms<width, math::StartKnown>(band, [&](const math::DensePlanes& here, int, int, auto window) {
        Formulas::finishKnown(&settings, &here, window.rows, pack::Floats<width>{});
      });
    });
  }

  // Band `number` of the slices [first, end).
  void correlate(int number, int first, int end, Term::Wanted wanted) {
    const bool findsForces = wanted == Term::Wanted::ValueAndGradient;
    const int halo = findsForces ? depth_ : 0, slices = layout_.size[2];
    for (int z = std::max(first - halo, 0); z < end + halo; ++z) {
      const Band own = bandOf(layout_.size, number, z);
      if (z < slices) {
        const math::float4 sums = compare(own, findsForces ? filter_.reachOf(own) : own);
        if (z >= first && z < end)
          state_.partials.host<math::PartialSum>()[int64_t{number} * slices + z] = math::partialOf(sums);
      }
      if (findsForces && z - halo >= first) findForces({own.first, own.end, z - halo});
    }
  }

 private:
  math::DensePlanes planesOf(int z) const {
    return {state_.images.host<float>(), state_.known.values.host<float>(), state_.work.values.host<float>(),
            state_.settings.planeLength, int64_t{z} * layout_.sliceStride};
  }

  float* factorsOf(int z) const {
    return reinterpret_cast<float*>(factors_.get()) + 3 * factorLength_ * (z % (2 * depth_ + 1));
  }

  // Calls take(planes at a pack, x, y, sums of its windows).
  template <int width>
  void sumWindows(Band band, const auto& rowAt, const auto& load, const auto& take) {
    const math::DensePlanes slice = planesOf(band.z);
    const int64_t rowStride = layout_.rowStride;
    filter_.apply<width>(band, rowAt, load, [&](int x, int y, const pack::Points<width>& sums) {
      math::DensePlanes here = slice;
      here.at += y * rowStride + x;
      take(here, x, y, sums);
    });
  }

  template <int width, int pass>
  void sumTerms(Band band, const auto& take) {
    sumWindows<width>(
        band,
        [&](int y, int z) {
          return state_.images.host<float>() + math::offsetOf(&layout_, 3, math::int4{0, y, z});
        },
        [length = state_.settings.planeLength](const float* at) {
          pack::Points<width> terms = pack::zeros<width>();
          Formulas::findTerms(at, length, pass, pack::Floats<width>{}, terms.rows);
          return terms;
        },
        take);
  }

  // Keeps the factors of the wider band, and returns the sums of its own.
  math::float4 compare(Band own, Band wider) {
    math::float4 total{};
    withPacks([&](auto width) {
      const math::DenseSettings settings = state_.settings;
      const int64_t length = factorLength_;
      const int64_t toNewest = math::offsetOf(&layout_, 3, math::int4{0, settings.narrowRadius, depth_});
      float* factors = factorsOf(own.z);
      pack::Points<width> sums = pack::zeros<width>();
      sumTerms<width, math::StartWork>(wider, [&](const math::DensePlanes& here, int x, int y, auto window) {
        if (x % 16 == 0) prefetchAhead(here, settings.layout.rowStride, toNewest);
        pack::Points<width> more = pack::zeros<width>();
        Formulas::compareAndCount(&settings, &here, window.rows, pack::Floats<width>{}, more.rows);
        const float counts = y >= own.first && y < own.end ? 1 : 0;
        WX_UNROLL
        for (int sum = 0; sum < 4; ++sum) sums[sum] += more[sum] * counts;
        if (settings.keepsAgreement != 0) pack::store(here.work + here.at, window[0]);
        float* kept = factors + int64_t{y - wider.first} * settings.layout.rowStride + x;
        WX_UNROLL
        for (int plane = 0; plane < 3; ++plane) pack::store(kept + plane * length, window[plane]);
      });
      total = totalOf(sums);
    });
    return total;
  }

  void findForces(Band band) {
    withPacks([&](auto width) {
      using Floats = pack::Floats<width>;
      using Points = pack::Points<width>;
      sumWindows<width>(
          band, [&](int /*firstKept*/, int z) { return factorsOf(z); },
          [length = factorLength_](const float* at) {
            return loadThreePlanes<decltype(width)::value>(at, length);
          },
          [](const math::DensePlanes& here, int, int, const Points& factors) {
            Formulas::findForce(&here, factors.rows, Floats{});
          });
    });
  }

  const DenseState& state_;
  math::Layout layout_;
  int depth_;  // the windows' radius along z
  BandFilter filter_;
  int64_t factorLength_;
  std::shared_ptr<std::byte> factors_;  // a ring of slices, each of three planes
};

}  // namespace

int64_t bandCountOf(math::int4 size) { return int64_t{bandsPerSlice(size)} * size[2]; }

void findKnownNatively(const DenseState& state) {
  const math::int4 size = state.settings.layout.size;
  parallelFor(bandCountOf(size), 1, [&](int64_t begin, int64_t end) {
    Windows windows(state);
    for (int64_t i = begin; i < end; ++i)
      windows.findKnown(bandOf(size, i / size[2], static_cast<int>(i % size[2])));
  });
}

void correlateNatively(const DenseState& state, Term::Wanted wanted) {
  const math::int4 size = state.settings.layout.size;
  // Each thread gets one run of the bands, as each cut costs the slices around it.
  const int64_t bands = bandCountOf(size), slices = size[2];
  const int parts = static_cast<int>(std::min<int64_t>(threadCount(), ceilDiv(bands, 2)));
  parallelParts(parts, [&](int part) {
    Windows windows(state);
    const int64_t begin = partStart(bands, parts, part), end = partStart(bands, parts, part + 1);
    for (int64_t number = begin / slices; number * slices < end; ++number) {
      windows.correlate(static_cast<int>(number),
                        static_cast<int>(std::max<int64_t>(begin - number * slices, 0)),
                        static_cast<int>(std::min(end - number * slices, slices)), wanted);
    }
  });
}

}  // namespace warpix
