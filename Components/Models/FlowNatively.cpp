// As the kernels of Flow.cl, for rows of nodes in packs. A row's last pack repeats its last node.

#include "Common/Compute/GridRows.h"
#include "Components/Filters/BandFilter.h"
#include "Components/Interpolators/PackInterpolation.h"
#include "Components/Models/FlowLoops.h"

namespace warpix {
namespace {

using math::float4;
using math::int4;

template <int dim, int width>
void turnRow(const math::FlowGrid grid, int4 first, const float4* nodes, float4* steps, float* updates,
             int64_t planeLength) {
  const math::Layout& layout = grid.nodes.layout;
  const int last = layout.size[0] - 1;
  for (int x = 0; x <= last; x += width) {
    const auto step = pack::gather<width>([&](int i) { return steps[std::min(x + i, last)]; });
    pack::Points<width> alongSlopes = pack::zeros<width>(), update = alongSlopes;
    WX_UNROLL
    for (int axis = 0; axis < dim; ++axis) {
      const auto slopesBy = [&](const auto& slopeOf) {
        return math::dotOf(step.rows, pack::gather<width>(slopeOf).rows, dim);
      };
      if (axis == 0 && x > 0 && x + width <= last) {
        alongSlopes[0] = slopesBy([&](int i) { return math::slopeAt(nodes + x + i, -1, 1); });
        continue;
      }
      alongSlopes[axis] = slopesBy([&](int i) {
        const int at = std::min(x + i, last);
        return axis == 0 ? math::slopeAt(nodes + at, at > 0 ? -1 : 0, at < last ? 1 : 0)
                         : math::slopeAt(nodes + at, math::toPrevious(&layout, first, axis),
                                         math::toNext(&layout, first, axis));
      });
    }
    math::turnStep(&grid, dim, step.rows, alongSlopes.rows, pack::Floats<width>{}, update.rows);
    WX_UNROLL
    for (int axis = 0; axis < 3; ++axis) pack::store(updates + axis * planeLength + x, update[axis]);
  }
  std::fill_n(steps, last + 1, float4{});
}

// Writes the first `count` of a pack's composed nodes.
template <int dim, int width>
void composePack(const math::FlowGrid& grid, const float4* nodes, int4 first,
                 const pack::Points<width>& update, float4* composed, int count) {
  using Floats = pack::Floats<width>;
  const math::Layout& layout = grid.nodes.layout;
  const float4 last = math::lastPositionIn(&layout);
  pack::Points<width> from = update;
  from[0] += pack::convert<Floats>(pack::laneNumbers<width>());
  WX_UNROLL
  for (int axis = 0; axis < dim; ++axis)
    from[axis] = math::atMost(math::atLeast(from[axis] + static_cast<float>(first[axis]), Floats{}),
                              last[axis] - Floats{});
  const pack::Support<width> support = pack::supportOf<dim>(layout, 1, from, ~pack::Ints<width>{});
  const pack::Points<width> moved = pack::transposed(pack::multiply<dim>(grid.toWorld, update));
  WX_UNROLL
  for (int i = 0; i < 4; ++i) {
    std::array<Floats, 1 << dim> corners;
    WX_UNROLL
    for (int corner = 0; corner < 1 << dim; ++corner)
      corners[corner] = pack::quadsOf<width>(
          i, [&](int point) { return (nodes + support.offset[point])[math::toCorner(&layout, corner)]; });
    WX_UNROLL
    for (int axis = dim - 1; axis >= 0; --axis) {
      WX_UNROLL
      for (int low = 0; low < 1 << axis; ++low)
        corners[low] +=
            (corners[low + (1 << axis)] - corners[low]) * pack::fillQuads<width>(support.fraction[axis], i);
    }
    WX_UNROLL
    for (int point = i; point < width; point += 4) {
      if (point < count) composed[point] = pack::quadOf<width>(corners[0] + moved[i], point / 4);
    }
  }
}

// Marks each cell at its first node. Returns whether any is tight.
template <int dim, int width>
bool markRow(const math::FlowGrid grid, const float4* composed, float leastDeterminant, uint8_t* isTight) {
  const math::Layout& layout = grid.nodes.layout;
  const int cells = layout.size[0] - 1;
  bool isAny = false;
  for (int x = 0; x < cells; x += width) {
    std::array<pack::Floats<width>, 3 << dim> corners;
    const auto loadCorners = [&](const auto& cellOf) {
      WX_UNROLL
      for (int corner = 0; corner < 1 << dim; ++corner) {
        const float4* row = composed + math::toCorner(&layout, corner);
        const auto own = pack::gather<width>([&](int i) { return row[cellOf(i)]; });
        WX_UNROLL
        for (int a = 0; a < 3; ++a) corners[3 * corner + a] = own[a];
      }
    };
    x + width <= cells ? loadCorners([&](int64_t i) { return x + i; })
                       : loadCorners([&](int i) { return std::min(x + i, cells - 1); });
    std::array<pack::Floats<width>, 36> edges;
    math::findEdges(&grid, dim, corners.data(), edges.data());
    const auto least = math::leastDeterminantOf(edges.data(), dim, pack::Floats<width>{});
    pack::forEachLane<width>(least < leastDeterminant, [&](int i) {
      isTight[std::min(x + i, cells - 1)] = 1;
      isAny = true;
    });
  }
  return isAny;
}

class NativeFlowLoops final : public FlowLoops {
 public:
  NativeFlowLoops(Backend& backend, FlowState state)
      : state_(std::move(state)),
        layout_(state_.grid.nodes.layout),
        pitch_(static_cast<int>(roundUp(layout_.size[0], pack::widest))),
        planeLength_(pitch_ * rowCountOf(layout_.size)),
        updates_(backend.allocate(3 * planeLength_ * sizeof(float))),
        isTight_(state_.grid.nodeCount),
        hasTight_(rowCountOf(layout_.size)) {}

  void compose() override {
    forEachGridRow(state_.dimension, layout_.size, [&](auto dim, int64_t row, int4 first) {
      const int64_t at = row * layout_.size[0];
      withPacks([&](auto width) {
        turnRow<dim, width>(state_.grid, first, state_.nodes.host<float4>() + at,
                            state_.step.host<float4>() + at, updates_.host<float>() + row * pitch_,
                            planeLength_);
      });
    });
    const int rows = layout_.size[1];
    parallelFor(rowCountOf(layout_.size), std::min(rows, 32), [&](int64_t begin, int64_t end) {
      BandFilter filter(layout_.size, state_.dimension, pitch_, state_.smoothing,
                        BandFilter::Beyond::RepeatedEdges);
      for (int64_t z = begin / rows; z * rows < end; ++z) {
        const Band band{static_cast<int>(std::max<int64_t>(begin - z * rows, 0)),
                        static_cast<int>(std::min<int64_t>(end - z * rows, rows)), static_cast<int>(z)};
        withDimension(state_.dimension, [&](auto dim) {
          withPacks([&](auto width) { composeBand<dim, width>(filter, band); });
        });
      }
    });
  }

  void ease(float leastDeterminant) override { easeAny(leastDeterminant); }

  bool easeAny(float leastDeterminant) override {
    const int4 size = layout_.size;
    const float4* composed = state_.composed.host<float4>();
    forEachGridRow(state_.dimension, size, [&](auto dim, int64_t row, int4 first) {
      const int64_t at = row * size[0];
      std::copy_n(composed + at, size[0], state_.nodes.host<float4>() + at);
      if (!math::allLanes(first + 1 < size, dim)) return;
      if (hasTight_[row] != 0) std::fill_n(&isTight_[at], size[0], 0);
      withPacks([&](auto width) {
        hasTight_[row] = markRow<dim, width>(state_.grid, composed + at, leastDeterminant, &isTight_[at]);
      });
    });
    if (std::ranges::find(hasTight_, 1) == hasTight_.end()) return false;
    forEachGridRow(state_.dimension, size,
                   [&](auto dim, int64_t row, int4 first) { easeRow(dim, row, first); });
    return true;
  }

 private:
  template <int dim, int width>
  void composeBand(BandFilter& filter, Band band) const {
    const math::FlowGrid grid = state_.grid;
    const int4 size = layout_.size;
    const float4* nodes = state_.nodes.host<float4>();
    float4* slice = state_.composed.host<float4>() + int64_t{band.z} * layout_.sliceStride;
    filter.apply<width>(
        band, [&](int y, int z) { return updates_.host<float>() + (int64_t{z} * size[1] + y) * pitch_; },
        [length = planeLength_](const float* at) { return loadThreePlanes<width>(at, length); },
        [&](int x, int y, const pack::Points<width>& update) {
          composePack<dim>(grid, nodes, int4{x, y, band.z}, update, slice + int64_t{y} * size[0] + x,
                           size[0] - x);
        });
  }

  void easeRow(int dim, int64_t row, int4 first) {
    const int length = layout_.size[0];
    for (int before = 0; before < 2 * (dim - 1); ++before) {
      if (first[1] < before % 2 || first[2] < before / 2) continue;
      const int64_t cells = row - before % 2 - int64_t{before / 2} * layout_.size[1];
      for (int x = 0; hasTight_[cells] != 0 && x < length; ++x) {
        if (isTight_[cells * length + x] == 0) continue;
        for (const int corner : {x, x + 1}) {
          const int64_t at = row * length + corner;
          state_.nodes.host<float4>()[at] =
              math::easedNode(&layout_, dim, first + int4{corner}, state_.composed.host<float4>() + at);
        }
      }
    }
  }

  FlowState state_;
  math::Layout layout_;
  int pitch_;  // of the updates' rows
  int64_t planeLength_;
  Buffer updates_;
  std::vector<uint8_t> isTight_, hasTight_;  // for each cell, and each row of them
};

}  // namespace

std::unique_ptr<FlowLoops> makeNativeFlowLoops(Backend& backend, const FlowState& state) {
  return std::make_unique<NativeFlowLoops>(backend, state);
}

}  // namespace warpix
