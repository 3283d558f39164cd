// Enqueues the kernels of Series.cl.

#include "Common/Base/Parallel.h"
#include "Components/Metrics/Series/Series.cl.h"
#include "Components/Metrics/Series/SeriesTerm.h"

namespace warpix {
namespace {

opencl::ProgramSource programOf(const SeriesMetric& metric, const LevelSetup& setup) {
  return programWith({metric.formulas.header, "Components/Metrics/Series/Series.cl"},
                     {{"DIM", setup.dimension},
                      {"BASIS_ORDER", setup.basisOrder},
                      {"FIXED_ORDER", metric.kind == math::ComparesValues ? setup.fixedOrder : 0},
                      {"MOVING_ORDER", metric.kind == math::MeasuresDisplacement ? 0 : setup.movingOrder},
                      {"HAS_LINKS", !setup.series->links.empty()},
                      {"KIND", metric.kind}});
}

class DevicePasses final : public SeriesPasses {
 public:
  DevicePasses(Backend& backend, const SeriesMetric& metric, LevelSetup setup, TermBuffers buffers)
      : backend_(backend),
        setup_(std::move(setup)),
        shape_(setup_.series->geometry),
        buffers_(std::move(buffers)),
        slots_(math::slotsOf(metric.choice)),
        geometry_(backend.upload(std::vector{shape_})),
        frames_(backend.upload(setup_.series->frames)),
        settings_(backend.upload(std::vector{metric.formulas.settings})),
        counts_(backend.zeros(std::max(metric.formulas.settings.histogram.cells, 1) * sizeof(int64_t))),
        table_(backend.zeros(metric.formulas.tableLength() * sizeof(float))),
        nodes_(isParametrised() ? backend.allocate(buffers_.parameters.size()) : buffers_.parameters) {
    if (!setup_.series->links.empty()) {
      links_ = backend.upload(setup_.series->links);
      linkNodes_ = backend.upload(setup_.series->linkNodes);
    }
    const opencl::ProgramSource program = programOf(metric, setup_);
    const auto load = [&](auto&... kernel) { ((kernel = {backend, program}), ...); };
    load(draw_, measure_, summarise_, finish_, scatter_);
    if (isParametrised()) {
      load(expand_, contract_);
      expand_.set("layers"_arg = shape_.layers, "parametrisation"_arg = shape_.parametrisation,
                  "parameters"_arg = buffers_.parameters, "nodes"_arg = nodes_);
      contract_.set("layers"_arg = shape_.layers, "parametrisation"_arg = shape_.parametrisation,
                    "parameters"_arg = buffers_.parameters, "gradient"_arg = buffers_.gradientSums,
                    "firstNode"_arg = buffers_.firstNode);
    }
    if (metric.kind == math::MeasuresCorrelations) {
      moments_ = backend.allocate(momentCount() * sizeof(float));
      mixing_ = backend.allocate(momentCount() * sizeof(float));
      load(centre_, sumProducts_, mix_);
    }
    if (metric.keepsAverageAtZero) {
      load(subtractAverage_);
      subtractAverage_.set("layers"_arg = shape_.layers, "nodesPerLayer"_arg = shape_.nodesPerLayer,
                           "gradient"_arg = buffers_.gradientSums, "firstNode"_arg = buffers_.firstNode);
    }
  }

  void measure(const math::SampleSet& set, const math::PairBatch& batch, math::Summing summing) override {
    // Few samples run in small groups, to reach many compute units.
    const size_t group = summarise_.groupSize(32);
    if (summing == math::StartsSum) {
      partialCount_ = static_cast<int>(ceilDiv(batch.width, static_cast<int64_t>(group)));
      reserve(partials_, partialCount_ * sizeof(math::PartialSum));
      reserve(pairs_, bytesOf(batch));
      if (isParametrised()) expand_.launchItems(shape_.layers);
    }
    const auto withSetup = [&](auto& kernel) -> auto& {
      return kernel.set("batch"_arg = batch, "memory"_arg = pairs_, "setups"_arg = geometry_,
                        "frames"_arg = frames_, "fixed"_arg = setup_.fixed, "moving"_arg = setup_.moving,
                        "fixedMask"_arg = setup_.fixedMask, "movingMask"_arg = setup_.movingMask,
                        "links"_arg = links_, "linkNodes"_arg = linkNodes_, "nodes"_arg = nodes_,
                        "listedVoxels"_arg = setup_.listedVoxels);
    };
    withSetup(draw_).set("set"_arg = set).launchItems(batch.width, group);
    withSetup(measure_).withWork(pairCount(batch), 4 * splineWork).launchItems(pairCount(batch));
    summarise_.set("batch"_arg = batch, "memory"_arg = pairs_, "summing"_arg = summing,
                   "allSettings"_arg = settings_, "counts"_arg = counts_, "partials"_arg = partials_);
    summarise_.launchItems(batch.width, group);
  }

  std::vector<float> moments(const math::PairBatch& batch) override {
    const size_t group = backend_.queue()->device().isGpu ? 64 : 1;
    const int64_t tiles = ceilDiv(slots_, math::ProductTile);
    centre_.set("batch"_arg = batch, "memory"_arg = pairs_, "moments"_arg = moments_);
    centre_.launchGroups(slots_, group);
    sumProducts_.set("batch"_arg = batch, "memory"_arg = pairs_, "moments"_arg = moments_);
    sumProducts_.withWork(pairCount(batch), slots_, registerWork).launchGroups(tiles * tiles, group);
    return backend_.download<float>(moments_, momentCount());
  }

  void setMixing(const std::vector<float>& mixing) override {
    backend_.write(mixing_, std::as_bytes(std::span(mixing)));
  }

  void finish(int resultIndex, float hostValue, float largestMixed) override {
    finish_.set("resultIndex"_arg = resultIndex, "partialCount"_arg = partialCount_,
                "hostValue"_arg = hostValue, "mostMixed"_arg = largestMixed * static_cast<float>(slots_),
                "requiredShare"_arg = shape_.requiredShare, "allSettings"_arg = settings_,
                "partials"_arg = partials_, "counts"_arg = counts_, "table"_arg = table_,
                "results"_arg = buffers_.results);
    finish_.launchGroups(1);
  }

  void scatter(const math::PairBatch& batch, int resultIndex) override {
    if (mixing_)
      mix_.set("batch"_arg = batch, "memory"_arg = pairs_, "mixing"_arg = mixing_)
          .withWork(pairCount(batch), slots_, registerWork)
          .launchItems(ceilDiv(slots_, math::MixedStrip) * batch.width / 4, 64);
    scatter_.set("batch"_arg = batch, "memory"_arg = pairs_, "resultIndex"_arg = resultIndex,
                 "setups"_arg = geometry_, "frames"_arg = frames_, "allSettings"_arg = settings_,
                 "table"_arg = table_, "results"_arg = buffers_.results,
                 "gradient"_arg = buffers_.gradientSums, "firstNode"_arg = buffers_.firstNode);
    scatter_.withWork(pairCount(batch), 4 * splineWork).launchItems(math::ItemsPerSample * pairCount(batch));
  }

  void conclude() override {
    if (isParametrised()) contract_.launchItems(shape_.layers);
    if (subtractAverage_) subtractAverage_.launchItems(4 * shape_.nodesPerLayer);
  }

 private:
  bool isParametrised() const { return shape_.parametrisation != math::ParametersAreNodes; }
  size_t momentCount() const { return static_cast<size_t>(slots_) * (slots_ + 1) + 1; }
  int64_t pairCount(const math::PairBatch& batch) const { return int64_t{batch.width} * slots_; }

  void reserve(Buffer& buffer, size_t bytes) {
    if (buffer.size() >= bytes) return;
    buffer = {};
    buffer = backend_.allocate(bytes);
  }

  Backend& backend_;
  LevelSetup setup_;
  const math::SeriesSetup& shape_;
  TermBuffers buffers_;
  int slots_, partialCount_ = 0;
  Buffer geometry_, frames_, settings_, counts_, table_, nodes_, links_, linkNodes_, pairs_, partials_,
      moments_, mixing_;
  kernels::ExpandLayers expand_;
  kernels::DrawSamples draw_;
  kernels::MeasurePairs measure_;
  kernels::SummariseSamples summarise_;
  kernels::CentreValues centre_;
  kernels::SumProducts sumProducts_;
  kernels::MixPairs mix_;
  kernels::FinishSeries finish_;
  kernels::ScatterPairs scatter_;
  kernels::ContractLayers contract_;
  kernels::SubtractAverage subtractAverage_;
};

}  // namespace

std::unique_ptr<SeriesPasses> makeDevicePasses(Backend& backend, const SeriesMetric& metric,
                                               const LevelSetup& setup, const TermBuffers& buffers) {
  return std::make_unique<DevicePasses>(backend, metric, setup, buffers);
}

}  // namespace warpix
