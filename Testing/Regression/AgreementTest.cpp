// With the Full sampler nothing is random, so metric values and steps must be those of the original elastix.
//
// The original lets rounding noise decide two things: whether the fixed image's last row is sampled, and
// which voxels a Recursive pyramid keeps. So each case has round numbers, or else a mask or a coarse Generic
// pyramid, which never reach that row.

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "Testing/Regression/Steps.h"

namespace warpix::testing {
namespace {

struct Case {
  std::string name;
  Phantom phantom;
  Settings settings;
  bool onDevice = false;
  bool startsBent = false;  // by -t0
};

Settings coarse(const std::string& kind, int dimension) {
  return pyramids(kind) + Settings{{"ImagePyramidSchedule", dimension == 2 ? "2 2" : "2 2 2"}};
}

// Every metric with every transform in both dimensions, while the rest varies from case to case.
std::vector<Case> metricCases() {
  // These share their kernels with the recovery tests.
  const std::set<std::string> deviceCases{"TranslationMeanSquares2",
                                          "EulerNormalizedCorrelation2",
                                          "AffineMattesMutualInformation2",
                                          "BSplineMattesMutualInformation2",
                                          "EulerMeanSquares3",
                                          "AffineMattesMutualInformation3",
                                          "BSplineMattesMutualInformation3",
                                          "BSplineNormalizedCorrelation3"};
  const std::vector<std::string> kinds{"Smoothing", "Recursive", "Generic"};
  std::vector<Case> cases;
  for (const int dimension : {2, 3}) {
    for (const char* transform : {"Translation", "Euler", "Affine", "BSpline", "RecursiveBSpline"}) {
      for (const std::string& metric : {meanSquares, correlation, mutualInformation}) {
        const int n = static_cast<int>(cases.size());
        const std::string name = fmt::format("{}{}{}", transform, metric, dimension);
        const std::string& kind = kinds[(n + n / 3) % 3];
        const bool isCoarse = n % 4 != 3;
        const bool isMasked = n % 2 == 1;
        const bool isRound = kind == "Recursive" || !(isMasked || (kind == "Generic" && isCoarse));
        const Phantom phantom{.dimension = dimension,
                              .motion = Motion::Smooth,
                              .oblique = !isRound,
                              .mirrored = n % 5 < 2,
                              .far = n % 7 < 3,
                              .masked = isMasked,
                              .roundNumbers = isRound};
        Settings settings =
            oneStep(transform, metric) + (isCoarse ? coarse(kind, dimension) : pyramids(kind));
        const bool onDevice = deviceCases.contains(name);
        const int order = !onDevice ? n % 7 % 6 : metric == correlation ? 3 : 0;
        if (order > 0) settings = settings + bSplineInterpolator(order);
        cases.push_back({name + "D", phantom, settings, onDevice});
      }
    }
  }
  return cases;
}

// The bending energy of the identity is 0, so these start from a B-spline or take a second step. On an
// oblique grid the original's RecursiveBSplineTransform disagrees with its own BSplineTransform about that
// gradient.
std::vector<Case> chainCases() {
  const Phantom flat{.motion = Motion::Smooth, .roundNumbers = true};
  const Phantom oblique{.motion = Motion::Smooth, .oblique = true, .masked = true};
  const Phantom solid{.dimension = 3, .motion = Motion::Smooth, .mirrored = true, .far = true};
  const Settings thinned = coarse("Generic", 3);
  const Settings add{{"HowToCombineTransforms", "Add"}};
  const Settings bending{{"Metric", "TransformBendingEnergyPenalty"}, {"SP_a", "2000"}};
  const Settings twoSteps{{"MaximumNumberOfIterations", "2"}};
  const Settings weighted =
      oneStep("RecursiveBSpline", correlation) + withBendingPenalty(correlation, 300) + twoSteps;
  return {
      {"BendingComposed2D", oblique, oneStep("BSpline", correlation) + bending, false, true},
      {"BendingComposed3D", solid, oneStep("BSpline", correlation) + bending + thinned, false, true},
      {"WeightedBending2D", flat, weighted, true},
      {"WeightedBendingAdded2D", flat, weighted + add, false, true},
      {"WeightedBending3D", solid,
       oneStep("RecursiveBSpline", mutualInformation) + withBendingPenalty(mutualInformation, 3000) +
           twoSteps + thinned,
       true},
      {"AffineAfterBSpline2D", flat, oneStep("Affine", mutualInformation), true, true},
      {"EulerAddedToBSpline3D", solid, oneStep("Euler", meanSquares) + add + thinned, false, true},
      {"TwoLevels2D", oblique, oneStep("BSpline", mutualInformation) + Settings{{"NumberOfResolutions", "2"}},
       true},
  };
}

// No translation: all its points move alike, and the original then takes the root of rounding noise.
std::vector<Case> gainCases() {
  const Settings estimate{{"Optimizer", "AdaptiveStochasticGradientDescent"},
                          {"ASGDParameterEstimationMethod", "DisplacementDistribution"},
                          {"NoiseCompensation", "false"},
                          {"SP_A", "20"}};
  const Phantom flat{.motion = Motion::Smooth, .roundNumbers = true};
  const Phantom masked{.motion = Motion::Smooth, .mirrored = true, .masked = true};
  const Phantom solid{.dimension = 3, .motion = Motion::Smooth, .far = true, .roundNumbers = true};
  return {
      {"Euler2D", flat, oneStep("Euler", correlation) + bSplineInterpolator(3) + estimate, true},
      {"Affine2D", masked, oneStep("Affine", mutualInformation) + estimate, true},
      {"BSpline2D", masked, oneStep("BSpline", correlation) + estimate},
      {"Affine3D", solid, oneStep("Affine", correlation) + estimate},
      {"BSpline3D", solid, oneStep("BSpline", mutualInformation) + estimate + coarse("Generic", 3), true},
  };
}

class Comparison : public JudgedTest, public ::testing::WithParamInterface<OnBackend<Case>> {
 protected:
  Arguments job() const {
    const Case& test = GetParam().test;
    Arguments arguments = images(test.phantom) + parameters({test.settings});
    if (!test.startsBent) return arguments;
    return arguments + Arguments{"-t0", write("initial.txt", bentTransform(test.phantom))};
  }
};

using Agreement = Comparison;

TEST_P(Agreement, MetricValueAndStep) {
  const auto& [test, backend] = GetParam();
  const Arguments arguments = job();
  const Outcome our = ours("elastix", arguments, on(backend));
  ASSERT_TRUE(succeeded(our));
  const Outcome their = original("elastix", arguments, "original");

  const double value = their.iterationColumn("2:Metric").back();
  EXPECT_NEAR(our.iterationColumn("2:Metric").back(), value, 0.002 * std::abs(value));

  expectSameStep(stepOf(our), stepOf(their), test.settings, test.phantom.dimension);
}

class Gain : public Comparison {
 protected:
  static double estimateIn(const std::string& log) {
    const std::string_view marker = "( SP_a ";
    const size_t at = log.find(marker);
    if (at == std::string::npos) throw std::runtime_error("The log has no ( SP_a ... ).");
    return std::stod(log.substr(at + marker.size()));
  }
};

TEST_P(Gain, IsEstimatedAsByTheOriginal) {
  const Arguments arguments = job();
  const Outcome our = ours("elastix", arguments, on(GetParam().backend));
  ASSERT_TRUE(succeeded(our));
  const double expected = estimateIn(original("elastix", arguments, "original").log);
  EXPECT_NEAR(estimateIn(our.log), expected, 0.01 * expected);
}

using Runs = OnBackend<Case>;
INSTANTIATE_TEST_SUITE_P(Metrics, Agreement, ::testing::ValuesIn(Runs::of(metricCases())), Runs::nameOf);
INSTANTIATE_TEST_SUITE_P(Chains, Agreement, ::testing::ValuesIn(Runs::of(chainCases())), Runs::nameOf);
INSTANTIATE_TEST_SUITE_P(, Gain, ::testing::ValuesIn(Runs::of(gainCases())), Runs::nameOf);

}  // namespace
}  // namespace warpix::testing
