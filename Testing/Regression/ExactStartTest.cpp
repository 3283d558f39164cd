// A start that is already right must stay, and settings that would keep any start must be refused.

#include <fmt/format.h>

#include <cmath>

#include "Testing/Regression/Steps.h"

namespace warpix::testing {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;

// The millimetres that elastix drifts in one iteration of mutual information with points that match.
constexpr double allowedDrift = 0.03;

// Of a stage with a TranslationTransform.
double driftOf(const Outcome& outcome) {
  double squares = 0;
  for (const double shift : stepOf(outcome)) squares += shift * shift;
  return std::sqrt(squares);
}

Settings shifting(const std::string& metric, int iterations) {
  return stage("Translation", metric) + Settings{{"NumberOfResolutions", "1"},
                                                 {"MaximumNumberOfIterations", std::to_string(iterations)},
                                                 {"WriteResultImage", "false"}};
}

class ExactPoints : public RegressionTest, public ::testing::WithParamInterface<BackendKind> {
 protected:
  // The true transform for a start, and points whose partners are `miss` beyond it along x.
  Arguments start(const Phantom& phantom, double miss) const {
    const Point origin = phantom.truth({}), x = phantom.truth({1, 0, 0}), y = phantom.truth({0, 1, 0});
    const Settings truth{
        {"Transform", "AffineTransform"},
        {"NumberOfParameters", "6"},
        {"FixedImageDimension", "2"},
        {"MovingImageDimension", "2"},
        {"CenterOfRotationPoint", "0 0"},
        {"TransformParameters", fmt::format("{} {} {} {} {} {}", x[0] - origin[0], y[0] - origin[0],
                                            x[1] - origin[1], y[1] - origin[1], origin[0], origin[1])}};
    std::string fixed = fmt::format("point\n{}\n", phantom.probes().size()), moving = fixed;
    for (const Point& probe : phantom.probes()) {
      fixed += fmt::format("{} {}\n", probe[0], probe[1]);
      moving += fmt::format("{} {}\n", phantom.truth(probe)[0] + miss, phantom.truth(probe)[1]);
    }
    return {"-t0", write("truth.txt", parameterText(truth)),
            "-fp", write("fixed.txt", fixed),
            "-mp", write("moving.txt", moving)};
  }

  double drift(const Phantom& phantom, double miss) const {
    const Settings points{{"Metric", "CorrespondingPointsEuclideanDistanceMetric"}};
    const Outcome outcome = ours(
        "elastix", images(phantom) + start(phantom, miss) + parameters({shifting(correlation, 1) + points}),
        on(GetParam()));
    EXPECT_TRUE(succeeded(outcome));
    return driftOf(outcome);
  }
};

TEST_P(ExactPoints, DoNotPull) {
  for (const double angle : {0.06, 1.0, 3.0}) {
    const Phantom phantom{.motion = Motion::Affine, .oblique = true, .far = true, .angle = angle};
    EXPECT_LT(drift(phantom, 0), allowedDrift) << angle;
  }
}

TEST_P(ExactPoints, PullFromAMicrometreAway) { EXPECT_GT(drift({.motion = Motion::Rigid}, 0.001), 0.1); }

WARPIX_ON_BOTH_BACKENDS(ExactPoints);

class ExactImages : public JudgedTest {
 protected:
  Arguments toItself(const Settings& settings, const std::string& method = "DisplacementDistribution") const {
    const std::string image = images({}).at(1);
    return Arguments{"-f", image, "-m", image} +
           parameters({settings + Settings{{"ASGDParameterEstimationMethod", method}}});
  }
};

// The original leaves the image altogether here.
TEST_F(ExactImages, StayWhereTheGradientIsOnlyRounding) {
  for (const char* compensates : {"true", "false"}) {
    const Settings settings = shifting(correlation, 50) + Settings{{"NoiseCompensation", compensates}};
    const Outcome outcome = ours("elastix", toItself(settings), on(BackendKind::Native));
    ASSERT_TRUE(succeeded(outcome));
    EXPECT_LT(driftOf(outcome), allowedDrift);
  }
}

// The original ends 17 mm or more away, if it ends at all. Its other method, which is safe here, is the
// judge.
TEST_F(ExactImages, StayWhereTheGradientIsOnlyNoise) {
  double our = 0, their = 0;
  for (int seed = 1; seed <= 4; ++seed) {
    const Settings settings =
        shifting(mutualInformation, 50) + Settings{{"RandomSeed", std::to_string(seed)}};
    our += driftOf(ours("elastix", toItself(settings), on(BackendKind::Native)));
    their += driftOf(original("elastix", toItself(settings, "Original"), "original"));
  }
  EXPECT_LT(our, 5 * their);
}

class StepLengths : public RegressionTest {
 protected:
  Outcome run(const Settings& changes) const {
    return ours("elastix", images({}) + parameters({shifting(correlation, 2) + changes}),
                on(BackendKind::Native));
  }

  const Settings standard_{{"Optimizer", "StandardGradientDescent"}},
      unestimated_{{"AutomaticParameterEstimation", "false"}},
      regular_{{"Optimizer", "RegularStepGradientDescent"}};
};

TEST_F(StepLengths, OfZeroOrLessAreRefused) {
  for (const auto& [key, others] :
       std::vector<std::pair<std::string, Settings>>{{"MaximumStepLength", {}},
                                                     {"Optimizer0MaximumStepLength", {}},
                                                     {"MaximumStepLengthRatio", {}},
                                                     {"SP_A", {}},
                                                     {"SP_a", unestimated_},
                                                     {"SP_a", standard_},
                                                     {"MaximumStepLength", regular_},
                                                     {"MaximumStepLength", {{"Optimizer", "Adam"}}},
                                                     {"StepLength", {{"Optimizer", "QuasiNewtonLBFGS"}}}}) {
    for (const std::string value : {"0", "-1", "1e-60", "1 0"}) {
      const Outcome outcome = run(others + Settings{{key, value}, {"NumberOfResolutions", "2"}});
      EXPECT_EQ(outcome.status, 1) << key << " " << value;
      EXPECT_THAT(outcome.console,
                  AllOf(HasSubstr("(" + key + " "), HasSubstr("must be above 0"), HasSubstr("Raise it")));
    }
  }
}

TEST_F(StepLengths, ThatOtherKeysUndoAreRefused) {
  EXPECT_THAT(run(regular_ + Settings{{"MaximumStepLength", "0.3"}}).console,
              HasSubstr("must be at least MinimumStepLength, 0.5, or the transform never moves"));
  EXPECT_THAT(run(standard_ + Settings{{"SP_alpha", "602"}}).console,
              AllOf(HasSubstr("(SP_alpha 602)"), HasSubstr("never moves")));
}

TEST_F(StepLengths, OfZeroAreAcceptedWhereTheyStopNothing) {
  for (const Settings& settings :
       {Settings{{"MaximumStepLength", "1"}, {"MaximumStepLengthRatio", "0"}},
        Settings{{"MaximumStepLength", "0 1"}, {"MaximumNumberOfIterations", "0 2"}}, Settings{{"SP_a", "0"}},
        Settings{{"SP_A", "0"}, {"ASGDParameterEstimationMethod", "DisplacementDistribution"}},
        regular_ + Settings{{"MaximumStepLength", "0.3"}}}) {
    const Outcome outcome = run(settings + Settings{{"NumberOfResolutions", "2"}});
    ASSERT_TRUE(succeeded(outcome));
    EXPECT_GT(driftOf(outcome), 0.1) << parameterText(settings);
  }
}

}  // namespace
}  // namespace warpix::testing
