#include "Components/Optimizers/InverseHessian.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <vector>

#include "Common/Base/Parallel.h"

namespace warpix {
namespace {

using Eigen::VectorXf;

// Short enough for sums in float, and to stay in the cache.
constexpr int64_t pieceLength = 2048;

template <class SumOf>
double sumOverPieces(int64_t length, const SumOf& sumOf) {
  std::vector<double> sums(ceilDiv(length, pieceLength));
  parallelFor(std::ssize(sums), 8, [&](int64_t begin, int64_t end) {
    for (int64_t piece = begin; piece < end; ++piece)
      sums[piece] = sumOf(piece * pieceLength, std::min(pieceLength, length - piece * pieceLength));
  });
  return std::accumulate(sums.begin(), sums.end(), 0.0);
}

// Adds a multiple of `term` to `sum`, and in the same pass takes the result's dot product with `next`.
double addThenDot(VectorXf& sum, double factor, const VectorXf& term, const VectorXf& next) {
  return sumOverPieces(sum.size(), [&](int64_t first, int64_t count) {
    sum.segment(first, count) += static_cast<float>(factor) * term.segment(first, count);
    return sum.segment(first, count).dot(next.segment(first, count));
  });
}

}  // namespace

double dotProduct(const VectorXf& a, const VectorXf& b) {
  return sumOverPieces(a.size(), [&](int64_t first, int64_t count) {
    return a.segment(first, count).dot(b.segment(first, count));
  });
}

bool InverseHessian::learn(VectorXf step, VectorXf gradientChange) {
  if (memory_ == 0) return true;
  const double curvature = dotProduct(step, gradientChange);
  scale_ = curvature / dotProduct(gradientChange, gradientChange);
  if (std::ssize(pairs_) == memory_) pairs_.pop_back();
  pairs_.push_front({std::move(step), std::move(gradientChange), curvature});
  return scale_ > 0 && std::isfinite(scale_);
}

VectorXf InverseHessian::searchDirection(const VectorXf& gradient) const {
  if (pairs_.empty()) return gradient * static_cast<float>(-1 / std::sqrt(dotProduct(gradient, gradient)));
  const size_t oldest = pairs_.size() - 1;
  VectorXf direction = -gradient;
  std::vector<double> shares(pairs_.size());
  double product = dotProduct(direction, pairs_.front().step);
  for (size_t i = 0; i <= oldest; ++i) {
    shares[i] = product / pairs_[i].curvature;
    product = addThenDot(direction, -shares[i], pairs_[i].change,
                         i < oldest ? pairs_[i + 1].step : pairs_[i].change);
  }
  direction *= static_cast<float>(scale_);
  product *= scale_;
  for (size_t i = oldest + 1; i-- > 0;) {
    product = addThenDot(direction, shares[i] - product / pairs_[i].curvature, pairs_[i].step,
                         pairs_[i > 0 ? i - 1 : 0].change);
  }
  return direction;
}

}  // namespace warpix
