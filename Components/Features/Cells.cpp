#include "Components/Features/Cells.h"

#include "Common/Base/Parallel.h"
#include "Common/Compute/Pack.h"
#include "Components/Features/Cells.cl.h"
#include "Components/Features/Distances.h"
#include "Components/Features/FeatureProgram.h"

namespace warpix {
namespace {

// The items of this cost that are worth a task.
int64_t grainFor(int64_t cost) { return 1 + 16384 / (cost + 1); }

void sumParts(Backend& backend, const math::HistogramParts& plan, const Buffer& assignments,
              const Buffer& weights, const Buffer& histograms) {
  const int64_t parts = math::volumeOf(plan.cells.counts) * plan.parts;
  if (kernels::SumCellParts kernel{backend, featureProgram()}) {
    backend.zero(histograms);
    kernel.set("plan"_arg = plan, "assignments"_arg = assignments, "weights"_arg = weights,
               "histograms"_arg = histograms);
    return kernel.launchItems(parts);
  }
  parallelFor(parts, grainFor(plan.partLength), [&](int64_t begin, int64_t end) {
    for (int64_t part = begin; part < end; ++part) {
      std::fill_n(histograms.host<float>() + part * plan.bins, plan.bins, 0.0f);
      math::addToHistogram(&plan, assignments.host<int>(), weights.host<float>(), part,
                           histograms.host<float>());
    }
  });
}

void joinParts(Backend& backend, const math::HistogramParts& plan, const Buffer& ofParts,
               const Buffer& histograms) {
  const int64_t bins = math::volumeOf(plan.cells.counts) * plan.bins;
  if (kernels::JoinCellParts kernel{backend, featureProgram()})
    return kernel.set("plan"_arg = plan, "ofParts"_arg = ofParts, "histograms"_arg = histograms)
        .launchItems(bins);
  parallelFor(bins, grainFor(plan.parts), [&](int64_t begin, int64_t end) {
    for (int64_t bin = begin; bin < end; ++bin)
      histograms.host<float>()[bin] = math::sumOfParts(&plan, ofParts.host<float>(), bin);
  });
}

template <int width>
void normaliseInPlace(float* values, int64_t count, float epsilon) {
  using Floats = pack::Floats<width>;
  const int64_t inVectors = count / width * width;
  Floats shares{};
  for (int64_t i = 0; i < inVectors; i += width)
    shares += pack::load<Floats>(values + i) * pack::load<Floats>(values + i);
  float squares = 0;
  for (int lane = 0; lane < width; ++lane) squares += shares[lane];
  for (int64_t i = inVectors; i < count; ++i) squares += values[i] * values[i];
  const float factor = math::normalisingFactor(squares, epsilon);
  for (int64_t i = 0; i < inVectors; i += width)
    pack::store(values + i, pack::load<Floats>(values + i) * factor);
  for (int64_t i = inVectors; i < count; ++i) values[i] *= factor;
}

}  // namespace

void computeHistograms(Backend& backend, const Buffer& assignments, const Buffer& weights,
                       const math::Boxes& cells, const Rows& histograms) {
  // No shorter than a histogram, so that those of the parts take about as much memory as the image.
  const int64_t partLength = std::max<int64_t>(1024, histograms.length);
  const math::HistogramParts plan{cells, partLength, ceilDiv(math::volumeOf(cells.size), partLength),
                                  histograms.length, 0};
  if (plan.parts == 1) return sumParts(backend, plan, assignments, weights, histograms.values);
  const Buffer ofParts = backend.allocate(histograms.count * plan.parts * plan.bins * sizeof(float));
  sumParts(backend, plan, assignments, weights, ofParts);
  joinParts(backend, plan, ofParts, histograms.values);
}

void computeBlocks(Backend& backend, const Rows& cells, const math::Boxes& blocks, float epsilon,
                   const Buffer& result) {
  const int64_t count = math::volumeOf(blocks.counts), length = math::volumeOf(blocks.size) * cells.length;
  if (kernels::JoinBlocks kernel{backend, featureProgram()}) {
    kernel.set("blocks"_arg = blocks, "cells"_arg = cells.values, "bins"_arg = cells.length,
               "pitch"_arg = cells.pitch, "epsilon"_arg = epsilon, "result"_arg = result);
    return launchTeams(backend, kernel, count, std::min<int64_t>(cells.length, 32));
  }
  parallelFor(count, grainFor(length), [&](int64_t begin, int64_t end) {
    for (int64_t block = begin; block < end; ++block) {
      float* values = result.host<float>() + block * length;
      math::BoxWalk walk = math::walkFrom(&blocks, block, 0);
      for (int64_t done = 0; done < length; done += cells.length, math::walkOn(&blocks, &walk))
        std::copy_n(cells.row(walk.point), cells.length, values + done);
      withPacks([&](auto width) { normaliseInPlace<width>(values, length, epsilon); });
    }
  });
}

// Windows overlap, so all products of a block with a row of weights are taken at once, as a matrix product
// that reads each block once. A window then adds up its own.
Buffer computeScores(Backend& backend, const Rows& blocks, const math::Boxes& windows, const Rows& weights,
                     float bias) {
  const int64_t windowCount = math::volumeOf(windows.counts), batch = std::min<int64_t>(weights.count, 128);
  Buffer scores = backend.allocate(windowCount * sizeof(float));
  const Buffer products = backend.allocate(batch * blocks.count * sizeof(float));
  for (int64_t first = 0; first < weights.count; first += batch) {
    const int count = static_cast<int>(std::min(batch, weights.count - first));
    computeDistances(backend, weights, first, blocks, Distance::DotProduct, {products, count, blocks.count});
    if (kernels::ScoreWindows kernel{backend, featureProgram()}) {
      kernel.set("windows"_arg = windows, "products"_arg = products, "first"_arg = first, "count"_arg = count,
                 "bias"_arg = bias, "scores"_arg = scores);
      kernel.launchItems(windowCount);
      continue;
    }
    parallelFor(windowCount, grainFor(count), [&](int64_t begin, int64_t end) {
      for (int64_t window = begin; window < end; ++window) {
        float& score = scores.host<float>()[window];
        score = (first == 0 ? bias : score) +
                math::windowSum(&windows, window, products.host<float>(), first, count);
      }
    });
  }
  return scores;
}

}  // namespace warpix
