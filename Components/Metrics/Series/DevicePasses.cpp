// Enqueues the kernels of Series.cl.

#include "Common/Base/Parallel.h"
#include "Common/Compute/Launch.h"
#include "Components/Metrics/Series/SeriesTerm.h"

namespace warpix {
namespace {

opencl::ProgramSource programOf(const SeriesMetric& metric, const LevelSetup& setup) {
  const auto text = [](int value) { return std::to_string(value); };
  opencl::ProgramSource source;
  source.files = {metric.formulas.header, "Components/Metrics/Series/Series.cl"};
  source.defines = {{"DIM", text(setup.dimension)},
                    {"BASIS_ORDER", text(setup.basisOrder)},
                    {"FIXED_ORDER", text(metric.kind == math::ComparesValues ? setup.fixedOrder : 0)},
                    {"MOVING_ORDER", text(metric.kind == math::MeasuresDisplacement ? 0 : setup.movingOrder)},
                    {"HAS_LINKS", text(setup.series->links.empty() ? 0 : 1)},
                    {"KIND", text(metric.kind)}};
  return source;
}

class DevicePasses final : public SeriesPasses {
 public:
  DevicePasses(Backend& backend, const SeriesMetric& metric, LevelSetup setup, TermBuffers buffers)
      : backend_(backend),
        queue_(*backend.queue()),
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
    const auto kernel = [&](const char* name) { return kernelOf(queue_, program, name); };
    draw_ = kernel("drawSamples");
    measure_ = kernel("measurePairs");
    summarise_ = kernel("summariseSamples");
    finish_ = kernel("finishSeries");
    scatter_ = kernel("scatterPairs");
    if (isParametrised()) {
      expand_ = kernel("expandLayers");
      expand_.bind(shape_.layers, shape_.parametrisation, buffers_.parameters, nodes_);
      contract_ = kernel("contractLayers");
      contract_.bind(shape_.layers, shape_.parametrisation, buffers_.parameters, buffers_.gradientSums,
                     buffers_.firstNode);
    }
    if (metric.kind == math::MeasuresEigenvalues) {
      moments_ = backend.allocate(momentCount() * sizeof(float));
      mixing_ = backend.allocate(momentCount() * sizeof(float));
      sumMoments_ = kernel("sumMoments");
      mix_ = kernel("mixPairs");
    }
    if (metric.keepsAverageAtZero) {
      subtractAverage_ = kernel("subtractAverage");
      subtractAverage_->bind(shape_.layers, shape_.nodesPerLayer, buffers_.gradientSums, buffers_.firstNode);
    }
  }

  void measure(const math::SampleSet& set, const math::PairBatch& batch, Summing summing) override {
    // Few samples run in small groups, to reach many compute units.
    const size_t group = groupSizeFor(summarise_, 32), width = batch.width;
    if (summing == Summing::Starts) {
      partialCount_ = static_cast<int>(ceilDiv(batch.width, static_cast<int64_t>(group)));
      reserve(partials_, partialCount_ * sizeof(math::PartialSum));
      reserve(pairs_, bytesOf(batch));
      if (isParametrised()) launchItems(queue_, expand_, shape_.layers);
    }
    const auto withSetup = [&](opencl::Kernel& kernel, const auto&... first) -> opencl::Kernel& {
      return kernel.bind(batch, pairs_, first..., geometry_, frames_, setup_.fixed, setup_.moving,
                         setup_.fixedMask, setup_.movingMask, links_, linkNodes_, nodes_,
                         setup_.listedVoxels);
    };
    queue_.launch(withSetup(draw_, set), {width}, {groupSizeFor(draw_, group)});
    launchItems(queue_, withSetup(measure_), pairCount(batch));
    queue_.launch(summarise_.bind(batch, pairs_, static_cast<int>(summing), settings_, counts_, partials_),
                  {width}, {group});
  }

  std::vector<float> moments(const math::PairBatch& batch) override {
    const size_t group = groupSizeFor(sumMoments_, queue_.device().isGpu ? 128 : 1);
    queue_.launch(sumMoments_.bind(batch, pairs_, moments_), {group * slots_ * slots_}, {group});
    return backend_.download<float>(moments_, momentCount());
  }

  void setMixing(const std::vector<float>& mixing) override {
    backend_.write(mixing_, std::as_bytes(std::span(mixing)));
  }

  void finish(int resultIndex, float hostValue, float largestMixed) override {
    const size_t group = groupSizeFor(finish_, 128);
    finish_.bind(resultIndex, partialCount_, hostValue, largestMixed * static_cast<float>(slots_),
                 shape_.requiredShare, settings_, partials_, counts_, table_, buffers_.results);
    queue_.launch(finish_, {group}, {group});
  }

  void scatter(const math::PairBatch& batch, int resultIndex) override {
    if (mixing_) launchItems(queue_, mix_.bind(batch, pairs_, mixing_), pairCount(batch) / 4);
    scatter_.bind(batch, pairs_, resultIndex, geometry_, frames_, settings_, table_, buffers_.results,
                  buffers_.gradientSums, buffers_.firstNode);
    launchItems(queue_, scatter_, 16 * pairCount(batch));
  }

  void conclude() override {
    if (isParametrised()) launchItems(queue_, contract_, shape_.layers);
    if (subtractAverage_) launchItems(queue_, *subtractAverage_, 4 * shape_.nodesPerLayer);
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
  opencl::Queue& queue_;
  LevelSetup setup_;
  const math::SeriesSetup& shape_;
  TermBuffers buffers_;
  int slots_, partialCount_ = 0;
  Buffer geometry_, frames_, settings_, counts_, table_, nodes_, links_, linkNodes_, pairs_, partials_,
      moments_, mixing_;
  opencl::Kernel expand_, draw_, measure_, summarise_, sumMoments_, mix_, finish_, scatter_, contract_;
  std::optional<opencl::Kernel> subtractAverage_;
};

}  // namespace

std::unique_ptr<SeriesPasses> makeDevicePasses(Backend& backend, const SeriesMetric& metric,
                                               const LevelSetup& setup, const TermBuffers& buffers) {
  return std::make_unique<DevicePasses>(backend, metric, setup, buffers);
}

}  // namespace warpix
