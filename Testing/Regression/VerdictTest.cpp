// A run that went badly says so, and one that went well does not.

#include "Components/Quality/StageJudge.h"
#include "Components/Transforms/GridTransforms.h"
#include "Testing/Regression/BlobPair.h"
#include "Testing/Regression/SmallJob.h"

namespace warpix::testing {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

// One step of this many millimetres, or of that change in the matrix, however small the gradient.
Settings oneStep(const std::string& transform, double length) {
  return stage(transform, meanSquares) + Settings{{"Optimizer", "RegularStepGradientDescent"},
                                                  {"NumberOfResolutions", "1"},
                                                  {"MaximumNumberOfIterations", "1"},
                                                  {"MaximumStepLength", std::to_string(length)},
                                                  {"AutomaticScalesEstimation", "false"},
                                                  {"RequiredRatioOfValidSamples", "0.01"},
                                                  {"WriteResultImage", "false"}};
}

const Settings rough = stage("BSpline", mutualInformation) +
                       Settings{{"FinalGridSpacingInPhysicalUnits", "4"}, {"MaximumStepLength", "12"}};

StageVerdict verdictOn(const RegistrationJob& job) {
  Log log;
  return runWithinLog(job, log).verdicts.back();
}

class Verdicts : public OnBothBackends {
 protected:
  static StageVerdict onBlobs(const Settings& settings) {
    return verdictOn(pairJobOn(GetParam(), blob(), blob(blobShift), {settings}));
  }
};
WARPIX_ON_BOTH_BACKENDS(Verdicts);

TEST_P(Verdicts, FollowTheLengthOfAStepFromGoodToWorseToDiverged) {
  const StageVerdict good = onBlobs(oneStep("Translation", 2));
  EXPECT_THAT(good.warnings, IsEmpty());
  EXPECT_LT(good.endValue, 0.1 * good.startValue);

  const StageVerdict worse = onBlobs(oneStep("Translation", 6));
  EXPECT_TRUE(worse.isWorse && !worse.hasDiverged && !worse.folds());
  EXPECT_GT(worse.endValue, 3 * worse.startValue);  // twice as far off, and squared
  EXPECT_THAT(worse.warnings, ElementsAre(AllOf(HasSubstr("worse than it began"), HasSubstr("lower SP_a"))));

  for (const double length : {14, 28}) {
    const StageVerdict diverged = onBlobs(oneStep("Translation", length));
    EXPECT_TRUE(diverged.hasDiverged) << length;
    EXPECT_THAT(diverged.warnings, ElementsAre(HasSubstr("the registration diverged")));
  }
}

TEST_P(Verdicts, AFoldIsOneThatTheChainHas) {
  Log log;
  const RegistrationOutcome outcome =
      runWithinLog(pairJobOn(GetParam(), smallPhantom.fixed(), smallPhantom.moving(), {rough}), log);
  const Geometry grid = smallPhantom.fixed().geometry();
  double least = 1, folded = 0;
  for (int64_t voxel = 0; voxel < grid.voxelCount(); ++voxel) {
    const Vector point = indexToWorld(grid)(toVector(Index{voxel % grid.size[0], voxel / grid.size[0]}));
    const double own = determinantOf(outcome.transform.chain.spatialJacobian(point));
    least = std::min(least, own);
    folded += own <= 0 ? 1 : 0;
  }
  const StageVerdict& verdict = outcome.verdicts.at(0);
  ASSERT_TRUE(verdict.folds());
  EXPECT_GE(verdict.leastDeterminant, least - 1e-9);
  EXPECT_NEAR(verdict.foldedShare, folded / static_cast<double>(grid.voxelCount()), 0.03);
  EXPECT_THAT(verdict.warnings.back(), AllOf(HasSubstr("folds"), HasSubstr("TransformBendingEnergyPenalty")));
}

// One node, pushed just far enough or just not: the cubic B-spline's steepest slope is 2/3, and it is 2/3
// high.
TEST(Verdict, AFoldOfAFewVoxelsIsFoundUnlessItIsMaskedOut) {
  const Geometry grid{.dimension = 2, .size = {1000, 1000, 1, 1, 1}};
  const auto judged = [&](double push, const std::optional<Mask>& mask = {}) {
    DisplacementGrid nodes{
        {.dimension = 2, .size = {55, 55, 1, 1, 1}, .spacing = {21, 21, 1, 1, 1}, .origin = {-50, -50}}};
    nodes.values.resize(2 * 55 * 55);
    const auto start = std::make_shared<BSplineTransform>("BSplineTransform", nodes);
    nodes.values[2 * (55 * 20 + 30)] = push * 21 * 9 / 4;
    return judgeStage({start, std::make_shared<BSplineTransform>("BSplineTransform", nodes), {}},
                      {Image({grid}), Image({grid}), mask}, "stage.txt");
  };
  EXPECT_THAT(judged(1.02).warnings, ElementsAre(HasSubstr("at the voxel (594, 370)")));
  EXPECT_THAT(judged(0.98).warnings, IsEmpty());
  const Image top({grid, PixelType::UInt8});
  std::ranges::fill(top.values<uint8_t>(), 0);
  std::ranges::fill(top.values<uint8_t>().first(300 * 1000), 1);
  EXPECT_THAT(judged(3, Mask(top)).warnings, IsEmpty());
}

TEST(Verdict, NoiseRaisesNoAlarm) {
  const Image fixed = smallPhantom.fixed();
  for (int seed = 0; seed < 4; ++seed) {
    const Settings noisy{{"NumberOfSpatialSamples", "200"},
                         {"RandomSeed", std::to_string(seed)},
                         {"WriteResultImage", "false"}};
    for (const std::string& metric : {meanSquares, correlation, mutualInformation}) {
      // The repeated stages, and all stages of an image against itself, have nothing to gain.
      const Settings affine = stage("Affine", metric) + noisy, spline = stage("BSpline", metric) + noisy;
      for (const Image& moving : {smallPhantom.moving(), fixed}) {
        Log log;
        const RegistrationJob job =
            pairJobOn(BackendKind::Native, fixed, moving, {affine, affine, spline, spline});
        for (const StageVerdict& verdict : runWithinLog(job, log).verdicts)
          EXPECT_THAT(verdict.warnings, IsEmpty()) << metric << " " << seed;
      }
    }
  }
}

using VerdictCommand = RegressionTest;

TEST_F(VerdictCommand, BothProgramsWarnOnTheConsoleAndKeepTheResult) {
  const Arguments stages = parameters({oneStep("Translation", 12), rough});
  const Outcome elastix = ours("elastix", images({}) + stages, on(BackendKind::Native));
  const Outcome warpix = execute(
      Arguments{ourProgram("warpix"), "register", path("fixed.mha"), path("moving.mha"), "-o", path("own")} +
          stages,
      "own", on(BackendKind::Native));
  EXPECT_TRUE(succeeded(elastix));
  EXPECT_EQ(warpix.status, 3);
  for (const Outcome& outcome : {elastix, warpix}) {
    EXPECT_THAT(outcome.console, HasSubstr("Verdict:      unmatched\n"));
    EXPECT_THAT(outcome.console, AllOf(HasSubstr("stage0.txt: the registration ended worse than it began"),
                                       HasSubstr("stage1.txt: the transform folds")));
    EXPECT_TRUE(std::filesystem::exists(outcome.result(1)));
  }
}

}  // namespace
}  // namespace warpix::testing
