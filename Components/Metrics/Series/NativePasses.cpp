// Shares the pairs out among threads, such that their number changes no bit: partial sums are merged in block
// order, histograms are integers, and each layer of the gradient has one owner.

#include <algorithm>
#include <array>

#include "Common/Base/Parallel.h"
#include "Components/Metrics/NativeBlocks.h"
#include "Components/Metrics/NativeHistogram.h"
#include "Components/Metrics/Series/NativePairs.h"
#include "Components/Metrics/Series/Products.h"

namespace warpix {
namespace {

using math::float4;

// Of a multiple of four values.
float sumOf(const float* values, int count) {
  float4 sum{};
  for (int i = 0; i < count; i += 4) sum += math::loadFour(values + i);
  return math::sumOfLanes(sum, 4);
}

class NativePasses final : public SeriesPasses {
 public:
  NativePasses(SeriesMetric metric, LevelSetup setup, TermBuffers buffers)
      : metric_(std::move(metric)),
        formulas_(metric_.formulas),
        setup_(std::move(setup)),
        shape_(setup_.series->geometry),
        buffers_(std::move(buffers)),
        table_(formulas_.tableLength()),
        counts_(threadCount(), std::vector<int64_t>(roundUp(formulas_.settings.histogram.cells, 16))) {}

  void measure(const math::SampleSet& set, const math::PairBatch& batch, math::Summing summing) override {
    if (summing == math::StartsSum) start(batch);
    const PairContext context = contextOf(batch);
    std::vector<math::PartialSum> partials(ceilDiv(batch.width, columnsPerBlock), math::emptyPartial());
    forEachBlock(batch, [&](int part, int first, int end) {
      measureColumns(context, set, first, end);
      math::PartialSum& partial = partials[first / columnsPerBlock];
      withFastInstructions([&] {
        for (int column = first; column < end; ++column)
          samples_[column] =
              math::summariseSample(context.kind, setup_.basisOrder, &context.pairs, column, &partial);
      });
      if (summing == math::KeepsSum) return;
      const auto samples = std::span(samples_).subspan(first, end - first);
      formulas_.native.addSamples(formulas_.settings, samples, partial);
      if (!counts_[part].empty()) addToHistogram(formulas_.settings.histogram, samples, counts_[part].data());
    });
    if (summing == math::KeepsSum) return;
    for (const math::PartialSum& partial : partials) total_ = math::mergePartials(total_, partial);
  }

  std::vector<float> moments(const math::PairBatch& batch) override {
    const math::Pairs pairs = contextOf(batch).pairs;
    const int frames = pairs.slots;
    std::vector<float> moments(frames * (frames + 1) + 1);
    float* means = &moments[frames * frames];
    moments.back() = sumOf(pairs.extra, pairs.width);
    parallelFor(frames, 1 + 32768 / pairs.width, [&](int64_t begin, int64_t end) {
      for (int64_t a = begin; a < end; ++a)
        means[a] = sumOf(pairs.values + a * pairs.width, pairs.width) / std::max(moments.back(), 1.0F);
    });
    forEachBlock(batch, [&](int /*part*/, int first, int end) {
      for (int column = first; column < end; ++column) {
        float* row = deviations_.row(column);
        const float isValid = pairs.extra[column];
        for (int a = 0; a < frames; ++a)
          row[a] = (pairs.values[a * pairs.width + column] - means[a]) * isValid;
      }
    });
    const PanelMatrix<float> products = upperProducts(deviations_, deviations_, pairs.width, frames);
    for (int a = 0; a < frames; ++a)
      std::copy(products.row(a) + a, products.row(a) + frames, &moments[a * frames + a]);
    return moments;
  }

  void setMixing(const std::vector<float>& mixing) override { mixing_ = mixing; }

  void finish(int resultIndex, float hostValue, float /*largestMixed*/) override {
    std::vector<int64_t> counts(counts_.front().size());
    for (std::vector<int64_t>& own : counts_) {
      for (size_t cell = 0; cell < counts.size(); ++cell) counts[cell] += std::exchange(own[cell], 0);
    }
    const float value =
        formulas_.native.finish(formulas_.settings, {total_, counts.data(), table_.data(), 0, 1}).valueShare;
    buffers_.results.host<math::TermResult>()[resultIndex] =
        math::termResult(&total_, shape_.requiredShare, hostValue + value, 1);
  }

  void scatter(const math::PairBatch& batch, int resultIndex) override {
    if (buffers_.results.host<math::TermResult>()[resultIndex].isUsable == 0) return;
    const PairContext context = contextOf(batch);
    forEachBlock(batch, [&](int /*part*/, int first, int end) { weigh(context.pairs, first, end); });
    const int parts = partsFor(batch, shape_.layers);
    parallelParts(parts, [&](int part) {
      scatterOverLayers(context, static_cast<int>(partStart(shape_.layers, parts, part)),
                        static_cast<int>(partStart(shape_.layers, parts, part + 1)), gradient());
    });
  }

  void conclude() override {
    for (int layer = 0; !linear_.empty() && layer < shape_.layers; ++layer) {
      float4* own = gradient() + layer * math::LinearNodeCount;
      math::LinearNodes sums{{own[0], own[1], own[2], own[3]}};
      math::toFormGradient(shape_.parametrisation, parametersOf(layer), &sums);
      std::ranges::copy(sums.nodes, own);
    }
    if (!metric_.keepsAverageAtZero) return;
    parallelFor(shape_.nodesPerLayer, 1 + 8192 / shape_.layers,
                [&](int64_t begin, int64_t end) { subtractAverage(begin, end); });
  }

 private:
  float4* gradient() const { return buffers_.gradientSums.host<float4>() + buffers_.firstNode; }
  const float4* parametersOf(int layer) const {
    return buffers_.parameters.host<float4>() + layer * shape_.nodesPerLayer;
  }

  void start(const math::PairBatch& batch) {
    total_ = math::emptyPartial();
    memory_.resize(std::max(memory_.size(), bytesOf(batch) / sizeof(float4)));
    if (metric_.kind == math::MeasuresCorrelations && std::ssize(samples_) < batch.width)
      deviations_ = {batch.width, shape_.frames};
    samples_.resize(std::max<size_t>(samples_.size(), batch.width));
    if (shape_.parametrisation == math::ParametersAreNodes) return;
    linear_.resize(shape_.layers);
    for (int layer = 0; layer < shape_.layers; ++layer)
      linear_[layer] = math::formNodes(shape_.parametrisation, parametersOf(layer));
  }

  PairContext contextOf(const math::PairBatch& batch) {
    const SeriesLevel& series = *setup_.series;
    return {setup_,
            metric_.kind,
            {series.frames.data(), setup_.fixed.host<float>(), setup_.moving.host<float>(),
             setup_.fixedMask.host<uint8_t>(), setup_.movingMask.host<uint8_t>(), series.links.data(),
             series.linkNodes.data(), linear_.empty() ? parametersOf(0) : linear_.front().nodes,
             setup_.listedVoxels.host<uint32_t>()},
            batch,
            math::pairsIn(memory_.data(), &batch)};
  }

  // A thread needs a few hundred pairs to repay waking it.
  int partsFor(const math::PairBatch& batch, int64_t tasks) const {
    const int64_t pairs = int64_t{batch.count} * math::slotsOf(batch.choice);
    return static_cast<int>(std::clamp<int64_t>(pairs / 256, 1, std::min(tasks, std::ssize(counts_))));
  }

  template <class Visit>
  void forEachBlock(const math::PairBatch& batch, const Visit& visit) const {
    const int64_t blocks = ceilDiv(batch.width, columnsPerBlock);
    const int parts = partsFor(batch, blocks);
    parallelParts(parts, [&](int part) {
      for (int64_t block = partStart(blocks, parts, part); block < partStart(blocks, parts, part + 1);
           ++block) {
        const int first = static_cast<int>(block) * columnsPerBlock;
        visit(part, first, std::min(first + columnsPerBlock, batch.width));
      }
    });
  }

  void mix(const math::Pairs& pairs, int first, int end) const {
    const int frames = pairs.slots;
    const float* means = &mixing_[frames * frames];
    PanelMatrix<float> deviations(frames, panelWidth), mixed(frames, panelWidth);
    for (int column = first; column < end; column += panelWidth) {
      const int count = std::min(panelWidth, end - column);
      for (int a = 0; a < frames; ++a) {
        const float* values = pairs.values + a * pairs.width + column;
        auto* row = reinterpret_cast<float4*>(deviations.row(a));
        for (int i = 0; i < count; i += 4) row[i / 4] = math::loadFour(values + i) - means[a];
        std::fill_n(mixed.row(a), panelWidth, 0.0F);
      }
      addProduct({mixing_.data(), frames, 1, deviations.row(0), deviations.stride(), mixed.row(0),
                  mixed.stride(), frames, frames});
      for (int a = 0; a < frames; ++a)
        std::copy_n(mixed.row(a), count, pairs.weights + a * pairs.width + column);
    }
  }

  void weigh(const math::Pairs& pairs, int first, int end) const {
    std::array<const math::Sample*, columnsPerBlock> valid;
    std::array<float, columnsPerBlock> weights;
    size_t count = 0;
    for (int column = first; column < end; ++column) {
      if (samples_[column].isValid != 0) valid[count++] = &samples_[column];
    }
    formulas_.native.weigh(formulas_.settings, table_.data(), std::span(valid).first(count), weights.data());
    if (!mixing_.empty()) mix(pairs, first, end);
    withFastInstructions([&] {
      for (int slot = 0; slot < pairs.slots; ++slot) {
        float* row = pairs.weights + slot * pairs.width;
        for (size_t i = 0; i < count; ++i) row[valid[i] - samples_.data()] *= weights[i];
      }
    });
  }

  void subtractAverage(int64_t firstNode, int64_t endNode) const {
    constexpr int64_t run = 64;
    const float share = 1 / static_cast<float>(shape_.layers);
    for (int64_t first = firstNode; first < endNode; first += run) {
      const int64_t count = std::min(run, endNode - first), stride = shape_.nodesPerLayer;
      float4* const begin = gradient() + first;
      std::array<float4, run> sums{};
      for (int64_t layer = 0; layer < shape_.layers; ++layer) {
        for (int64_t i = 0; i < count; ++i) sums[i] += begin[layer * stride + i];
      }
      for (int64_t layer = 0; layer < shape_.layers; ++layer) {
        for (int64_t i = 0; i < count; ++i) begin[layer * stride + i] -= sums[i] * share;
      }
    }
  }

  SeriesMetric metric_;
  const SampledMetric& formulas_;
  LevelSetup setup_;
  const math::SeriesSetup& shape_;
  TermBuffers buffers_;
  std::vector<float> table_, mixing_;
  std::vector<std::vector<int64_t>> counts_;  // a histogram per thread
  std::vector<float4> memory_;                // of the pairs
  std::vector<math::Sample> samples_;
  PanelMatrix<float> deviations_;          // for correlations, a row per sample
  std::vector<math::LinearNodes> linear_;  // unless the parameters are the nodes
  math::PartialSum total_{};
};

}  // namespace

std::unique_ptr<SeriesPasses> makeNativePasses(const SeriesMetric& metric, const LevelSetup& setup,
                                               const TermBuffers& buffers) {
  return std::make_unique<NativePasses>(metric, setup, buffers);
}

}  // namespace warpix
