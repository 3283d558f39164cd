// The search of SearchMath.h on vector units. A few vertices at a time share the loads of the candidates'
// features, and keep their distances in rows, which are then read twice: for the bound, and for the edges.

#include <algorithm>
#include <array>
#include <bit>

#include "Common/Base/HostMemory.h"
#include "Common/Base/Parallel.h"
#include "Common/Compute/Pack.h"
#include "Components/Metrics/Graph/Graphs.h"

namespace warpix {
namespace {

using math::GraphCount;
using math::GraphShape;

// With two vectors of candidates, their sums fill half of AVX2's registers.
constexpr int verticesAtOnce = 4;
using Batch = std::array<int, verticesAtOnce>;

// Over one side's features. Each vertex of the batch gets a row of `squares`.
template <int width>
void findSquaredDistances(const float* values, int features, int64_t rowLength, const Batch& batch,
                          float* squares) {
  using Floats = pack::Floats<width>;
  for (int64_t first = 0; first < rowLength; first += int64_t{2} * width) {
    Floats sums[verticesAtOnce][2];
    WX_UNROLL
    for (auto& sum : sums) sum[0] = sum[1] = Floats{};
    for (const float* row = values; row < values + features * rowLength; row += rowLength) {
      const auto low = pack::load<Floats>(row + first), high = pack::load<Floats>(row + first + width);
      WX_UNROLL
      for (int i = 0; i < verticesAtOnce; ++i) {
        sums[i][0] = math::withSquaredDifference(sums[i][0], low, row[batch[i]]);
        sums[i][1] = math::withSquaredDifference(sums[i][1], high, row[batch[i]]);
      }
    }
    WX_UNROLL
    for (int i = 0; i < verticesAtOnce; ++i) {
      pack::store(squares + i * rowLength + first, sums[i][0]);
      pack::store(squares + i * rowLength + first + width, sums[i][1]);
    }
  }
}

// Picks a vertex's edges from its squared distances.
template <int width>
class EdgePicker {
 public:
  explicit EdgePicker(const GraphShape& shape)
      : neighbours_(shape.neighbours),
        rowLength_(shape.rowLength),
        buckets_(static_cast<int>(roundUp(int64_t{3} * neighbours_, stride))),
        minima_(static_cast<size_t>(GraphCount) * buckets_),
        candidates_(rowLength_ / scanned + 1) {}

  void pick(const float* fixed, const float* moving, uint64_t* lists) {
    fixed_ = fixed;
    moving_ = moving;
    fillBuckets();
    fillList<math::FixedGraph>(lists);
    fillList<math::MovingGraph>(lists);
    fillList<math::JointGraph>(lists);
  }

 private:
  using Floats = pack::Floats<width>;
  using Bits = pack::Bits<width>;
  static constexpr int stride = 2 * width;   // buckets that are filled together
  static constexpr int scanned = 4 * width;  // candidates that are held to the bound together

  static Bits lesser(Bits a, Bits b) { return a < b ? a : b; }

  Bits ranksAt(int graph, int first) const {
    const auto fixed = pack::load<Floats>(fixed_ + first), moving = pack::load<Floats>(moving_ + first);
    return math::ranksOf((Bits)(graph == math::FixedGraph    ? fixed
                                : graph == math::MovingGraph ? moving
                                                             : fixed + moving));
  }

  void fillBuckets() {
    for (int bucket = 0; bucket < buckets_; bucket += stride) {
      Bits least[2 * GraphCount];
      WX_UNROLL
      for (Bits& own : least) own = Bits{} + unsigned{math::InfiniteRank};
      for (int first = bucket; first < rowLength_; first += buckets_) {
        WX_UNROLL
        for (int i = 0; i < 2 * GraphCount; ++i)
          least[i] = lesser(least[i], ranksAt(i / 2, first + i % 2 * width));
      }
      WX_UNROLL
      for (int i = 0; i < 2 * GraphCount; ++i)
        pack::store(&minima_[i / 2 * buckets_ + bucket + i % 2 * width], least[i]);
    }
  }

  // The greatest minimum that has fewer than `neighbours_` below it. Counting takes no branches.
  uint32_t boundOf(int graph) const {
    const int* minima = &minima_[static_cast<size_t>(graph) * buckets_];
    pack::Ints<width> bounds{};
    for (int first = 0; first < buckets_; first += width) {
      const auto own = pack::load<pack::Ints<width>>(minima + first);
      pack::Ints<width> below{};
      for (int i = 0; i < buckets_; ++i) below -= own > minima[i];
      bounds = (below < neighbours_) & (own > bounds) ? own : bounds;
    }
    int bound = 0;
    for (int i = 0; i < width; ++i) bound = std::max(bound, bounds[i]);
    return std::min(bound, math::InfiniteRank - 1);
  }

  static unsigned lanesWithin(Bits ranks, uint32_t bound) { return pack::bitsOf<width>(ranks <= bound); }

  template <int graph>
  void fillList(uint64_t* lists) {
    uint32_t bound = boundOf(graph);
    int* candidates = candidates_.data();
    int count = 0;
    for (int first = 0, end = rowLength_; first < end; first += scanned) {
      Bits least = ranksAt(graph, first);
      WX_UNROLL
      for (int i = width; i < scanned; i += width) least = lesser(least, ranksAt(graph, first + i));
      candidates[count] = first;
      count += lanesWithin(least, bound) != 0 ? 1 : 0;
    }

    uint64_t* list = lists + int64_t{graph} * neighbours_;
    const int last = neighbours_ - 1;
    std::fill_n(list, neighbours_, math::noEdge());
    int filled = 0;
    for (const int first : std::span(candidates, count)) {
      std::array<uint32_t, scanned> ranks;
      unsigned lanes = 0;
      WX_UNROLL
      for (int i = 0; i < scanned; i += width) {
        const Bits own = ranksAt(graph, first + i);
        pack::store(&ranks[i], own);
        lanes |= lanesWithin(own, bound) << i;
      }
      for (; lanes != 0; lanes &= lanes - 1) {
        const int lane = std::countr_zero(lanes);
        const uint64_t edge = math::edgeOf(ranks[lane], first + lane);
        if (edge < list[last]) math::insertEdge(list, std::min(filled++, last), edge);
      }
      // Later candidates lose a tie, which in a flat region is with thousands.
      bound = std::min(bound, math::rankOfEdge(list[last]) - 1);
    }
  }

  int neighbours_, rowLength_, buckets_;
  std::vector<int> minima_;
  std::vector<int> candidates_;  // the first of each scan that finds any within the bound
  const float *fixed_ = nullptr, *moving_ = nullptr;
};

template <int width>
void searchFrom(std::span<const int> vertices, const GraphShape& shape, const float* values,
                uint64_t* edges) {
  const int64_t length = shape.rowLength;
  const auto memory = allocateHost(sizeof(float) * length * 2 * verticesAtOnce);
  float *fixed = reinterpret_cast<float*>(memory.get()), *moving = fixed + verticesAtOnce * length;
  EdgePicker<width> picker(shape);
  for (size_t first = 0; first < vertices.size(); first += verticesAtOnce) {
    const size_t count = std::min<size_t>(verticesAtOnce, vertices.size() - first);
    Batch batch;
    for (size_t i = 0; i < batch.size(); ++i) batch[i] = vertices[first + std::min(i, count - 1)];
    findSquaredDistances<width>(values, shape.fixedFeatures, length, batch, fixed);
    findSquaredDistances<width>(values + shape.fixedFeatures * length, shape.movingFeatures, length, batch,
                                moving);
    for (size_t i = 0; i < count; ++i)
      picker.pick(fixed + i * length, moving + i * length, edges + math::listStart(&shape, batch[i], 0));
  }
}

}  // namespace

void searchNeighboursNatively(const GraphShape& shape, const math::Vertex* vertices, const float* values,
                              uint64_t* edges) {
  std::vector<int> valid;
  for (int i = 0; i < shape.count; ++i) {
    if (vertices[i].isValid != 0) valid.push_back(i);
  }
  parallelFor(std::ssize(valid), 64, [&](int64_t begin, int64_t end) {
    withPacks([&](auto width) {
      searchFrom<width>(std::span(valid).subspan(begin, end - begin), shape, values, edges);
    });
  });
}

}  // namespace warpix
