// Enqueues the kernels of SampledTerm.cl.

#include "Common/Launch.h"
#include "Common/Parallel.h"
#include "Components/Metrics/SampledTerm.h"

namespace warpix {
namespace {

enum TallyMode : int { StartsTally, AddsToTally, KeepsTally };

constexpr int64_t largestBatch = int64_t{1} << 19;
constexpr int64_t smallestGroup = 32;

opencl::ProgramSource programOf(const SampledMetric& metric, const LevelScene& scene) {
  const auto text = [](int value) { return std::to_string(value); };
  opencl::ProgramSource source;
  source.files = {metric.header, "Components/Metrics/SampledTerm.cl"};
  source.defines = {{"DIM", text(scene.dimension)},
                    {"BASIS_ORDER", text(scene.basisOrder)},
                    {"FIXED_ORDER", text(metric.bends ? 0 : scene.fixedOrder)},
                    {"MOVING_ORDER", text(metric.bends ? 0 : scene.movingOrder)},
                    {"BENDS", text(metric.bends ? 1 : 0)},
                    {"HAS_LINKS", text(scene.geometry.linkCount > 0 ? 1 : 0)}};
  return source;
}

class DeviceTerm final : public Term {
 public:
  DeviceTerm(Backend& backend, const SampledMetric& metric, LevelScene scene, TermBuffers buffers)
      : backend_(backend),
        queue_(*backend.queue()),
        scene_(std::move(scene)),
        buffers_(std::move(buffers)),
        bends_(metric.bends),
        cells_(metric.settings.histogram.cells),
        geometry_(backend.upload(std::vector{scene_.geometry})),
        settings_(backend.upload(std::vector{metric.settings})),
        counts_(backend.zeros(std::max(cells_, 1) * sizeof(int64_t))),
        table_(backend.zeros(metric.tableLength() * sizeof(float))),
        measure_(queue_.kernel(programOf(metric, scene_), "measureSamples")),
        finish_(queue_.kernel(programOf(metric, scene_), "finishTerm")),
        spread_(queue_.kernel(programOf(metric, scene_), "spreadSamples")) {}

  void evaluate(const math::SampleSet& set, int resultIndex, Wanted wanted) override {
    reserve(set.count);
    const int64_t batch = std::min(set.count, capacity_);
    if (batch != tunedBatch_) tuneFor(batch);
    measure_.set(0, set);
    for (int64_t first = 0; first < set.count; first += batch) {
      measure(first, std::min(batch, set.count - first), first == 0 ? StartsTally : AddsToTally);
    }
    queue_.launch(finish_.set(0, resultIndex), {finishGroup()}, {finishGroup()});
    if (wanted == Wanted::Value) return;

    const int64_t itemsPerSample = scene_.basisOrder == math::LinearBasis ? 1 : 16;
    for (int64_t first = 0; first < set.count; first += batch) {
      const int64_t count = std::min(batch, set.count - first);
      if (set.count > batch) measure(first, count, KeepsTally);
      launchItems(queue_, spread_.set(0, resultIndex).set(1, static_cast<int>(count)),
                  count * itemsPerSample);
    }
  }

 private:
  size_t finishGroup() const { return groupSizeFor(finish_, 256); }

  void measure(int64_t first, int64_t count, TallyMode mode) {
    measure_.set(1, first).set(2, static_cast<int>(count)).set(3, static_cast<int>(mode));
    queue_.launch(measure_, {static_cast<size_t>(count)}, {measureGroup_});
  }

  void reserve(int64_t sampleCount) {
    if (std::min(sampleCount, affordable_) <= capacity_) return;
    const size_t bytesPerSample = sizeof(math::Sample) + (bends_ ? sizeof(math::Jet) : 0);
    const auto fitting = static_cast<int64_t>(backend_.availableMemory() / 4 / bytesPerSample);
    affordable_ = std::clamp<int64_t>(fitting, 1024, largestBatch);
    capacity_ = std::min(sampleCount, affordable_);
    samples_ = backend_.allocate(capacity_ * sizeof(math::Sample));
    if (bends_) pulls_ = backend_.allocate(capacity_ * sizeof(math::Jet));
    const auto group = static_cast<int64_t>(groupSizeFor(measure_, smallestGroup));
    tallies_ = backend_.allocate(ceilDiv(capacity_, group) * sizeof(math::Tally));
    tunedBatch_ = 0;
  }

  // Few samples run in small groups, to reach many compute units, and add straight to the global
  // histogram. Many samples would collide there, so each group fills its own first.
  void tuneFor(int64_t batch) {
    const bool isSparse = queue_.device().isGpu && batch <= 8192;
    measureGroup_ = groupSizeFor(measure_, isSparse ? smallestGroup : 128);
    const bool fitsLocally = cells_ * sizeof(uint32_t) <= queue_.device().localMemory / 2;
    const int groupCells = !isSparse && fitsLocally ? cells_ : 0;
    const auto groups = static_cast<int>(ceilDiv(batch, static_cast<int64_t>(measureGroup_)));
    measure_.bind(math::SampleSet{}, int64_t{0}, 0, 0, groupCells,
                  opencl::LocalMemory{std::max(groupCells, 1) * sizeof(uint32_t)}, geometry_, settings_,
                  scene_.fixed, scene_.moving, scene_.fixedMask, scene_.movingMask, scene_.links,
                  scene_.linkNodes, buffers_.parameters, scene_.listedVoxels, samples_, pulls_, counts_,
                  tallies_);
    finish_.bind(0, groups, geometry_, settings_, tallies_, counts_, table_, buffers_.results);
    spread_.bind(0, 0, geometry_, settings_, buffers_.parameters, samples_, pulls_, table_, buffers_.results,
                 buffers_.gradientSums, buffers_.firstNode, buffers_.nodeCount, buffers_.copies);
    tunedBatch_ = batch;
  }

  Backend& backend_;
  opencl::Queue& queue_;
  LevelScene scene_;
  TermBuffers buffers_;
  bool bends_;
  int cells_;
  Buffer geometry_, settings_, counts_, table_, samples_, pulls_, tallies_;
  opencl::Kernel measure_, finish_, spread_;
  int64_t capacity_ = 0, affordable_ = largestBatch, tunedBatch_ = 0;
  size_t measureGroup_ = 1;
};

}  // namespace

std::unique_ptr<Term> makeDeviceTerm(Backend& backend, const SampledMetric& metric, const LevelScene& scene,
                                     const TermBuffers& buffers) {
  return std::make_unique<DeviceTerm>(backend, metric, scene, buffers);
}

}  // namespace warpix
