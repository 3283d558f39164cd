// The optimizers that stop by themselves must take the original elastix's path, row by row.

#include <cmath>
#include <iterator>
#include <sstream>

#include "Testing/Regression/Steps.h"
#include "Testing/Support/ScratchFolder.h"

namespace warpix::testing {
namespace {

using ::testing::HasSubstr;

struct PathCase {
  std::string name;
  Settings settings;
  std::string stop;
  bool onDevice = false;
};

const Phantom flat{.motion = Motion::Smooth, .roundNumbers = true};

Settings with(const std::string& optimizer, const std::string& transform, int iterations) {
  return oneStep(transform, correlation) + bSplineInterpolator(3) +
         Settings{{"Optimizer", optimizer}, {"MaximumNumberOfIterations", std::to_string(iterations)}};
}

Settings regular(const std::string& transform, int iterations, const Settings& more) {
  return with("RegularStepGradientDescent", transform, iterations) + more;
}

Settings quasiNewton(const std::string& transform, int iterations, const Settings& more) {
  return with("QuasiNewtonLBFGS", transform, iterations) +
         Settings{{"GenerateLineSearchIterations", "true"}} + more;
}

std::vector<PathCase> pathCases() {
  const std::string all = "Maximum number of iterations";
  return {
      {"RegularAffine", regular("Affine", 100, {{"MaximumStepLength", "1"}, {"MinimumStepLength", "0.05"}}),
       "Minimum step size", true},
      {"RegularTranslation",
       regular("Translation", 100,
               {{"MaximumStepLength", "2"},
                {"MinimumStepLength", "0"},
                {"RelaxationFactor", "0.7"},
                {"MinimumGradientMagnitude", "0.004"}}),
       "Minimum gradient magnitude", true},
      {"RegularBSpline",
       regular("BSpline", 18,
               {{"MaximumStepLength", "1"},
                {"MinimumStepLength", "0.01"},
                {"PassiveEdgeWidth", "1"},
                {"ShowExactMetricValue", "true"}}),
       all},
      {"QuasiNewtonAffine", quasiNewton("Affine", 4, {{"LineSearchGradientTolerance", "0.1"}}), all, true},
      {"QuasiNewtonFromAShortStep",
       quasiNewton("Euler", 2, {{"StepLength", "0.01"}, {"LineSearchGradientTolerance", "0.05"}}), all},
      {"QuasiNewtonFromALongStep",
       quasiNewton("Translation", 2,
                   {{"StepLength", "21"},
                    {"LineSearchValueTolerance", "0.4"},
                    {"LineSearchGradientTolerance", "0.4"}}),
       all},
      {"QuasiNewtonBSpline",
       quasiNewton("BSpline", 8,
                   {{"LBFGSUpdateAccuracy", "3"},
                    {"GenerateLineSearchIterations", "false"},
                    {"ShowExactMetricValue", "true"}}),
       all},
      {"QuasiNewtonToAFlatGradient", quasiNewton("Affine", 50, {{"GradientMagnitudeTolerance", "0.0002"}}),
       "(nearly) vanished"},
      {"QuasiNewtonWithoutWolfe",
       quasiNewton("Euler", 5,
                   {{"LineSearchGradientTolerance", "0.001"}, {"MaximumNumberOfLineSearchIterations", "2"}}),
       "Wolfe conditions are not satisfied"},
  };
}

using Table = std::vector<std::vector<std::string>>;

Table tableOf(const Outcome& outcome) {
  std::istringstream lines(readText(outcome.folder / "IterationInfo.0.R0.txt"));
  Table table;
  for (std::string line; std::getline(lines, line);) {
    std::istringstream cells(line);
    table.emplace_back(std::istream_iterator<std::string>(cells), std::istream_iterator<std::string>());
  }
  return table;
}

std::string lineAfter(const std::string& log, const std::string& marker) {
  const size_t first = log.find(marker);
  return log.substr(first + marker.size(), log.find('\n', first) - first - marker.size());
}

class OptimizerPath : public JudgedTest, public ::testing::WithParamInterface<OnBackend<PathCase>> {};

TEST_P(OptimizerPath, IsTheOriginals) {
  const auto& [test, backend] = GetParam();
  const Arguments arguments = images(flat) + parameters({test.settings});
  const Outcome our = ours("elastix", arguments, on(backend));
  ASSERT_TRUE(succeeded(our));
  const Outcome their = original("elastix", arguments, "original");

  EXPECT_THAT(lineAfter(their.log, "Stopping condition: "), HasSubstr(test.stop));
  EXPECT_EQ(lineAfter(our.log, "Stopping condition: "), lineAfter(their.log, "Stopping condition: "));
  EXPECT_NEAR(std::stod(lineAfter(our.log, "Final metric value  = ")),
              std::stod(lineAfter(their.log, "Final metric value  = ")), 1e-4);
  const Table ourTable = tableOf(our), theirTable = tableOf(their);
  ASSERT_EQ(ourTable.size(), theirTable.size());
  ASSERT_EQ(ourTable.at(0), theirTable.at(0));
  for (size_t row = 1; row < ourTable.size(); ++row) {
    for (size_t column = 0; ourTable[0][column] != "Time[ms]"; ++column) {
      const std::string &got = ourTable[row].at(column), &wanted = theirTable[row].at(column);
      if (got == wanted) continue;
      EXPECT_NEAR(std::stod(got), std::stod(wanted), 0.01 * std::abs(std::stod(wanted)) + 1e-5)
          << ourTable[0][column] << " in row " << row;
    }
  }
  expectSameStep(stepOf(our), stepOf(their), test.settings, flat.dimension);
}

using Runs = OnBackend<PathCase>;
INSTANTIATE_TEST_SUITE_P(, OptimizerPath, ::testing::ValuesIn(Runs::of(pathCases())), Runs::nameOf);

using QuasiNewton = JudgedTest;

TEST_F(QuasiNewton, EndsALevelBeforeALineSearchThatLeavesTheImage) {
  const Settings wild = quasiNewton("Translation", 5, {{"StepLength", "500"}});
  const Outcome our = ours("elastix", images(flat) + parameters({wild}), on(BackendKind::Native));
  ASSERT_TRUE(succeeded(our));
  EXPECT_THAT(our.console, HasSubstr("Lower StepLength"));
  EXPECT_THAT(stepOf(our), ::testing::Each(0));
}

TEST_F(QuasiNewton, DrawsNewSamplesBetweenLineSearchesOnly) {
  const Settings random = quasiNewton("Affine", 2,
                                      {{"ImageSampler", "Random"},
                                       {"NewSamplesEveryIteration", "true"},
                                       {"NumberOfSpatialSamples", "200"},
                                       {"MaximumNumberOfLineSearchIterations", "2"},
                                       {"LineSearchGradientTolerance", "0.001"},
                                       {"StopIfWolfeNotSatisfied", "false"}});
  const Outcome our = ours("elastix", images(flat) + parameters({random}), on(BackendKind::Native));
  ASSERT_TRUE(succeeded(our));
  // The rows: a start, a trial, the return to that trial, the search's end, and the next start.
  const std::vector<double> values = our.iterationColumn("2:Metric");
  EXPECT_EQ(values.at(2), values.at(1));
  EXPECT_NE(values.at(4), values.at(3));
}

}  // namespace
}  // namespace warpix::testing
