#pragma once

// The normal distribution that CMA-ES draws its steps from, and how it learns from the best of them (Hansen
// and Ostermeier 2001, with the constants of Hansen and Kern 2004).

#include <Eigen/Core>
#include <optional>

namespace warpix {

class SearchDistribution {
 public:
  struct Settings {
    Eigen::Index dimension;
    Eigen::VectorXd weights;  // of the parents, from the best; their sum is 1
    double sigma;
    int generations;
    bool adaptsCovariance;
    int period;  // of the covariance's decomposition, in generations; 0: automatic
  };

  explicit SearchDistribution(Settings settings);

  // What it would allocate.
  static double bytesFor(const Settings& settings);

  // The step for a draw of the standard normal distribution.
  Eigen::VectorXd stepOf(const Eigen::VectorXd& draw) const { return sigma_ * shaped(draw); }
  // Takes the parents' draws as columns. Sigma changes by `sigmaFactor` if there is one, and else adapts.
  void learn(const Eigen::MatrixXd& draws, std::optional<double> sigmaFactor);
  // For a generation whose values cannot be told apart.
  void widen();
  // The standard deviation of each parameter. The lower bound wins.
  void keepDeviationsWithin(double least, double most);

  double sigma() const { return sigma_; }
  const Eigen::VectorXd& axisLengths() const { return lengths_; }
  double largestDeviation() const { return sigma_ * deviations().maxCoeff(); }
  double largestDrift() const { return sigma_ * path_.cwiseAbs().maxCoeff(); }

 private:
  Eigen::VectorXd shaped(const Eigen::VectorXd& draw) const;
  Eigen::VectorXd deviations() const;
  void decompose();

  Settings settings_;
  double parents_;  // their effective number
  double sigmaRate_, damping_, pathRate_, covarianceRate_;
  double sigma_;
  Eigen::VectorXd sigmaPath_, path_, lengths_;
  Eigen::MatrixXd covariance_, axes_;  // empty unless they adapt
  int generation_ = 0;
};

}  // namespace warpix
