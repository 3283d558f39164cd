#include "Components/Metrics/Series/Correlations.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "Components/Metrics/Series/Spectrum.h"

namespace warpix {
namespace {

template <class T>
void mirrorUpperTriangle(PanelMatrix<T>& matrix, int size) {
  for (int a = 1; a < size; ++a) {
    T* row = matrix.row(a);
    for (int b = 0; b < a; ++b) row[b] = matrix.row(b)[a];
  }
}

// The largest has rank 1.
std::vector<float> ranksOf(const std::vector<double>& values) {
  std::vector<int> order(values.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(), [&](int number) { return values[number]; });
  std::vector<float> ranks(values.size());
  for (size_t place = 0; place < order.size(); ++place) ranks[order[place]] = static_cast<float>(place + 1);
  return ranks;
}

// With a weight for each eigenvalue.
MatrixCost weightedSum(const Spectrum& spectrum, const std::vector<float>& weights) {
  const int size = static_cast<int>(weights.size());
  PanelMatrix<float> weighted(size, size);
  for (int k = 0; k < size; ++k) {
    std::transform(spectrum.vectors.row(k), spectrum.vectors.row(k) + size, weighted.row(k),
                   [weight = weights[k]](float value) { return weight * value; });
  }
  PanelMatrix<float> derivatives = upperProducts(weighted, spectrum.vectors, size, size);
  mirrorUpperTriangle(derivatives, size);
  return {std::inner_product(weights.begin(), weights.end(), spectrum.values.begin(), 0.0),
          std::move(derivatives)};
}

}  // namespace

CorrelationCost rankedEigenvalues() {
  return [](const PanelMatrix<double>& correlations, int frames) {
    const Spectrum spectrum = spectrumOf(correlations, frames);
    return weightedSum(spectrum, ranksOf(spectrum.values));
  };
}

CorrelationCost eigenvaluesBeyond(int largest) {
  return [largest](const PanelMatrix<double>& correlations, int frames) {
    const Spectrum spectrum = spectrumOf(correlations, frames);
    std::vector<float> weights = ranksOf(spectrum.values);
    for (float& weight : weights) weight = weight > static_cast<float>(largest) ? 1 : 0;
    return weightedSum(spectrum, weights);
  };
}

CorrelationCost pairwiseCorrelations() {
  return [](const PanelMatrix<double>& correlations, int frames) {
    double squares = 0, varying = 0;
    for (int a = 0; a < frames; ++a) {
      const double* row = correlations.row(a);
      squares = std::inner_product(row, row + frames, row, squares);
      varying += row[a];
    }
    MatrixCost cost{0, {frames, frames}};
    if (varying == 0) return cost;
    const double norm = std::sqrt(squares), slope = -1 / (norm * varying);
    cost.value = 1 - norm / varying;
    for (int a = 0; a < frames; ++a) {
      std::transform(correlations.row(a), correlations.row(a) + frames, cost.derivatives.row(a),
                     [&](double correlation) { return static_cast<float>(slope * correlation); });
    }
    return cost;
  };
}

// The merge of Chan, Golub and LeVeque.
void FrameCovariance::add(std::span<const float> moments) {
  const int64_t frames = std::ssize(means_);
  const double count = moments[frames * (frames + 1)];
  if (count == 0) return;
  const double share = count / (count_ + count);
  std::vector<double> gaps(frames);
  for (int64_t a = 0; a < frames; ++a) gaps[a] = moments[frames * frames + a] - means_[a];
  for (int64_t a = 0; a < frames; ++a) {
    double* row = products_.row(a);
    const double weight = gaps[a] * count_ * share;
    for (int64_t b = a; b < frames; ++b) row[b] += moments[a * frames + b] + weight * gaps[b];
    means_[a] += gaps[a] * share;
  }
  count_ += count;
}

CostOfFrames FrameCovariance::costBy(const CorrelationCost& cost) && {
  const int frames = static_cast<int>(means_.size());
  CostOfFrames result{.mixing = std::vector<float>(frames * (frames + 1))};
  std::vector<double> scales(frames);
  for (int a = 0; a < frames; ++a) {
    // No product exceeds the larger of its frames' squares.
    const double squares = products_.row(a)[a];
    if (!std::isfinite(squares)) return {NAN, std::move(result.mixing)};
    // Below this, the deviations are the rounding of the mean.
    scales[a] = squares > 1e-11 * count_ * means_[a] * means_[a] ? 1 / std::sqrt(squares) : 0;
    result.mixing[frames * frames + a] = static_cast<float>(means_[a]);
  }
  PanelMatrix<double> correlations = std::move(products_);
  for (int a = 0; a < frames; ++a) {
    double* row = correlations.row(a);
    for (int b = a; b < frames; ++b) row[b] *= scales[a] * scales[b];
  }
  mirrorUpperTriangle(correlations, frames);
  const auto [value, derivatives] = cost(correlations, frames);
  result.value = static_cast<float>(value);

  double largest = 0;
  for (int a = 0; a < frames; ++a) {
    const float* row = derivatives.row(a);
    const double* correlated = correlations.row(a);
    const double scale = count_ * scales[a];
    double own = 0, sum = 0;  // a value also changes its frame's variance
    for (int b = 0; b < frames; ++b) {
      result.mixing[a * frames + b] = static_cast<float>(scale * row[b] * scales[b]);
      own += row[b] * correlated[b];
      sum += std::abs(row[b]);
    }
    result.mixing[a * frames + a] = static_cast<float>(scale * (row[a] - own) * scales[a]);
    largest = std::max(largest, scale * (sum + std::abs(own)));
  }
  result.largestMixed = static_cast<float>(largest);
  return result;
}

}  // namespace warpix
