#include "Components/Metrics/Series/Eigenvalues.h"

#include <Eigen/Eigenvalues>
#include <cmath>

namespace warpix {

// The merge of Chan, Golub and LeVeque.
void FrameCovariance::add(std::span<const float> moments) {
  const Eigen::Index frames = means_.size();
  const double count = moments[frames * (frames + 1)];
  if (count == 0) return;
  const double share = count / (count_ + count);
  Eigen::VectorXd gaps(frames);
  for (Eigen::Index a = 0; a < frames; ++a) gaps[a] = moments[frames * frames + a] - means_[a];
  for (Eigen::Index a = 0; a < frames; ++a) {
    for (Eigen::Index b = a; b < frames; ++b)
      products_(b, a) = products_(a, b) += moments[a * frames + b] + gaps[a] * gaps[b] * count_ * share;
  }
  means_ += gaps * share;
  count_ += count;
}

RankedEigenvalues FrameCovariance::rankEigenvalues() const {
  const Eigen::Index frames = means_.size();
  RankedEigenvalues ranked{.mixing = std::vector<float>(frames * (frames + 1))};
  if (!products_.allFinite()) return {NAN, std::move(ranked.mixing)};
  Eigen::VectorXd scales(frames);
  for (Eigen::Index a = 0; a < frames; ++a) {
    // Below this, the deviations are the rounding of the mean.
    const bool varies = products_(a, a) > 1e-11 * count_ * means_[a] * means_[a];
    scales[a] = varies ? 1 / std::sqrt(products_(a, a)) : 0;
    ranked.mixing[frames * frames + a] = static_cast<float>(means_[a]);
  }
  const Eigen::MatrixXd correlations = scales.asDiagonal() * products_ * scales.asDiagonal();
  const Eigen::SelfAdjointEigenSolver<Eigen::MatrixXd> solver(correlations);
  // The solver lists the eigenvalues from the least.
  const Eigen::VectorXd ranks = Eigen::VectorXd::LinSpaced(frames, static_cast<double>(frames), 1);
  ranked.value = static_cast<float>(ranks.dot(solver.eigenvalues()));

  const Eigen::MatrixXd weighted = solver.eigenvectors() * ranks.asDiagonal();
  Eigen::MatrixXd derivatives = weighted.lazyProduct(solver.eigenvectors().transpose());
  double largest = 0;
  for (Eigen::Index a = 0; a < frames; ++a) {
    derivatives(a, a) -=
        derivatives.col(a).dot(correlations.col(a));  // a value also changes its frame's variance
    for (Eigen::Index b = 0; b < frames; ++b)
      ranked.mixing[a * frames + b] = static_cast<float>(count_ * scales[a] * derivatives(b, a) * scales[b]);
    largest = std::max(largest, count_ * scales[a] * derivatives.col(a).lpNorm<1>());
  }
  ranked.largestMixed = static_cast<float>(largest);
  return ranked;
}

}  // namespace warpix
