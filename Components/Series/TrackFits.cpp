#include "Components/Series/TrackFits.h"

#include "Common/Base/Parallel.h"
#include "Components/Interpolators/PackInterpolation.h"
#include "Components/Series/Track.cl.h"

namespace warpix {
namespace {

using math::float4;

// The native twin of the kernel fitTracks, for one track.
struct NativeTrack {
  math::Track track;
  std::span<const math::int4> points;
  const float4* corners;
  const float *patches, *frames;

  template <int dim, int width>
  void total(int run, float* totals) const {
    using Floats = pack::Floats<width>;
    const int first = run * math::PatchesPerRun,
              end = std::min(first + math::PatchesPerRun, track.pairs.count);
    RunLanes<width> lanes;
    for (int patch = track.firstPatch + first; patch < track.firstPatch + end; patch += width) {
      const auto corner = pack::gather<width>([&](int i) { return corners[patch + i]; });
      Floats sums[math::PatchSums], fit[math::FitTerms], levers[math::LeverProducts];
      std::array<Floats, mostPatchPoints> values;
      read<dim>(pack::multiply<dim>(track.map.linear, corner, track.map.offset), values.data());
      sum<dim, width>(values.data(), patch, sums);
      math::fitTrackedPatch(&track, sums, corner.rows, fit, levers);
      lanes.add(fit, levers);
    }
    lanes.total(totals);
  }

  // Gives NaN outside the frame.
  template <int dim, int width>
  void read(const pack::Points<width>& origin, pack::Floats<width>* values) const {
    const math::Layout& layout = track.pairs.second;
    const math::Box box = math::trackedBoxOf(&layout);
    for (const math::int4 point : points) {
      const float4 step = math::multiply(&track.map.linear, dim, math::toFloat4(point));
      pack::Points<width> at = origin;
      WX_UNROLL
      for (int axis = 0; axis < dim; ++axis) at[axis] += step[axis];
      const auto isInside = pack::isInside<dim>(box, at);
      const auto support = pack::pixelSupportOf<dim>(layout, math::TrackOrder, at, isInside);
      auto value = pack::interpolateWhole<dim, math::TrackOrder>(frames, layout, support).value;
      pack::forEachLane<width>(isInside & ~support.isWhole, [&](int i) {
        value[i] = math::interpolate(frames, &layout, dim, math::TrackOrder, at.point(i)).value;
      });
      *values++ = isInside ? (value - track.level) * track.gain : pack::Floats<width>{} + NAN;
    }
  }

  template <int dim, int width>
  void sum(const pack::Floats<width>* values, int patch, pack::Floats<width>* sums) const {
    using Floats = pack::Floats<width>;
    std::fill_n(sums, math::PatchSums, Floats{});
    const float* stored =
        patches + math::startInPanels(patch, math::valuesOfPatch(track.pairs.patchSize, dim));
    for (size_t i = 0; i < points.size(); ++i, stored += (dim + 1) * math::PanelWidth) {
      const auto counts = (values[i] + pack::load<Floats>(stored)) * 0 == 0;
      const auto kept = [&](Floats own) { return (Floats)((pack::Ints<width>)own & counts); };
      const auto keptRow = [&](int row) { return kept(pack::load<Floats>(stored + row * math::PanelWidth)); };
      const Floats d[3] = {keptRow(1), keptRow(2), dim > 2 ? keptRow(3) : Floats{}};
      math::addToPatchSums(sums, dim, kept(Floats{} + 1), kept(values[i]), keptRow(0), d);
    }
  }
};

}  // namespace

std::vector<PatchTotals> fitTracks(Backend& backend, const TrackedLevel& level,
                                   const std::vector<math::Track>& tracks) {
  int runsOfEach = 1, mostPoints = 0;
  for (const math::Track& track : tracks) {
    const math::int4 patch = track.pairs.patchSize;
    runsOfEach = std::max(runsOfEach, track.pairs.runs);
    mostPoints = std::max(mostPoints, patch[0] * patch[1] * patch[2]);
  }
  std::vector<TotalsOfRun> runs(tracks.size() * runsOfEach);
  if (kernels::FitTracks kernel{backend,
                                programWith({"Components/Series/Track.cl"}, {{"DIM", level.dimension}})}) {
    const Buffer stored = backend.upload(tracks),
                 totals = backend.allocate(runs.size() * sizeof(TotalsOfRun));
    kernel.set("tracks"_arg = stored, "runs"_arg = runsOfEach, "corners"_arg = level.corners,
               "patches"_arg = level.patches, "frames"_arg = level.frames, "totals"_arg = totals);
    kernel.withWork(runs.size(), math::PatchesPerRun, mostPoints, splineWork);
    kernel.launchGroups(runs.size(), math::PatchesPerRun);
    backend.read(totals, std::as_writable_bytes(std::span(runs)));
    return totalsOf(runs, runsOfEach);
  }
  const std::vector<math::int4> points = pointsOfPatch(tracks.front().pairs.patchSize);
  parallelFor(std::ssize(runs), 1, [&](int64_t begin, int64_t end) {
    for (int64_t run = begin; run < end; ++run) {
      const NativeTrack track{tracks[run / runsOfEach], points, level.corners.host<float4>(),
                              level.patches.host<float>(), level.frames.host<float>()};
      withDimension(level.dimension, [&](auto dim) {
        withPacks([&](auto width) {
          track.total<dim, width>(static_cast<int>(run % runsOfEach), runs[run].data());
        });
      });
    }
  });
  return totalsOf(runs, runsOfEach);
}

}  // namespace warpix
