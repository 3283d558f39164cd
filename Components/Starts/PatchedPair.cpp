#include "Components/Starts/PatchedPair.h"

#include "Common/Base/HostMemory.h"
#include "Common/Base/Parallel.h"
#include "Components/Interpolators/PackInterpolation.h"
#include "Components/Samplers/SampleGrid.h"
#include "Components/Starts/StartProgram.h"

namespace warpix {
namespace {

using math::float4;
using math::int4;

constexpr float varianceFloor = 0.05F * 0.05F;

// The native twin of the kernel fitPatches, under one map.
struct NativeFit {
  math::PatchPairs pairs;
  math::IndexMap map;
  std::span<const int4> points;
  const float4* corners;
  const float *patches, *second;

  template <int dim, int width>
  void total(int64_t firstPatch, int64_t endPatch, float* totals) const {
    using Floats = pack::Floats<width>;
    std::array<float4, mostPatchPoints> steps;
    for (size_t i = 0; i < points.size(); ++i)
      steps[i] = math::multiply(&map.linear, dim, math::toFloat4(points[i]));
    RunLanes<width> lanes;
    for (int64_t patch = firstPatch; patch < endPatch; patch += width) {
      const auto corner = pack::gather<width>([&](int i) { return corners[patch + i]; });
      Floats sums[math::PatchSums], fit[math::FitTerms], levers[math::LeverProducts];
      sum<dim>(pack::multiply<dim>(map.linear, corner, map.offset), steps.data(), patch, sums);
      math::fitPatch(&pairs, sums, fit);
      math::multiplyLever(&pairs, &map, corner.rows, levers);
      lanes.add(fit, levers);
    }
    lanes.total(totals);
  }

  // In three short loops, so that the core never waits for an address and has registers enough.
  template <int dim, int width>
  void sum(const pack::Points<width>& origin, const float4* steps, int64_t patch,
           pack::Floats<width>* sums) const {
    using Floats = pack::Floats<width>;
    const auto count = static_cast<int>(points.size());
    std::array<pack::Support<width>, mostPatchPoints> supports;
    for (int i = 0; i < count; ++i) {
      pack::Points<width> at = origin;
      WX_UNROLL
      for (int axis = 0; axis < dim; ++axis) at[axis] += steps[i][axis];
      supports[i] = pack::pixelSupportOf<dim>(pairs.second, 1, at, ~pack::Ints<width>{});
    }
    std::array<pack::Interpolated<width>, mostPatchPoints> reads;
    for (int i = 0; i < count; ++i)
      reads[i] = pack::interpolateWhole<dim, 1>(second, pairs.second, supports[i]);
    for (int i = 0; i < math::PatchSums; ++i) sums[i] = Floats{};
    const float* values = patches + math::startInPanels(patch, count);
    for (int i = 0; i < count; ++i, values += math::PanelWidth) {
      const Floats f = pack::load<Floats>(values), s = reads[i].value;
      const auto counts = supports[i].isWhole & ((f + s) * 0 == 0);
      const auto kept = [&](Floats own) { return (Floats)((pack::Ints<width>)own & counts); };
      const Floats d[3] = {kept(reads[i].derivative[0]), kept(reads[i].derivative[1]),
                           kept(reads[i].derivative[2])};
      math::addToPatchSums(sums, dim, kept(Floats{} + 1), kept(f), kept(s), d);
    }
  }
};

}  // namespace

PatchedPair::PatchedPair(Backend& backend, MiniaturePair pair)
    : MiniaturePair(std::move(pair)), backend_(backend), second_(backend.upload(second.values)) {
  cutPatches();
}

AffineMap PatchedPair::mirrorFirst() {
  AffineMap flip = first.flipRows();
  cutPatches();
  return flip;
}

void PatchedPair::cutPatches() {
  SampleGrid tiles;
  int4 size{1, 1, 1, 1};
  for (int axis = 0; axis < dimension(); ++axis) {
    // No point lies between the voxels of a single layer.
    if (second.grid.size[axis] < 2) return;
    const int64_t length = first.grid.size[axis];
    tiles.step[axis] = size[axis] = static_cast<int>(std::min<int64_t>(dimension() == 2 ? 8 : 4, length));
    tiles.count[axis] = length / tiles.step[axis];
    tiles.first[axis] = length % tiles.step[axis] / 2;
  }
  const math::Layout layout = layoutOf(first.grid.size);
  std::vector<int64_t> offsets;
  for (const int4 point : pointsOfPatch(size)) offsets.push_back(math::offsetOf(&layout, 3, point));
  const auto valuesAt = [&](float4 corner) {
    return &first.values[math::offsetOf(&layout, 3, math::truncated(corner))];
  };

  std::vector<float4> corners(tiles.pointCount());
  parallelFor(tiles.pointCount(), 256, [&](int64_t begin, int64_t end) {
    for (int64_t tile = begin; tile < end; ++tile) {
      corners[tile] = math::toFloat4(toInt4(tiles.indexOf(tile)));
      const float* values = valuesAt(corners[tile]);
      float least = INFINITY, most = -INFINITY;
      for (const int64_t offset : offsets) {
        least = math::lesser(values[offset], least);
        most = math::greater(values[offset], most);
      }
      corners[tile][3] = most - least;
    }
  });
  std::erase_if(corners, [](float4 corner) { return !(corner[3] > 2 * std::sqrt(varianceFloor)); });
  patchCount_ = std::ssize(corners);
  if (patchCount_ == 0) return;
  corners.resize(roundUp(patchCount_, math::PatchesPerRun));

  const size_t bytes = corners.size() * offsets.size() * sizeof(float);
  const std::shared_ptr<std::byte> memory = allocateHost(bytes);
  parallelFor(std::ssize(corners), 256, [&](int64_t begin, int64_t end) {
    for (int64_t patch = begin; patch < end; ++patch) {
      const float* from = valuesAt(corners[patch]);
      float* to = reinterpret_cast<float*>(memory.get()) +
                  math::startInPanels(patch, static_cast<int>(offsets.size()));
      for (size_t i = 0; i < offsets.size(); ++i)
        to[i * math::PanelWidth] = patch < patchCount_ ? from[offsets[i]] : NAN;
    }
  });
  patches_ = backend_.share(memory, bytes);
  corners_ = backend_.upload(corners);
  pairs_ = {layoutOf(second.grid.size),
            size,
            math::toFloat4(size - 1) / 2 - toFloat4(middle()),
            static_cast<float>(radius()),
            varianceFloor,
            static_cast<int>(patchCount_),
            static_cast<int>(corners.size() / math::PatchesPerRun)};
}

std::vector<PatchTotals> PatchedPair::fit(std::span<const AffineMap> maps) const {
  std::vector<math::IndexMap> narrow(maps.size());
  std::ranges::transform(maps, narrow.begin(), toIndexMap);
  std::vector<TotalsOfRun> runs(maps.size() * pairs_.runs);
  if (kernels::FitPatches kernel{backend_, startProgram(dimension())}) {
    const Buffer stored = backend_.upload(narrow),
                 totals = backend_.allocate(runs.size() * sizeof(TotalsOfRun));
    kernel.set("pairs"_arg = pairs_, "maps"_arg = stored, "corners"_arg = corners_, "first"_arg = patches_,
               "second"_arg = second_, "totals"_arg = totals);
    kernel.withWork(runs.size(), math::PatchesPerRun,
                    pairs_.patchSize[0] * pairs_.patchSize[1] * pairs_.patchSize[2], splineWork / 8);
    kernel.launchGroups(runs.size(), math::PatchesPerRun);
    backend_.read(totals, std::as_writable_bytes(std::span(runs)));
  } else {
    const std::vector<int4> points = pointsOfPatch(pairs_.patchSize);
    parallelFor(std::ssize(runs), 1, [&](int64_t begin, int64_t end) {
      for (int64_t run = begin; run < end; ++run) {
        const int64_t from = run % pairs_.runs * math::PatchesPerRun,
                      to = std::min(from + math::PatchesPerRun, patchCount_);
        withDimension(dimension(), [&](auto dim) {
          withPacks([&](auto width) {
            NativeFit{pairs_,
                      narrow[run / pairs_.runs],
                      points,
                      corners_.host<float4>(),
                      patches_.host<float>(),
                      second_.host<float>()}
                .total<dim, width>(from, to, runs[run].data());
          });
        });
      }
    });
  }
  return totalsOf(runs, pairs_.runs);
}

}  // namespace warpix
