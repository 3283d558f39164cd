// Enqueues the kernels of Series.cl.

#include "Common/Launch.h"
#include "Common/Parallel.h"
#include "Components/Metrics/Series/SeriesTerm.h"

namespace warpix {
namespace {

opencl::ProgramSource programOf(const SeriesMetric& metric, const LevelScene& scene) {
  const auto text = [](int value) { return std::to_string(value); };
  opencl::ProgramSource source;
  source.files = {metric.formulas.header, "Components/Metrics/Series/Series.cl"};
  source.defines = {{"DIM", text(scene.dimension)},
                    {"BASIS_ORDER", text(scene.basisOrder)},
                    {"FIXED_ORDER", text(metric.kind == math::ComparesValues ? scene.fixedOrder : 0)},
                    {"MOVING_ORDER", text(metric.kind == math::MeasuresDisplacement ? 0 : scene.movingOrder)},
                    {"HAS_LINKS", text(scene.series->links.empty() ? 0 : 1)},
                    {"KIND", text(metric.kind)}};
  return source;
}

class DevicePasses final : public SeriesPasses {
 public:
  DevicePasses(Backend& backend, const SeriesMetric& metric, LevelScene scene, TermBuffers buffers)
      : backend_(backend),
        queue_(*backend.queue()),
        scene_(std::move(scene)),
        shape_(scene_.series->geometry),
        buffers_(std::move(buffers)),
        slots_(math::slotsOf(metric.choice)),
        geometry_(backend.upload(std::vector{shape_})),
        frames_(backend.upload(scene_.series->frames)),
        settings_(backend.upload(std::vector{metric.formulas.settings})),
        counts_(backend.zeros(std::max(metric.formulas.settings.histogram.cells, 1) * sizeof(int64_t))),
        table_(backend.zeros(metric.formulas.tableLength() * sizeof(float))),
        nodes_(isParametrised() ? backend.allocate(buffers_.parameters.size()) : buffers_.parameters) {
    if (!scene_.series->links.empty()) {
      links_ = backend.upload(scene_.series->links);
      linkNodes_ = backend.upload(scene_.series->linkNodes);
    }
    const opencl::ProgramSource program = programOf(metric, scene_);
    const auto kernel = [&](const char* name) { return kernelOf(queue_, program, name); };
    draw_ = kernel("drawSamples");
    measure_ = kernel("measurePairs");
    summarise_ = kernel("summariseSamples");
    finish_ = kernel("finishSeries");
    spread_ = kernel("spreadPairs");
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

  void measure(const math::SampleSet& set, const math::PairBatch& batch, Tallying tallying) override {
    // Few samples run in small groups, to reach many compute units.
    const size_t group = groupSizeFor(summarise_, 32), width = batch.width;
    if (tallying == Tallying::Starts) {
      tallyCount_ = static_cast<int>(ceilDiv(batch.width, static_cast<int64_t>(group)));
      reserve(tallies_, tallyCount_ * sizeof(math::Tally));
      reserve(pairs_, bytesOf(batch));
      if (isParametrised()) launchItems(queue_, expand_, shape_.layers);
    }
    const auto withScene = [&](opencl::Kernel& kernel, const auto&... first) -> opencl::Kernel& {
      return kernel.bind(batch, pairs_, first..., geometry_, frames_, scene_.fixed, scene_.moving,
                         scene_.fixedMask, scene_.movingMask, links_, linkNodes_, nodes_,
                         scene_.listedVoxels);
    };
    queue_.launch(withScene(draw_, set), {width}, {groupSizeFor(draw_, group)});
    launchItems(queue_, withScene(measure_), pairCount(batch));
    queue_.launch(summarise_.bind(batch, pairs_, static_cast<int>(tallying), settings_, counts_, tallies_),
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
    finish_.bind(resultIndex, tallyCount_, hostValue, largestMixed * static_cast<float>(slots_),
                 shape_.requiredShare, settings_, tallies_, counts_, table_, buffers_.results);
    queue_.launch(finish_, {group}, {group});
  }

  void spread(const math::PairBatch& batch, int resultIndex) override {
    if (mixing_) launchItems(queue_, mix_.bind(batch, pairs_, mixing_), pairCount(batch) / 4);
    spread_.bind(batch, pairs_, resultIndex, geometry_, frames_, settings_, table_, buffers_.results,
                 buffers_.gradientSums, buffers_.firstNode);
    launchItems(queue_, spread_, 16 * pairCount(batch));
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
  LevelScene scene_;
  const math::SeriesScene& shape_;
  TermBuffers buffers_;
  int slots_, tallyCount_ = 0;
  Buffer geometry_, frames_, settings_, counts_, table_, nodes_, links_, linkNodes_, pairs_, tallies_,
      moments_, mixing_;
  opencl::Kernel expand_, draw_, measure_, summarise_, sumMoments_, mix_, finish_, spread_, contract_;
  std::optional<opencl::Kernel> subtractAverage_;
};

}  // namespace

std::unique_ptr<SeriesPasses> makeDevicePasses(Backend& backend, const SeriesMetric& metric,
                                               const LevelScene& scene, const TermBuffers& buffers) {
  return std::make_unique<DevicePasses>(backend, metric, scene, buffers);
}

}  // namespace warpix
