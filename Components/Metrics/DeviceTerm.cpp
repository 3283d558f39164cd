// Enqueues the kernels of SampledTerm.cl.

#include "Common/Base/Parallel.h"
#include "Common/Compute/Launch.h"
#include "Components/Metrics/LaunchMath.h"
#include "Components/Metrics/SampledTerm.h"

namespace warpix {
namespace {

constexpr int64_t largestBatch = int64_t{1} << 19;
// Fewer samples than this leave most of a GPU idle, so each launch is tuned for its latency.
constexpr int64_t fewSamples = 8192;
// Covers the local variables of the kernels that scatter.
constexpr size_t scratchBytes = 18 << 10, gridScratchBytes = 9 << 10;

opencl::ProgramSource programOf(const SampledMetric& metric, const LevelSetup& setup, bool hasLocalTable,
                                bool hasWindow) {
  const auto text = [](int value) { return std::to_string(value); };
  opencl::ProgramSource source;
  source.files = {metric.header, "Components/Metrics/SampledTerm.cl"};
  source.defines = {{"DIM", text(setup.dimension)},
                    {"BASIS_ORDER", text(setup.basisOrder)},
                    {"FIXED_ORDER", text(metric.bends ? 0 : setup.fixedOrder)},
                    {"MOVING_ORDER", text(metric.bends ? 0 : setup.movingOrder)},
                    {"DERIVATIVE_KIND", text(setup.derivativeKind)},
                    {"BENDS", text(metric.bends ? 1 : 0)},
                    {"DISTANCES", text(setup.measuresDistances ? 1 : 0)},
                    {"HAS_LINKS", text(setup.geometry.linkCount > 0 ? 1 : 0)},
                    {"LOCAL_TABLE", text(hasLocalTable ? 1 : 0)},
                    {"WINDOW", text(hasWindow ? 1 : 0)}};
  return source;
}

class DeviceTerm final : public Term {
 public:
  DeviceTerm(Backend& backend, const SampledMetric& metric, LevelSetup setup, TermBuffers buffers)
      : backend_(backend),
        queue_(*backend.queue()),
        setup_(std::move(setup)),
        buffers_(std::move(buffers)),
        bends_(metric.bends),
        cells_(metric.settings.histogram.cells),
        tableBytes_(metric.tableLength() * sizeof(float)),
        geometry_(backend.upload(std::vector{setup_.geometry})),
        settings_(backend.upload(std::vector{metric.settings})),
        counts_(backend.zeros(std::max(cells_, 1) * sizeof(int64_t) * 2)),
        partials_(backend.allocate(math::MaxPartialSums * sizeof(math::PartialSum))) {
    // On a CPU local memory is no faster, and each barrier adds seconds to the compilation.
    const bool isGpu = queue_.device().isGpu;
    if (!isGpu || tableBytes_ + scratchBytes > std::min<size_t>(queue_.device().localMemory, 48 << 10))
      globalTable_ = backend.zeros(tableBytes_);
    hasWindow_ = setup_.basisOrder != math::LinearBasis && isGpu && buffers_.samplesPerIteration > fewSamples;
    const opencl::ProgramSource program = programOf(metric, setup_, !globalTable_, hasWindow_);
    scatter_ = kernelOf(queue_, program, "scatterSamples");
    measure_ = kernelOf(queue_, program, "measureSamples");
    finish_ = kernelOf(queue_, program, "finishTerm");
  }

  void evaluate(const math::SampleSet& set, int resultIndex, Wanted wanted) override {
    reserve(set.count);
    const int64_t batch = std::min(set.count, capacity_);
    if (batch != tunedBatch_) tuneFor(batch);
    turn_ = 1 - turn_;
    measure_.set(0, set).set(4, turn_);
    for (int64_t first = 0; first < set.count; first += batch) {
      measure(first, std::min(batch, set.count - first), first == 0 ? math::StartsSum : math::AddsToSum);
    }
    if (wanted == Wanted::Value || globalTable_) {
      const size_t group = groupSizeFor(finish_, math::MaxScatterGroup);
      queue_.launch(finish_.set(0, resultIndex).set(1, turn_), {group}, {group});
    }
    if (wanted == Wanted::Value) return;

    scatter_.set(0, resultIndex).set(1, turn_);
    for (int64_t first = 0; first < set.count; first += batch) {
      const int64_t count = std::min(batch, set.count - first);
      if (set.count > batch) measure(first, count, math::KeepsSum);
      queue_.launch(scatter_.set(9, static_cast<int>(count)),
                    {(ceilDiv(count, groupSamples_) + 1) * scatterGroup_}, {scatterGroup_});
    }
  }

 private:
  void measure(int64_t first, int64_t count, int summing) {
    measure_.set(1, first).set(2, static_cast<int>(count)).set(3, summing);
    queue_.launch(measure_, {partialCount_ * measureGroup_}, {measureGroup_});
  }

  void reserve(int64_t sampleCount) {
    if (std::min(sampleCount, affordable_) <= capacity_) return;
    const size_t bytesPerSample = sizeof(math::Sample) + (bends_ ? sizeof(math::Jet) : 0);
    const auto fitting = static_cast<int64_t>(backend_.availableMemory() / 4 / bytesPerSample);
    affordable_ = std::clamp<int64_t>(fitting, 1024, largestBatch);
    capacity_ = std::min(sampleCount, affordable_);
    samples_ = backend_.allocate(capacity_ * sizeof(math::Sample));
    if (bends_) forces_ = backend_.allocate(capacity_ * sizeof(math::Jet));
    tunedBatch_ = 0;
  }

  void tuneFor(int64_t batch) {
    const bool isSparse = queue_.device().isGpu && batch <= fewSamples;
    tuneMeasuring(batch, isSparse);
    tuneScattering(isSparse);
    tunedBatch_ = batch;
  }

  // Few samples run in small groups, to reach many compute units, and add straight to the global
  // histogram. Many samples would collide there, so each group fills its own first.
  void tuneMeasuring(int64_t batch, bool isSparse) {
    measureGroup_ = groupSizeFor(measure_, isSparse ? 32 : size_t{math::MaxMeasureGroup});
    partialCount_ = static_cast<int>(
        std::min<int64_t>(ceilDiv(batch, static_cast<int64_t>(measureGroup_)), math::MaxPartialSums));
    const bool fitsLocally = cells_ * sizeof(uint32_t) <= queue_.device().localMemory / 2;
    const int groupCells = !isSparse && fitsLocally ? cells_ : 0;
    measure_.bind(math::SampleSet{}, int64_t{0}, 0, 0, 0, groupCells,
                  opencl::LocalMemory{groupCells * sizeof(uint32_t)}, geometry_, settings_, setup_.fixed,
                  setup_.moving, setup_.fixedMask, setup_.movingMask, setup_.links, setup_.linkNodes,
                  buffers_.parameters, setup_.listedVoxels, setup_.movingVoxels, setup_.pointPairs, samples_,
                  forces_, counts_, partials_);
  }

  void tuneScattering(bool isSparse) {
    // Without a window the scratch holds one vector per work-item, and more of those finish sooner.
    scatterGroup_ = groupSizeFor(scatter_, size_t{math::MaxScatterGroup} * (isSparse && !hasWindow_ ? 2 : 1));
    const size_t wanted = setup_.basisOrder == math::LinearBasis ? size_t{math::MaxMeasureGroup}
                          : isSparse                             ? scatterGroup_ / math::ItemsPerSample
                                                                 : scatterGroup_;
    groupSamples_ = static_cast<int>(std::clamp<size_t>(wanted, 1, scatterGroup_));

    const auto bindBoth = [&](const auto& table) {
      finish_.bind(0, 0, partialCount_, geometry_, settings_, partials_, counts_, table, buffers_.results);
      scatter_.bind(0, 0, partialCount_, geometry_, settings_, partials_, counts_, table, buffers_.results, 0,
                    groupSamples_, buffers_.parameters, samples_, forces_, buffers_.gradientSums,
                    buffers_.firstNode, buffers_.nodeCount, buffers_.copies);
    };
    globalTable_ ? bindBoth(globalTable_) : bindBoth(opencl::LocalMemory{tableBytes_});
    if (!hasWindow_) return;
    const size_t spare = queue_.device().localMemory - gridScratchBytes - (globalTable_ ? 0 : tableBytes_);
    const size_t windowBytes = std::min<size_t>(spare, 24 << 10);
    scatter_.set(18, static_cast<int>(windowBytes / sizeof(int32_t)))
        .set(19, opencl::LocalMemory{windowBytes});
  }

  Backend& backend_;
  opencl::Queue& queue_;
  LevelSetup setup_;
  TermBuffers buffers_;
  bool bends_;
  int cells_;
  size_t tableBytes_;
  Buffer geometry_, settings_, counts_, partials_, samples_, forces_;
  Buffer globalTable_;      // unless each group makes its own in local memory
  bool hasWindow_ = false;  // see ScatterGrid.cl
  opencl::Kernel measure_, finish_, scatter_;
  int64_t capacity_ = 0, affordable_ = largestBatch, tunedBatch_ = 0;
  size_t measureGroup_ = 1, scatterGroup_ = 1;
  int partialCount_ = 1, groupSamples_ = 1;
  int turn_ = 0;  // which of the two histograms is in use
};

}  // namespace

std::unique_ptr<Term> makeDeviceTerm(Backend& backend, const SampledMetric& metric, const LevelSetup& setup,
                                     const TermBuffers& buffers) {
  return std::make_unique<DeviceTerm>(backend, metric, setup, buffers);
}

}  // namespace warpix
