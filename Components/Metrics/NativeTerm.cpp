// Shares a sampled metric's blocks out among threads, such that their number changes no bit: partial sums
// are merged in block order, histograms are integers, and each node of a gradient copy has one
// owner, which adds that copy's samples in order.

#include <algorithm>
#include <array>
#include <numeric>
#include <vector>

#include "Common/Base/Parallel.h"
#include "Components/Metrics/ForeseenSamples.h"
#include "Components/Metrics/NativeBlocks.h"
#include "Components/Metrics/NativeHistogram.h"
#include "Components/Metrics/SampledTerm.h"

namespace warpix {
namespace {

constexpr int64_t largestNativeBatch = int64_t{1024} * samplesPerBlock;
constexpr int64_t cellsPerLine = 16;  // of the cache, which fetches them in pairs

class NativeTerm final : public Term {
 public:
  NativeTerm(SampledMetric metric, LevelSetup setup, TermBuffers buffers)
      : metric_(std::move(metric)),
        setup_(std::move(setup)),
        buffers_(std::move(buffers)),
        table_(metric_.tableLength()) {}

  void foresee(int count, const std::function<math::SampleSet(int)>& setAt) override {
    if (!metric_.bends && !setup_.measuresDistances && !metric_.measurer) foreseen_.expect(count, setAt);
  }

  void evaluate(const math::SampleSet& set, int resultIndex, Wanted wanted) override {
    const int64_t batch = metric_.measurer ? set.count : std::min(set.count, largestNativeBatch);
    parts_ = static_cast<int>(std::clamp<int64_t>(batch / samplesPerBlock, 1, threadCount()));
    const auto measured = metric_.measurer ? metric_.measurer->measure(set, wanted) : SetMeasurer::Measured{};
    reserve(batch);
    const BlockContext context = blockContextOf(setup_, buffers_);
    fixedValues_ = foreseen_.fixedValuesOf(context, set);

    math::PartialSum total = math::emptyPartial();
    for (int64_t first = 0; first < set.count; first += batch) {
      const int64_t count = std::min(batch, set.count - first);
      total = math::mergePartials(
          total, metric_.measurer ? adopt(measured, count) : measure(context, set, first, count, true));
    }
    const math::TermResult result = math::termResult(&total, setup_.geometry.requiredShare, finish(total), 1);
    buffers_.results.host<math::TermResult>()[resultIndex] = result;
    if (wanted == Wanted::Value || result.isUsable == 0) return;

    for (int64_t first = 0; first < set.count; first += batch) {
      const int64_t count = std::min(batch, set.count - first);
      if (set.count > batch) measure(context, set, first, count, false);
      scatter(context, count);
    }
  }

 private:
  int64_t countsStride() const { return roundUp(metric_.settings.histogram.cells, cellsPerLine); }

  void reserve(int64_t batch) {
    const auto grow = [](auto& vector, size_t length) { vector.resize(std::max(vector.size(), length)); };
    grow(samples_, roundUp(batch, samplesPerBlock));
    grow(forces_, metric_.hasJets() ? batch : 0);
    grow(partials_, ceilDiv(batch, samplesPerBlock));
    grow(reached_, partials_.size());
    grow(counts_, countsStride() * parts_);
  }

  std::span<math::Sample> samplesOf(int64_t block, int64_t count) {
    const int64_t first = block * samplesPerBlock;
    return std::span(samples_).subspan(first, std::min<int64_t>(samplesPerBlock, count - first));
  }

  math::PartialSum measure(const BlockContext& context, const math::SampleSet& set, int64_t first,
                           int64_t count, bool partials) {
    const int64_t blocks = ceilDiv(count, samplesPerBlock);
    parallelParts(parts_, [&](int part) {
      for (int64_t block = partStart(blocks, parts_, part); block < partStart(blocks, parts_, part + 1);
           ++block) {
        const std::span<math::Sample> samples = samplesOf(block, count);
        const int64_t offset = block * samplesPerBlock;
        math::PartialSum partial = math::emptyPartial();
        partial.drawn =
            metric_.bends
                ? measureBendingBlock(context, set, first + offset, samples, &forces_[offset])
                : measureImageBlock(context, set, first + offset, samples,
                                    fixedValues_ != nullptr ? fixedValues_ + first + offset : nullptr,
                                    metric_.weighsByVolume ? &forces_[offset] : nullptr);
        reached_[block] = slabOf(setup_, samples);
        if (!partials) continue;
        for (const math::Sample& sample : samples) partial.valid += sample.isValid;
        metric_.native.addSamples(metric_.settings, samples, partial);
        if (countsStride() > 0)
          addToHistogram(metric_.settings.histogram, samples, &counts_[part * countsStride()]);
        partials_[block] = partial;
      }
    });
    math::PartialSum total = math::emptyPartial();
    for (int64_t block = 0; block < blocks; ++block) total = math::mergePartials(total, partials_[block]);
    return total;
  }

  math::PartialSum adopt(const SetMeasurer::Measured& measured, int64_t count) {
    std::copy_n(measured.samples.host<math::Sample>(), count, samples_.begin());
    for (int64_t block = 0; block < ceilDiv(count, samplesPerBlock); ++block)
      reached_[block] = slabOf(setup_, samplesOf(block, count));
    const auto* partials = measured.partials.host<math::PartialSum>();
    return std::accumulate(partials, partials + measured.partialCount, math::emptyPartial(),
                           math::mergePartials);
  }

  float finish(const math::PartialSum& total) {
    const int64_t stride = countsStride();
    int64_t* merged = counts_.data();
    // Fetching other cores' histograms is slow enough to share out.
    const auto mergers =
        static_cast<int>(std::clamp<int64_t>(stride / cellsPerLine, 1, parts_ > 3 ? parts_ : 1));
    parallelParts(mergers, [&](int merger) {
      const int64_t first = cellsPerLine * partStart(stride / cellsPerLine, mergers, merger),
                    end = cellsPerLine * partStart(stride / cellsPerLine, mergers, merger + 1);
      withFastInstructions([&] {
        for (int part = 1; part < parts_; ++part) {
          int64_t* __restrict own = merged + part * stride;
          for (int64_t cell = first; cell < end; ++cell) merged[cell] += own[cell];
          std::fill(own + first, own + end, 0);
        }
      });
    });
    const float value =
        metric_.native.finish(metric_.settings, {total, merged, table_.data(), 0, 1}).valueShare;
    std::fill_n(merged, stride, 0);
    return value;
  }

  void scatter(const BlockContext& context, int64_t count) {
    const int copies = buffers_.copies;
    const int64_t slabs = math::isGridBasis(setup_.basisOrder) ? ceilDiv(parts_, copies) : 1;
    const int64_t tasks = copies * slabs, blocks = ceilDiv(count, samplesPerBlock);
    const auto parts = static_cast<int>(std::min<int64_t>(parts_, tasks));
    parallelParts(parts, [&](int part) {
      for (int64_t task = partStart(tasks, parts, part); task < partStart(tasks, parts, part + 1); ++task) {
        const int64_t copy = task / slabs, first = partStart(blocks, copies, copy),
                      end = partStart(blocks, copies, copy + 1);
        const Slab slab = shareOfPlanes(first, end, slabs, task % slabs);
        math::float4* gradient =
            buffers_.gradientSums.host<math::float4>() + buffers_.firstNode + copy * buffers_.nodeCount;
        for (int64_t block = first; block < end; ++block) {
          if (std::max(slab.first, reached_[block].first) >= std::min(slab.end, reached_[block].end))
            continue;
          scatterOneBlock(context, samplesOf(block, count), slab, gradient);
        }
      }
    });
  }

  // One of equal slabs of the planes that a range of blocks reaches.
  Slab shareOfPlanes(int64_t firstBlock, int64_t endBlock, int64_t slabs, int64_t which) const {
    Slab all{INT32_MAX, 0};
    for (int64_t block = firstBlock; block < endBlock; ++block) {
      all = {std::min(all.first, reached_[block].first), std::max(all.end, reached_[block].end)};
    }
    if (all.first >= all.end) return {0, 0};
    const auto planeAt = [&](int64_t cut) {
      return all.first + static_cast<int>(partStart(all.end - all.first, slabs, cut));
    };
    return {planeAt(which), planeAt(which + 1)};
  }

  void scatterOneBlock(const BlockContext& context, std::span<const math::Sample> samples, Slab slab,
                       math::float4* gradient) const {
    std::array<const math::Sample*, samplesPerBlock> picked;
    std::array<float, samplesPerBlock> weights;
    const auto reaching = std::span(picked).first(pickSamples(setup_, samples, slab, picked.data()));
    metric_.native.weigh(metric_.settings, table_.data(), reaching, weights.data());
    scatterBlock(context,
                 {reaching, weights.data(), samples_.data(), metric_.hasJets() ? forces_.data() : nullptr},
                 slab, gradient);
  }

  SampledMetric metric_;
  LevelSetup setup_;
  TermBuffers buffers_;
  std::vector<float> table_;
  std::vector<math::Sample> samples_;
  std::vector<math::Jet> forces_;
  std::vector<math::PartialSum> partials_;
  std::vector<Slab> reached_;    // by each block
  std::vector<int64_t> counts_;  // a histogram per part
  int parts_ = 1;
  ForeseenSamples foreseen_;
  const float* fixedValues_ = nullptr;  // of the set in hand, if it was foreseen
};

}  // namespace

BlockContext blockContextOf(const LevelSetup& setup, const TermBuffers& buffers) {
  const math::TermData data{setup.fixed.host<float>(),
                            setup.moving.host<float>(),
                            setup.fixedMask.host<uint8_t>(),
                            setup.movingMask.host<uint8_t>(),
                            setup.links.host<math::ChainLink>(),
                            setup.linkNodes.host<math::float4>(),
                            buffers.parameters.host<math::float4>(),
                            setup.listedVoxels.host<uint32_t>()};
  const bool isLinear = setup.basisOrder == math::LinearBasis;
  return {
      setup, data,
      isLinear ? math::linearNodes(setup.geometry.parametrisation, data.parameters) : math::LinearNodes{}};
}

std::unique_ptr<Term> makeNativeTerm(const SampledMetric& metric, const LevelSetup& setup,
                                     const TermBuffers& buffers) {
  return std::make_unique<NativeTerm>(metric, setup, buffers);
}

}  // namespace warpix
