// The optimizers on scripted metrics, against the step rule in double.

#include <cmath>
#include <set>

#include "Testing/Support/TestBackends.h"
#include "Testing/Unit/Components/Registrations/TestStage.h"
#include "Testing/Unit/Components/Transforms/TransformTesting.h"

namespace warpix::testing {
namespace {

using math::float4;

struct Call {
  math::SampleSet set;
  Parameters parameters;
  Parameters gradient{};
  bool isUsable = true;
};

// Lets a script fill in each call. Its value is the call's number, which so comes back in the row.
class ScriptedTerm final : public Term {
 public:
  using Script = std::function<void(Call&)>;

  ScriptedTerm(Backend& backend, TermBuffers buffers, Script script, std::vector<Call>& calls)
      : backend_(backend), buffers_(std::move(buffers)), script_(std::move(script)), calls_(calls) {}

  void evaluate(const math::SampleSet& set, int resultIndex, Wanted wanted) override {
    const auto number = static_cast<float>(calls_.size());
    Call& call =
        calls_.emplace_back(Call{set, backend_.download<float4>(buffers_.parameters, buffers_.nodeCount)});
    script_(call);
    const math::TermResult result{1, 1, number, isOnDevice() ? unit : 1, call.isUsable ? 1 : 0, 0, {}};
    backend_.write(buffers_.results, std::as_bytes(std::span(&result, 1)), resultIndex * sizeof result);
    if (wanted == Wanted::Value) return;
    if (isOnDevice()) {
      add<int64_t>(call.gradient, 1 / unit);
    } else {
      add<float>(call.gradient, 1);
    }
  }

 private:
  static constexpr float unit = 0x1p-40F;

  bool isOnDevice() const { return backend_.queue() != nullptr; }

  template <class Sum>
  void add(const Parameters& gradient, float scale) {
    const size_t first = 4 * (buffers_.firstNode + calls_.size() % buffers_.copies * buffers_.nodeCount);
    std::vector<Sum> sums = backend_.download<Sum>(buffers_.gradientSums, 4 * gradient.size(), first);
    for (size_t i = 0; i < sums.size(); ++i) sums[i] += static_cast<Sum>(gradient[i / 4][i % 4] * scale);
    backend_.write(buffers_.gradientSums, std::as_bytes(std::span(sums)), first * sizeof(Sum));
  }

  Backend& backend_;
  TermBuffers buffers_;
  Script script_;
  std::vector<Call>& calls_;
};

// A bowl around (1, 1, 1), with noise that depends on the sample set.
void noisyBowl(Call& call) {
  RandomTransforms random(call.set.keys[0]);
  const float4 noise = toFloat4(random.vector(3, 1));
  for (size_t node = 0; node < call.parameters.size(); ++node)
    call.gradient.push_back(call.parameters[node] - float4{1, 1, 1, 0} +
                            noise * static_cast<float>(node % 3));
}

struct Rule {
  double a, offset, alpha, time;
  std::function<double(int iteration, double alignment)> timeStep;
  bool isConstant = false;
};

Rule adaptiveRule(double high, double low, double width, double initialTime) {
  return {2, 5, 0.8, initialTime, [=](int iteration, double alignment) {
            return iteration == 0 ? 0 : low + (high - low) / (1 - high / low * std::exp(alignment / width));
          }};
}

class Steps : public OnBothBackends {
 protected:
  void start(const std::string& entries, const ScriptedTerm::Script& script = noisyBowl) {
    const ParameterMap keys = stageKeys(entries);
    optimizer_ = makeOptimizer({keys, grid_, grid_, ""});
    calls_.clear();
    Stepper stepper(backend(), basis_, {{1}}, 5000);
    std::vector<CostTerm> terms(1);
    terms[0].term = std::make_unique<ScriptedTerm>(backend(), stepper.buffersOf(0), script, calls_);
    terms[0].sampler = std::make_shared<Sampler>(makeSampler({keys, grid_, grid_, ""}, 0), grid_,
                                                 grid_.whole(), std::nullopt, 1);
    terms[0].exactSamples = exactSamples_;
    terms[0].exactInterval = 3;
    cost_.emplace(std::move(stepper), std::move(terms));
    if (optimizer_.chooseRule) rule_ = optimizer_.chooseRule(problem());
  }

  LevelProblem problem() {
    return {*cost_, basis_, 3, [](int64_t /*wanted*/) { return Parameters(10); }, 1};
  }

  std::vector<IterationRow> run(int iterations, int batch) {
    std::vector<IterationRow> all;
    while (std::ssize(all) < iterations) {
      const auto rows = cost_->iterate({rule_, optimizer_.drawsNewSamples, optimizer_.samplingAttempts},
                                       std::min(batch, iterations - static_cast<int>(all.size())));
      all.insert(all.end(), rows.begin(), rows.end());
    }
    return all;
  }

  const Call& callOf(const IterationRow& row) const { return calls_.at(static_cast<size_t>(row.value())); }

  static Eigen::ArrayXd flat(const Parameters& nodes) {
    return Eigen::Map<const Eigen::ArrayXf>(reinterpret_cast<const float*>(nodes.data()),
                                            4 * std::ssize(nodes))
        .cast<double>();
  }

  void expectToFollow(Rule rule, const std::vector<IterationRow>& rows) {
    const Eigen::ArrayXd scales = flat(basis_.stepScales);
    Eigen::ArrayXd parameters = flat(basis_.start), last = parameters;
    for (int k = 0; k < std::ssize(rows); ++k) {
      SCOPED_TRACE(k);
      const Call& call = callOf(rows[k]);
      const Eigen::ArrayXd gradient = flat(call.gradient) * scales;
      const double gain = rule.a / std::pow(rule.offset + (rule.isConstant ? 0 : rule.time) + 1, rule.alpha);
      ASSERT_TRUE(call.isUsable);
      ASSERT_EQ(rows[k].state.iteration, k);
      ASSERT_LT((flat(call.parameters) - parameters).abs().maxCoeff(), 1e-4);
      ASSERT_NEAR(rows[k].state.time, rule.time, 2e-5 * (1 + rule.time));
      ASSERT_NEAR(rows[k].state.gain, gain, 2e-5 * gain);
      ASSERT_NEAR(rows[k].gradientNorm / gradient.matrix().norm(), 1, 1e-5);
      parameters -= gain * gradient * scales;
      rule.time = std::max(0.0, rule.time + rule.timeStep(k, (gradient * last).sum()));
      last = gradient;
    }
    EXPECT_LT((flat(cost_->stepper().parameters()) - parameters).abs().maxCoeff(), 1e-4);
  }

  size_t distinctSets(const std::vector<IterationRow>& rows) const {
    std::set<uint32_t> keys;
    for (const IterationRow& row : rows) keys.insert(callOf(row).set.keys[0]);
    return keys.size();
  }

  const std::string manual_ = "(AutomaticParameterEstimation false) (SP_a 2) (SP_A 5) (SP_alpha 0.8) ";
  const std::string fresh_ = "(NewSamplesEveryIteration true) ";
  const Geometry grid_{.dimension = 3, .size = {9, 9, 9, 1, 1}, .spacing = {1, 3, 50, 1, 1}};
  Basis basis_{.start = Parameters(4), .stepScales = Parameters(4, float4{1, 0.5, 0, 0})};
  std::optional<math::SampleSet> exactSamples_;
  Optimizer optimizer_;
  math::StepRule rule_{};
  std::vector<Call> calls_;
  std::optional<CostFunction> cost_;
};
WARPIX_ON_BOTH_BACKENDS(Steps);

TEST_P(Steps, StandardDescentCountsIterationsAndKeepsItsSamples) {
  start("(Optimizer StandardGradientDescent) (SP_a 3)");
  const auto rows = run(20, 7);
  expectToFollow({3, 50, 0.602, 0, [](int, double) { return 1; }}, rows);
  EXPECT_EQ(distinctSets(rows), 1U);
}

TEST_P(Steps, AdamDividesByEachNodesSecondMoment) {
  constexpr int count = 300;
  start(fresh_ +
        "(Optimizer Adam) (MaximumNumberOfIterations 300) (MaximumStepLength 0.3) (FinalStepLengthRatio 0.5) "
        "(AdamBeta1 0.7) (AdamBeta2 0.95) (AdamEpsilon 0.2)");
  const std::unique_ptr<Descent> descent = optimizer_.start(problem());
  for (int done = 0; done < count;) done += descent->advance(count - done).iterations;
  ASSERT_EQ(calls_.size(), count);

  const auto byNode = [](const Parameters& nodes) { return Eigen::Array44d(flat(nodes).reshaped(4, 4)); };
  const Eigen::Array44d scales = byNode(basis_.stepScales);
  Eigen::Array44d first = Eigen::Array44d::Zero(), second = first, parameters = first;
  for (int k = 0; k < count; ++k) {
    ASSERT_LT((byNode(calls_[k].parameters) - parameters).abs().maxCoeff(), 1e-4) << k;
    const Eigen::Array44d gradient = byNode(calls_[k].gradient) * scales;
    const Eigen::Array44d squares = gradient.square().colwise().sum().replicate<4, 1>();
    first = 0.7 * first + 0.3 * gradient;
    second = 0.95 * second + 0.05 * squares;
    parameters -= 0.3 * (1 - 0.5 * k / (count - 1)) * scales * first / (1 - std::pow(0.7, k + 1)) /
                  ((second / (1 - std::pow(0.95, k + 1))).sqrt() + 0.2 * std::sqrt(squares.mean()));
  }
  EXPECT_LT((byNode(cost_->stepper().parameters()) - parameters).abs().maxCoeff(), 1e-4);
}

TEST_P(Steps, AdaptiveTimeSurvivesTheRingOfSlots) {
  for (const int batch : {1, 100, 1000}) {
    start(manual_ + fresh_ + "(SigmoidMax 0.9) (SigmoidMin -0.5) (SigmoidScale 2) (SigmoidInitialTime 3)");
    const auto rows = run(2 * Stepper::slotCount + 9, batch);
    expectToFollow(adaptiveRule(0.9, -0.5, 2, 3), rows);
    EXPECT_EQ(distinctSets(rows), rows.size());
  }
}

TEST_P(Steps, TheDefaultSigmoidIsAStepOverManyNodes) {
  basis_ = {.order = 3,
            .grid = nodeGridOf({.dimension = 3, .size = {11, 13, 9, 1, 1}}, 3),
            .start = Parameters(1287),
            .stepScales = Parameters(1287, float4{1, 0.5, 1, 0})};
  start(manual_ + fresh_ + "(SigmoidInitialTime 3)");
  // As an estimate does, this leaves a gradient behind, which must not count as the one before the first.
  cost_->evaluate([](const Sampler& sampler) { return sampler.set(0); });
  expectToFollow(adaptiveRule(1, -0.8, 1e-8, 3), run(20, 8));
}

TEST_P(Steps, TimeAndGainCanBeFixed) {
  start(manual_ + "(UseAdaptiveStepSizes false)");
  expectToFollow({2, 5, 0.8, 0, [](int, double) { return 0.1; }}, run(10, 4));
  start(manual_ + fresh_ + "(UseConstantStep true) (SigmoidInitialTime 4)");
  Rule constant = adaptiveRule(1, -0.8, 1e-8, 4);
  constant.isConstant = true;
  expectToFollow(constant, run(10, 4));
}

TEST_P(Steps, RedrawAfterTooFewSamplesWithoutLosingTheirState) {
  for (const auto& [batch, rarity] : {std::pair{1, 3}, {5, 3}, {1000, 90}}) {
    start(manual_ + fresh_ + "(SigmoidScale 2) (MaximumNumberOfSamplingAttempts 12)",
          [rarity = rarity](Call& call) {
            noisyBowl(call);
            call.isUsable = call.set.keys[1] % rarity != 0;
          });
    const auto rows = run(Stepper::slotCount + 40, batch);
    expectToFollow(adaptiveRule(1, -0.8, 2, 0), rows);
    EXPECT_GT(calls_.size(), rows.size());
  }
}

TEST_P(Steps, GiveUpAfterTheAllowedAttempts) {
  start(manual_ + "(MaximumNumberOfSamplingAttempts 2)", [&](Call& call) {
    noisyBowl(call);
    call.isUsable = calls_.size() <= 4;
  });
  const auto rows = run(4, 4);
  EXPECT_THROW(run(1, 1), UnusableMetric);
  ASSERT_EQ(calls_.size(), 7U);
  EXPECT_NE(calls_[4].set.keys[0], calls_[5].set.keys[0]);
  EXPECT_NE(calls_[5].set.keys[0], calls_[6].set.keys[0]);
  expectToFollow(adaptiveRule(1, -0.8, 1e-8, 0), rows);
}

TEST_P(Steps, TheExactValueIsTakenAfterTheStep) {
  exactSamples_ = math::SampleSet{};
  start(manual_ + fresh_);
  const auto rows = run(8, 8);
  expectToFollow(adaptiveRule(1, -0.8, 1e-8, 0), rows);
  EXPECT_EQ(calls_.size(), 8U + 3U);
  const Call& exact = calls_.at(static_cast<size_t>(rows[3].terms[0].exact.value));
  EXPECT_EQ(exact.set.count, 0);
  EXPECT_TRUE((flat(exact.parameters) == flat(callOf(rows[4]).parameters)).all());
}

// For a translation J is the identity. The exact gradient has the squared norm 25, and its noise 4.
class Estimates : public Steps {
 protected:
  void estimate(const std::string& entries) {
    basis_.stepScales = {float4{}, float4{}, float4{}, float4{1, 1, 1, 0}};
    start(entries, [](Call& call) {
      call.gradient = {float4{}, float4{}, float4{},
                       float4{3, 4, call.set.kind == math::DrawsGrid ? 0.0F : 2.0F, 0}};
    });
    EXPECT_EQ(flat(cost_->stepper().parameters()).abs().maxCoeff(), 0);
    EXPECT_EQ(rule_.alpha, 1);
  }

  const double phi_ = 3 + 2 * std::sqrt(6.0), share_ = 25.0 / 29, stepLength_ = 2;
};
WARPIX_ON_BOTH_BACKENDS(Estimates);

TEST_P(Estimates, Original) {
  estimate(fresh_);
  EXPECT_EQ(calls_.size(), 2U * 11U);
  EXPECT_NEAR(rule_.a, share_ * 20 * stepLength_ / std::sqrt(25.0 / 3 * phi_), 1e-5);
  EXPECT_NEAR(rule_.sigmoidMin, -0.99 + 0.98 * share_, 1e-6);
  EXPECT_NEAR(rule_.sigmoidScale, 0.1 * 4 / 3 * std::sqrt(3.0), 1e-6);
  EXPECT_EQ(rule_.isAdaptive, 1);

  estimate("(MaximumStepLength 5) (NumberOfGradientMeasurements 400)");
  EXPECT_NEAR(rule_.a, 20 * 5 / std::sqrt(29.0 / 3 * phi_), 1e-5);
  double squares = 0;
  for (const Call& call : calls_) squares += flat(call.parameters).square().sum();
  EXPECT_NEAR(std::sqrt(squares / (3 * 400)) / (5 / std::sqrt(phi_)), 1, 0.08);
}

TEST_P(Estimates, DisplacementDistribution) {
  const std::string method = fresh_ + "(ASGDParameterEstimationMethod DisplacementDistribution) ";
  estimate(method);
  EXPECT_NEAR(rule_.a, share_ * stepLength_ * 21 / std::sqrt(29.0), 1e-5);
  estimate(method + "(NoiseCompensation false)");
  EXPECT_NEAR(rule_.a, stepLength_ * 21 / std::sqrt(29.0), 1e-5);
  EXPECT_FLOAT_EQ(rule_.sigmoidMin, -0.8);
}

TEST_P(Estimates, RegionsTurnAdaptationOff) {
  estimate(fresh_ + "(ImageSampler RandomCoordinate) (UseRandomSampleRegion true)");
  EXPECT_EQ(rule_.isAdaptive, 0);
  EXPECT_NEAR(rule_.timeStep, (1 - 0.99 + 0.98 * share_) / 2, 1e-6);
}

}  // namespace
}  // namespace warpix::testing
