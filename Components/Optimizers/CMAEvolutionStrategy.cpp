// Each generation draws poses around a mean, which then moves to a weighted mean of the best.

#include <algorithm>
#include <cmath>
#include <deque>
#include <numeric>
#include <random>

#include "Components/Optimizers/PoseDescent.h"
#include "Components/Optimizers/SearchDistribution.h"
#include "Components/Optimizers/StepLength.h"

namespace warpix {
namespace {

enum class Weighting { Equal, Linear, Superlinear };

struct EvolutionKeys {
  const ParameterMap* map;
  int generations, population, parents, period;  // 0 for any of the last three: automatic
  Weighting weighting;
  double sigma, valueTolerance, leastShare, largestShare, leastDeviation, largestDeviation;
  bool adaptsCovariance, drawsNewSamples, decays;
  double decayOffset, decayPower;
};

int populationOf(const EvolutionKeys& keys, int64_t dimension) {
  return keys.population > 0 ? keys.population : 4 + static_cast<int>(3 * std::log(dimension));
}

SearchDistribution::Settings settingsOf(const EvolutionKeys& keys, int64_t dimension) {
  const int population = populationOf(keys, dimension),
            parents = keys.parents > 0 ? keys.parents : population / 2;
  if (parents > population || (parents == population && keys.weighting == Weighting::Equal))
    keys.map->reject("NumberOfParents", "must be below the PopulationSize, {}.", population);
  Eigen::VectorXd weights = Eigen::VectorXd::Ones(parents);
  for (int rank = 0; rank < parents && keys.weighting != Weighting::Equal; ++rank)
    weights[rank] =
        keys.weighting == Weighting::Linear ? parents - rank : std::log((parents + 1.0) / (rank + 1));
  SearchDistribution::Settings settings{dimension,        weights / weights.sum(), keys.sigma,
                                        keys.generations, keys.adaptsCovariance,   keys.period};
  requireMemory(*keys.map, dimension,
                SearchDistribution::bytesFor(settings) + 16.0 * population * static_cast<double>(dimension));
  return settings;
}

class EvolutionDescent final : public PoseDescent {
 public:
  EvolutionDescent(const LevelProblem& problem, const EvolutionKeys& keys)
      : PoseDescent(problem, keys.drawsNewSamples),
        keys_(keys),
        settings_(settingsOf(keys, here.pose.size())),
        distribution_(settings_),
        units_(order.scales().cwiseSqrt().cwiseInverse()),
        draws_(here.pose.size(), populationOf(keys, here.pose.size())),
        generator_(problem.randomStream) {}

 private:
  std::string iterate(int /*count*/) override {
    if (iteration() == 0) requireUsable(tryPose(here.pose));
    const std::vector<double> values = breed();
    std::vector<Eigen::Index> ranking(values.size());
    std::iota(ranking.begin(), ranking.end(), 0);
    std::ranges::stable_sort(ranking, {}, [&](Eigen::Index i) { return values[i]; });
    Eigen::MatrixXd parents(draws_.rows(), settings_.weights.size());
    for (Eigen::Index rank = 0; rank < parents.cols(); ++rank) parents.col(rank) = draws_.col(ranking[rank]);

    const Pose step = distribution_.stepOf(parents * settings_.weights);
    requireUsable(here = tryPose(here.pose + step.cwiseProduct(units_)));
    const double time = keys_.decayOffset + iteration(), sigma = distribution_.sigma();
    const double longest = distribution_.axisLengths().maxCoeff();
    log({cellOf(sigma * longest), cellOf(step.norm()), cellOf(sigma), cellOf(longest),
         cellOf(distribution_.axisLengths().minCoeff())});

    distribution_.learn(
        parents, keys_.decays ? std::optional(std::pow(time / (time + 1), keys_.decayPower)) : std::nullopt);
    const double best = values[ranking.front()];
    if (best == values[ranking[values.size() / 4 + 1]]) distribution_.widen();
    distribution_.keepDeviationsWithin(keys_.leastDeviation, keys_.largestDeviation);
    remember(best);
    return reasonToStop();
  }

  // Offspring that lose the overlap are drawn again, a few times.
  std::vector<double> breed() {
    constexpr int mostRedraws = 10;
    std::vector<double> values(draws_.cols());
    std::vector<Eigen::Index> wanted(values.size());
    std::iota(wanted.begin(), wanted.end(), 0);
    for (int round = 0; round <= mostRedraws && !wanted.empty(); ++round) {
      for (const Eigen::Index i : wanted)
        std::generate_n(draws_.col(i).data(), draws_.rows(), [&] { return normal_(generator_); });
      const std::vector<Cost> costs = costsAt(std::ssize(wanted), [&](int64_t i) -> Pose {
        return here.pose + distribution_.stepOf(draws_.col(wanted[i])).cwiseProduct(units_);
      });
      for (size_t i = 0; i < wanted.size(); ++i) {
        values[wanted[i]] = costs[i].value;
        if (round == mostRedraws) requireUsable(costs[i]);
      }
      std::erase_if(wanted, [&](Eigen::Index i) { return std::isfinite(values[i]); });
    }
    return values;
  }

  void remember(double best) {
    bestValues_.push_back(best);
    if (std::ssize(bestValues_) > 10 + (30 * draws_.rows() + draws_.cols() - 1) / draws_.cols())
      bestValues_.pop_front();
  }

  const char* reasonToStop() const {
    if (iteration() == keys_.generations) return "";
    const double deviation = distribution_.largestDeviation();
    if (deviation > keys_.largestShare * keys_.sigma)
      return "The maximum step length condition has been reached.";
    if (deviation == 0) return "The step length is 0.";
    if (std::max(deviation, distribution_.largestDrift()) <= keys_.leastShare * keys_.sigma)
      return "The minimum step length condition has been reached.";
    const auto [lowest, highest] = std::ranges::minmax(bestValues_);
    const bool isLevel = bestValues_.size() > 10 && highest - lowest < keys_.valueTolerance;
    return isLevel ? "Almost no decrease in function value anymore." : "";
  }

  EvolutionKeys keys_;
  SearchDistribution::Settings settings_;
  SearchDistribution distribution_;
  Pose units_;             // of the scaled parameters
  Eigen::MatrixXd draws_;  // a column for each of the offspring
  std::mt19937_64 generator_;
  std::normal_distribution<double> normal_;
  std::deque<double> bestValues_;  // of the last generations
};

Weighting readWeighting(const ComponentKeys& keys) {
  constexpr auto key = "RecombinationWeightsPreset";
  const auto name = keys.get<std::string>(key);
  if (name == "equal") return Weighting::Equal;
  if (name == "linear") return Weighting::Linear;
  if (name == "superlinear") return Weighting::Superlinear;
  keys.reject(key, R"(is not a preset. Use "equal", "linear" or "superlinear".)");
}

}  // namespace

Optimizer cmaEvolutionStrategy(const ComponentKeys& keys) {
  constexpr int largestPopulation = 100'000;
  Optimizer optimizer = poseOptimizer(keys);
  const bool decays = keys.get<bool>("UseDecayingSigma");
  const EvolutionKeys own{&keys.map,
                          optimizer.iterations,
                          keys.withinOr("PopulationSize", 0, 0, largestPopulation),
                          keys.withinOr("NumberOfParents", 0, 0),
                          keys.withinOr("UpdateBDPeriod", 0, 0),
                          readWeighting(keys),
                          readStepLength(keys, "StepLength"),
                          keys.within("ValueTolerance", 0.0),
                          keys.within("PositionToleranceMin", 0.0),
                          keys.within("PositionToleranceMax", 0.0),
                          keys.within("MinimumDeviation", 0.0),
                          readStepLength(keys, "MaximumDeviation", HUGE_VAL),
                          keys.get<bool>("UseCovarianceMatrixAdaptation"),
                          optimizer.drawsNewSamples,
                          decays,
                          decays ? readStepLength(keys, "SP_A") : 0,
                          decays ? keys.within("SP_alpha", 0.0) : 0};
  if (own.population == 1) keys.reject("PopulationSize", "must be at least 2, or 0 to get the default.");
  optimizer.evaluationsPerIteration = std::max(own.population, 10);
  optimizer.stopsByItself = true;
  optimizer.columns = {"3:StepLength", "4:||Step||", "5a:Sigma", "5b:MaximumD", "5c:MinimumD"};
  optimizer.start = [own](const LevelProblem& problem) {
    return std::make_unique<EvolutionDescent>(problem, own);
  };
  return optimizer;
}

}  // namespace warpix
