#include "Components/Metrics/DevicePoses.h"

#include "Common/Base/Parallel.h"

namespace warpix {
namespace {

// The most that a group's own histogram can count.
constexpr int64_t samplesPerGroup = 1024;

}  // namespace

bool DevicePoses::serves(const SampledMetric& metric, const TermOutline& term) {
  constexpr int mostCells = 1 << 14;
  return !metric.hasJets() && !metric.measurer && term.setup.features.empty() &&
         !term.setup.measuresDistances && metric.settings.histogram.cells <= mostCells &&
         term.samplesPerIteration <= samplesPerGroup * math::MaxPartialSums;
}

opencl::ProgramSource DevicePoses::program(const SampledMetric& metric, const LevelSetup& setup) {
  return programWith({metric.header, "Components/Metrics/Poses.cl"},
                     {{"DIM", setup.dimension},
                      {"BASIS_ORDER", setup.basisOrder},
                      {"FIXED_ORDER", setup.fixedOrder},
                      {"MOVING_ORDER", setup.movingOrder},
                      {"DERIVATIVE_KIND", int{math::SplineDerivatives}},
                      {"BENDS", 0},
                      {"BY_VOLUME", 0},
                      {"DISTANCES", 0},
                      {"HAS_LINKS", setup.geometry.linkCount > 0},
                      {"LOCAL_TABLE", 0}});
}

DevicePoses::DevicePoses(Backend& backend, const SampledMetric& metric, const LevelSetup& setup,
                         const TermBuffers& buffers, const Buffer& constants)
    : backend_(backend),
      cells_(metric.settings.histogram.cells),
      tableLength_(static_cast<int>(roundUp(static_cast<int64_t>(metric.tableLength()), 4))),
      measure_(backend, program(metric, setup)),
      finish_(backend, program(metric, setup)) {
  const int groupCells = cells_ * sizeof(uint32_t) <= backend.queue()->device().localMemory / 2 ? cells_ : 0;
  measure_.set("nodeCount"_arg = buffers.nodeCount, "groupCells"_arg = groupCells,
               "groupCounts"_arg = opencl::LocalMemory{groupCells * sizeof(uint32_t)},
               "constants"_arg = constants, "fixed"_arg = setup.fixed, "moving"_arg = setup.moving,
               "fixedMask"_arg = setup.fixedMask, "movingMask"_arg = setup.movingMask,
               "links"_arg = setup.links, "linkNodes"_arg = setup.linkNodes,
               "listedVoxels"_arg = setup.listedVoxels);
  finish_.set("tableLength"_arg = tableLength_, "constants"_arg = constants, "results"_arg = buffers.results);
}

void DevicePoses::evaluate(const math::SampleSet& set, const Poses& poses) {
  // The groups depend on the samples alone, so that a pose has the same value beside any others.
  const int64_t groups = std::max(ceilDiv(set.count, samplesPerGroup),
                                  std::min<int64_t>(ceilDiv(set.count, math::MaxMeasureGroup), 64));
  reserve(poses.count, groups);
  if (cells_ > 0) backend_.zero(counts_);
  const auto rows = static_cast<size_t>(poses.count);
  const size_t measuring = measure_.groupSize(math::MaxMeasureGroup),
               finishing = finish_.groupSize(math::MaxScatterGroup);
  measure_.set("set"_arg = set, "partialCount"_arg = static_cast<int>(groups), "poses"_arg = poses.nodes,
               "allCounts"_arg = counts_, "partials"_arg = partials_);
  measure_.withWork(rows, set.count, 2 * splineWork).launch({groups * measuring, rows}, {measuring, 1});
  finish_.set("firstResult"_arg = poses.firstResult, "resultStride"_arg = poses.resultStride,
              "partialCount"_arg = static_cast<int>(groups), "partials"_arg = partials_,
              "allCounts"_arg = counts_, "tables"_arg = tables_);
  finish_.launch({finishing, rows}, {finishing, 1});
}

void DevicePoses::reserve(int poses, int64_t groups) {
  const auto grow = [&](Buffer& buffer, size_t bytesPerPose) {
    if (buffer.size() < poses * bytesPerPose) buffer = backend_.allocate(poses * bytesPerPose);
  };
  grow(counts_, std::max(cells_, 1) * sizeof(int64_t));
  grow(partials_, groups * sizeof(math::PartialSum));
  grow(tables_, tableLength_ * sizeof(float));
}

}  // namespace warpix
