#include "Components/Optimizers/SearchDistribution.h"

#include <Eigen/Eigenvalues>
#include <algorithm>
#include <cmath>
#include <numbers>

namespace warpix {
namespace {

using Eigen::MatrixXd, Eigen::VectorXd;
using Settings = SearchDistribution::Settings;

double covarianceRateOf(const Settings& settings) {
  const auto n = static_cast<double>(settings.dimension);
  const double parents = 1 / settings.weights.squaredNorm();
  return std::lerp(std::min(1.0, (2 * parents - 1) / (std::pow(n + 2, 2) + parents)),
                   2 / std::pow(n + std::numbers::sqrt2, 2), 1 / parents);
}

// A covariance that would never be decomposed is not kept.
Settings completed(Settings settings) {
  const double automatic = 0.1 / (covarianceRateOf(settings) * static_cast<double>(settings.dimension));
  if (settings.period == 0) settings.period = static_cast<int>(std::clamp(automatic, 1.0, 1e9));
  if (settings.period >= settings.generations) settings.adaptsCovariance = false;
  return settings;
}

}  // namespace

SearchDistribution::SearchDistribution(Settings settings)
    : settings_(completed(std::move(settings))),
      parents_(1 / settings_.weights.squaredNorm()),
      covarianceRate_(covarianceRateOf(settings_)),
      sigma_(settings_.sigma),
      sigmaPath_(VectorXd::Zero(settings_.dimension)),
      path_(sigmaPath_),
      lengths_(VectorXd::Ones(settings_.dimension)) {
  const auto n = static_cast<double>(settings_.dimension);
  sigmaRate_ = (parents_ + 2) / (n + parents_ + 3);
  damping_ = sigmaRate_ + std::max(1.0, 2 * std::sqrt((parents_ - 1) / (n + 1)) - 1) *
                              std::max(0.3, 1 - n / settings_.generations);
  pathRate_ = 4 / (n + 4);
  if (settings_.adaptsCovariance) axes_ = covariance_ = MatrixXd(lengths_.asDiagonal());
}

double SearchDistribution::bytesFor(const Settings& settings) {
  constexpr int matrices = 4;
  return completed(settings).adaptsCovariance ? matrices * sizeof(double) * std::pow(settings.dimension, 2)
                                              : 0;
}

VectorXd SearchDistribution::shaped(const VectorXd& draw) const {
  return settings_.adaptsCovariance ? VectorXd(axes_ * lengths_.cwiseProduct(draw)) : draw;
}

VectorXd SearchDistribution::deviations() const {
  return settings_.adaptsCovariance ? VectorXd(covariance_.diagonal().cwiseSqrt()) : lengths_;
}

void SearchDistribution::learn(const MatrixXd& draws, std::optional<double> sigmaFactor) {
  ++generation_;
  const auto n = static_cast<double>(settings_.dimension);
  const auto cumulate = [&](VectorXd& path, double rate, const VectorXd& move) {
    path = (1 - rate) * path + std::sqrt(rate * (2 - rate) * parents_) * move;
  };
  const VectorXd meanDraw = draws * settings_.weights;
  cumulate(sigmaPath_, sigmaRate_, settings_.adaptsCovariance ? VectorXd(axes_ * meanDraw) : meanDraw);
  const double expectedLength = std::sqrt(n) * (1 - 1 / (4 * n) + 1 / (21 * n * n));
  const double excess = sigmaPath_.norm() / expectedLength;
  // While sigma is far too small, the steps say little of the shape.
  const bool stalls =
      excess / std::sqrt(1 - std::pow(1 - sigmaRate_, 2.0 * generation_)) >= 1.5 + 1 / (n - 0.5);
  cumulate(path_, pathRate_, shaped(meanDraw) * (stalls ? 0 : 1));
  sigma_ *= sigmaFactor.value_or(std::exp((excess - 1) * sigmaRate_ / damping_));
  if (!settings_.adaptsCovariance) return;

  const double ofPath = covarianceRate_ / parents_, ofParents = covarianceRate_ - ofPath;
  const auto add = [&](double weight, const VectorXd& step) {
    covariance_.noalias() += weight * step * step.transpose();
  };
  covariance_ *= 1 - covarianceRate_ + (stalls ? ofPath * pathRate_ * (2 - pathRate_) : 0);
  add(ofPath, path_);
  for (Eigen::Index i = 0; i < draws.cols(); ++i) add(ofParents * settings_.weights[i], shaped(draws.col(i)));
  if (generation_ % settings_.period == 0) decompose();
}

void SearchDistribution::decompose() {
  constexpr double worstCondition = 1e10;
  const Eigen::SelfAdjointEigenSolver<MatrixXd> solver(covariance_);
  const VectorXd& values = solver.eigenvalues();
  const double lift = std::max(0.0, values.maxCoeff() / worstCondition - values.minCoeff());
  covariance_.diagonal().array() += lift;
  lengths_ = (values.array() + lift).sqrt();
  axes_ = solver.eigenvectors();
}

void SearchDistribution::widen() { sigma_ *= std::exp(0.2 + sigmaRate_ / damping_); }

void SearchDistribution::keepDeviationsWithin(double least, double most) {
  const VectorXd own = deviations();
  sigma_ = std::max(std::min(sigma_, most / own.maxCoeff()), least / own.minCoeff());
}

}  // namespace warpix
