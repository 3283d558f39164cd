// Enqueues the kernels of SampledTerm.cl.

#include "Common/Base/Parallel.h"
#include "Components/Metrics/DevicePoses.h"
#include "Components/Metrics/SampledTerm.cl.h"
#include "Components/Metrics/SampledTerm.h"

namespace warpix {
namespace {

constexpr int64_t largestBatch = int64_t{1} << 19;
// Fewer samples than this leave most of a GPU idle, so each launch is tuned for its latency.
constexpr int64_t fewSamples = 8192;
// Covers the local variables of the kernels that scatter.
constexpr size_t scratchBytes = 18 << 10, gridScratchBytes = 9 << 10;

// On a CPU local memory is no faster, and each barrier adds seconds to the compilation.
bool hasLocalTable(const SampledMetric& metric, const opencl::DeviceInfo& device) {
  return device.isGpu && metric.tableLength() * sizeof(float) + scratchBytes <=
                             std::min<size_t>(device.localMemory, 48 << 10);
}

bool hasWindow(const TermOutline& term) {
  return math::isGridBasis(term.setup.basisOrder) && term.device.isGpu &&
         term.samplesPerIteration > fewSamples;
}

opencl::ProgramSource programOf(const SampledMetric& metric, const TermOutline& term) {
  const LevelSetup& setup = term.setup;
  return programWith({metric.header, "Components/Metrics/SampledTerm.cl"},
                     {{"DIM", setup.dimension},
                      {"BASIS_ORDER", setup.basisOrder},
                      {"FIXED_ORDER", metric.bends ? 0 : setup.fixedOrder},
                      {"MOVING_ORDER", metric.bends ? 0 : setup.movingOrder},
                      {"DERIVATIVE_KIND", setup.derivativeKind},
                      {"BENDS", metric.bends},
                      {"BY_VOLUME", metric.weighsByVolume},
                      {"DISTANCES", setup.measuresDistances},
                      {"HAS_LINKS", setup.geometry.linkCount > 0},
                      {"LOCAL_TABLE", hasLocalTable(metric, term.device)},
                      {"WINDOW", hasWindow(term)}});
}

opencl::Slab* slabOf(const Buffer& buffer) {
  const opencl::Slab::Piece* piece = deviceBufferOf(buffer)->piece();
  return piece != nullptr ? piece->slab : nullptr;
}

class DeviceTerm final : public Term {
 public:
  DeviceTerm(Backend& backend, const SampledMetric& metric, LevelSetup setup, TermBuffers buffers)
      : backend_(backend),
        queue_(*backend.queue()),
        metric_(metric),
        setup_(std::move(setup)),
        buffers_(std::move(buffers)),
        measurer_(metric.measurer),
        hasJets_(metric.hasJets()),
        cells_(metric.settings.histogram.cells),
        tableBytes_(metric.tableLength() * sizeof(float)),
        slab_(slabOf(buffers_.parameters)) {
    const opencl::Queue::InSlab inSlab(queue_, slab_);
    constants_ = backend.upload(std::vector{math::TermConstants{setup_.geometry, metric.settings}});
    counts_ = backend.zeros(std::max(cells_, 1) * sizeof(int64_t) * 2);
    partials_ = backend.allocate(math::MaxPartialSums * sizeof(math::PartialSum));
    if (queue_.isShared(slab_)) copyInputsToSlab();
    const TermOutline outline{queue_.device(), setup_, buffers_.samplesPerIteration};
    if (!hasLocalTable(metric, queue_.device())) globalTable_ = backend.zeros(tableBytes_);
    hasWindow_ = hasWindow(outline);
    const opencl::ProgramSource program = programOf(metric, outline);
    withScatter([&](auto& kernel) { kernel = {backend, program}; });
    measure_ = {backend, program};
    finish_ = {backend, program};
  }

  void evaluate(const math::SampleSet& set, int resultIndex, Wanted wanted) override {
    const int64_t batch = measurer_ ? adopt(measurer_->measure(set, wanted), set.count) : measureAll(set);
    if (wanted == Wanted::Value || globalTable_)
      finish_.set("resultIndex"_arg = resultIndex, "turn"_arg = turn_).launchGroups(1, math::MaxScatterGroup);
    if (wanted == Wanted::Value) return;

    for (int64_t first = 0; first < set.count; first += batch) {
      const int64_t count = std::min(batch, set.count - first);
      if (set.count > batch) measure(first, count, math::KeepsSum);
      withScatter([&](auto& kernel) {
        kernel.set("resultIndex"_arg = resultIndex, "turn"_arg = turn_,
                   "count"_arg = static_cast<int>(count));
        kernel.launchGroups(ceilDiv(count, groupSamples_) + 1, scatterGroup_);
      });
    }
  }

  bool evaluateTogether(const math::SampleSet& set, const Poses& poses) override {
    if (!DevicePoses::serves(metric_, {queue_.device(), setup_, buffers_.samplesPerIteration})) return false;
    if (!poses_) poses_.emplace(backend_, metric_, setup_, buffers_, constants_);
    poses_->evaluate(set, poses);
    return true;
  }

 private:
  template <class Use>
  void withScatter(const Use& use) {
    hasWindow_ ? use(windowedScatter_) : use(scatter_);
  }

  // These two return the size of a batch.
  int64_t measureAll(const math::SampleSet& set) {
    reserve(set.count);
    const int64_t batch = std::min(set.count, capacity_);
    if (batch != tunedBatch_) tuneFor(batch);
    turn_ = 1 - turn_;
    measure_.set("givenSet"_arg = set, "turn"_arg = turn_);
    for (int64_t first = 0; first < set.count; first += batch) {
      measure(first, std::min(batch, set.count - first), first == 0 ? math::StartsSum : math::AddsToSum);
    }
    return batch;
  }

  int64_t adopt(const SetMeasurer::Measured& measured, int64_t count) {
    samples_ = measured.samples;
    partials_ = measured.partials;
    partialCount_ = measured.partialCount;
    withScatter([&](auto& kernel) { tuneScattering(kernel, areFew(count)); });
    return count;
  }

  bool areFew(int64_t samples) const { return queue_.device().isGpu && samples <= fewSamples; }

  // A launch that is shared reaches nothing else.
  void copyInputsToSlab() {
    if (setup_.derivativeKind == math::SplineDerivatives) setup_.movingVoxels = {};
    for (Buffer* input :
         {&setup_.fixed, &setup_.moving, &setup_.fixedMask, &setup_.movingMask, &setup_.links,
          &setup_.linkNodes, &setup_.listedVoxels, &setup_.movingVoxels, &setup_.pointPairs}) {
      if (!slab_->hasRoomFor(input->size())) continue;
      const Buffer copy = backend_.allocate(input->size());
      backend_.copy(*input, copy);
      *input = copy;
    }
  }

  void measure(int64_t first, int64_t count, math::Summing summing) {
    measure_.set("first"_arg = first, "count"_arg = static_cast<int>(count), "summing"_arg = summing);
    measure_.launchGroups(partialCount_, measureGroup_);
  }

  void reserve(int64_t sampleCount) {
    if (std::min(sampleCount, affordable_) <= capacity_) return;
    const size_t bytesPerSample = sizeof(math::Sample) + (hasJets_ ? sizeof(math::Jet) : 0);
    const auto fitting = static_cast<int64_t>(backend_.availableMemory() / 4 / bytesPerSample);
    affordable_ = std::clamp<int64_t>(fitting, 1024, largestBatch);
    capacity_ = std::min(sampleCount, affordable_);
    const opencl::Queue::InSlab inSlab(queue_, slab_);
    samples_ = backend_.allocate(capacity_ * sizeof(math::Sample));
    if (hasJets_) forces_ = backend_.allocate(capacity_ * sizeof(math::Jet));
    tunedBatch_ = 0;
  }

  void tuneFor(int64_t batch) {
    const bool isSparse = areFew(batch);
    tuneMeasuring(batch, isSparse);
    withScatter([&](auto& kernel) { tuneScattering(kernel, isSparse); });
    tunedBatch_ = batch;
  }

  // Few samples run in small groups, to reach many compute units, and add straight to the global
  // histogram. Many samples would collide there, so each group fills its own first.
  void tuneMeasuring(int64_t batch, bool isSparse) {
    measureGroup_ = measure_.groupSize(isSparse ? 32 : size_t{math::MaxMeasureGroup});
    partialCount_ = static_cast<int>(
        std::min<int64_t>(ceilDiv(batch, static_cast<int64_t>(measureGroup_)), math::MaxPartialSums));
    const bool fitsLocally = cells_ * sizeof(uint32_t) <= queue_.device().localMemory / 2;
    const int groupCells = !isSparse && fitsLocally ? cells_ : 0;
    measure_.set(
        "groupCells"_arg = groupCells, "groupCounts"_arg = opencl::LocalMemory{groupCells * sizeof(uint32_t)},
        "constants"_arg = constants_, "fixed"_arg = setup_.fixed, "moving"_arg = setup_.moving,
        "fixedMask"_arg = setup_.fixedMask, "movingMask"_arg = setup_.movingMask, "links"_arg = setup_.links,
        "linkNodes"_arg = setup_.linkNodes, "parameters"_arg = buffers_.parameters,
        "listedVoxels"_arg = setup_.listedVoxels, "movingVoxels"_arg = setup_.movingVoxels,
        "pointPairs"_arg = setup_.pointPairs, "samples"_arg = samples_, "forces"_arg = forces_,
        "bothCounts"_arg = counts_, "partials"_arg = partials_);
  }

  void tuneScattering(auto& scatter, bool isSparse) {
    // Without a window the scratch holds one vector per work-item, and more of those finish sooner.
    scatterGroup_ = scatter.groupSize(size_t{math::MaxScatterGroup} * (isSparse && !hasWindow_ ? 2 : 1));
    const size_t wanted = setup_.basisOrder == math::LinearBasis ? size_t{math::MaxMeasureGroup}
                          : isSparse                             ? scatterGroup_ / math::ItemsPerSample
                                                                 : scatterGroup_;
    groupSamples_ = static_cast<int>(std::clamp<size_t>(wanted, 1, scatterGroup_));

    const auto setFinishing = [&](auto& kernel) {
      kernel.set("partialCount"_arg = partialCount_, "constants"_arg = constants_, "partials"_arg = partials_,
                 "bothCounts"_arg = counts_, "results"_arg = buffers_.results);
      globalTable_ ? kernel.set("table"_arg = globalTable_)
                   : kernel.set("table"_arg = opencl::LocalMemory{tableBytes_});
    };
    setFinishing(finish_);
    setFinishing(scatter);
    scatter.set("groupSamples"_arg = groupSamples_, "parameters"_arg = buffers_.parameters,
                "samples"_arg = samples_, "forces"_arg = forces_, "gradient"_arg = buffers_.gradientSums,
                "firstNode"_arg = buffers_.firstNode, "nodeCount"_arg = buffers_.nodeCount,
                "copies"_arg = buffers_.copies);
    if (!hasWindow_) return;
    const size_t spare = queue_.device().localMemory - gridScratchBytes - (globalTable_ ? 0 : tableBytes_);
    const size_t windowBytes = std::min<size_t>(spare, 24 << 10);
    windowedScatter_.set("windowLength"_arg = static_cast<int>(windowBytes / sizeof(int32_t)),
                         "window"_arg = opencl::LocalMemory{windowBytes});
  }

  Backend& backend_;
  opencl::Queue& queue_;
  SampledMetric metric_;
  LevelSetup setup_;
  TermBuffers buffers_;
  std::shared_ptr<SetMeasurer> measurer_;
  bool hasJets_;
  int cells_;
  size_t tableBytes_;
  opencl::Slab* slab_;  // of the parameters, if they are in one
  Buffer constants_, counts_, partials_, samples_, forces_;
  Buffer globalTable_;      // unless each group makes its own in local memory
  bool hasWindow_ = false;  // see ScatterGrid.cl
  kernels::MeasureSamples measure_;
  kernels::FinishTerm finish_;
  kernels::ScatterSamples scatter_;
  kernels::ScatterThroughWindow windowedScatter_;
  std::optional<DevicePoses> poses_;
  int64_t capacity_ = 0, affordable_ = largestBatch, tunedBatch_ = 0;
  size_t measureGroup_ = 1, scatterGroup_ = 1;
  int partialCount_ = 1, groupSamples_ = 1;
  int turn_ = 0;  // which of the two histograms is in use
};

}  // namespace

TermPrograms programsOf(const SampledMetric& metric) {
  return [metric](const TermOutline& term) {
    opencl::Programs programs{programOf(metric, term)};
    if (term.triesPoses && DevicePoses::serves(metric, term))
      programs.push_back(DevicePoses::program(metric, term.setup));
    return programs;
  };
}

std::unique_ptr<Term> makeDeviceTerm(Backend& backend, const SampledMetric& metric, const LevelSetup& setup,
                                     const TermBuffers& buffers) {
  return std::make_unique<DeviceTerm>(backend, metric, setup, buffers);
}

}  // namespace warpix
