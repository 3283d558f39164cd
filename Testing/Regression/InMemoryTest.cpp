// The public C++ calls from memory to memory, and the core's observer.

#include "Common/Base/Error.h"
#include "Common/Parameters/ParameterText.h"
#include "Components/Pairs/RegisterPair.h"
#include "Testing/Regression/BlobPair.h"
#include "Testing/Regression/SmallJob.h"
#include "warpix/Cohort.h"
#include "warpix/ImageFile.h"
#include "warpix/Registration.h"

namespace warpix::testing {
namespace {

using ::testing::AllOf;
using ::testing::AnyOf;
using ::testing::Contains;
using ::testing::DoubleNear;
using ::testing::Each;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::ThrowsMessage;

using InMemory = RegressionTest;

const Settings shift = stage("Translation", meanSquares) + Settings{{"NumberOfResolutions", "2"},
                                                                    {"ImagePyramidSchedule", "2 2 2 1 1 1"},
                                                                    {"MaximumNumberOfIterations", "100"},
                                                                    {"WriteResultImage", "true"},
                                                                    {"ResultImagePixelType", "float"}};

Transform shiftBy(double x) { return Transform::affine(blob().geometry(), Geometry().direction, {x}); }

TEST_F(InMemory, MasksPointsAndAStartGiveWhatTheProgramGives) {
  const std::string text = parameterText(
      shift + Settings{{"Registration", "MultiMetricMultiResolutionRegistration"},
                       {"Metric", "AdvancedMeanSquares CorrespondingPointsEuclideanDistanceMetric"},
                       {"Misspelt", "1"}});
  const RegistrationResult result =
      registerImages(blob(), blob(blobShift), {ParameterText{text, path("stage.txt")}},
                     {.fixedMask = ballMask(14),
                      .fixedPoints = {{10, 12, 14}},
                      .movingPoints = {{12, 12, 14}},
                      .initial = shiftBy(1),
                      .device = "native"});
  EXPECT_NEAR(result.transform.mapPoints({{0, 0, 0}}).value[0][0], blobShift, 0.1);
  EXPECT_FALSE(result.transformFile || result.resultImage);

  writeImage(blob(), path("fixed.mha"));
  writeImage(blob(blobShift), path("moving.mha"));
  writeImage(ballMask(14), path("mask.mha"));
  const Outcome program =
      ours("elastix",
           {"-f", path("fixed.mha"), "-m", path("moving.mha"), "-fMask", path("mask.mha"), "-p",
            write("stage.txt", text), "-fp", write("fixed.txt", "point\n1\n10 12 14\n"), "-mp",
            write("moving.txt", "point\n1\n12 12 14\n"), "-t0", shiftBy(1).save(path("start")).value},
           on(BackendKind::Native));
  ASSERT_TRUE(succeeded(program));
  EXPECT_EQ(voxelsOf(result.image.value()), voxelsOf(readImage(program.result())));
  EXPECT_EQ(Transform::load(program.folder).value.mapPoints({{1, 2, 3}}).value,
            result.transform.mapPoints({{1, 2, 3}}).value);
  ASSERT_THAT(result.warnings, ::testing::Contains(HasSubstr("Misspelt")));
  for (const std::string& warning : result.warnings) EXPECT_THAT(program.log, HasSubstr(warning));
}

TEST_F(InMemory, APointGoesThroughTheFirstMemberOfAChainFirst) {
  const Transform twice = Transform::affine(blob().geometry(), {{{2}, {0, 2}, {0, 0, 2}}}, {});
  const Transform chain = Transform::chain({shiftBy(3), twice.inverse()}).value;
  EXPECT_EQ(chain.mapPoints({{1, 2, 4}}).value[0], (PerAxis{2, 1, 2}));
  EXPECT_THROW((void)Transform::chain({}), Error);
}

TEST_F(InMemory, PairsOfACohortGiveWhatTheyGiveAloneAndABadOneEndsOnlyItself) {
  const std::vector<Stage> stages{ParameterText{parameterText(shift), "shift"}};
  const std::string device = openclDeviceChoice();
  std::vector<ImagePair> pairs;
  for (const double by : {1.0, 1.5, 2.0, -1.0, 0.5}) pairs.push_back({blob(), blob(by)});
  pairs[2].options.initial = shiftBy(500);
  std::vector<double> shares;
  const std::vector<PairOutcome> outcomes = registerPairs(
      pairs, stages,
      {.device = device, .jobsAtOnce = 4, .progress = [&](double share) { shares.push_back(share); }});
  EXPECT_THAT(shares, ElementsAre(0, 0.2, 0.4, 0.6, 0.8, 1));
  EXPECT_FALSE(outcomes[2].result);
  EXPECT_THAT(outcomes[2].error, HasSubstr("outside"));
  for (const int good : {0, 1, 3, 4}) {
    const RegistrationResult alone = registerImages(blob(), pairs[good].moving, stages, {.device = device});
    EXPECT_EQ(voxelsOf(outcomes[good].result.value().image.value()), voxelsOf(alone.image.value()));
    EXPECT_EQ(outcomes[good].result.value().device, deviceName(BackendKind::OpenCL));
  }
}

TEST_F(InMemory, AnExceptionFromACohortsProgressEndsAllItsJobs) {
  writeImage(blob(), path("blob.mha"));
  Registration job{
      path("blob.mha"), path("blob.mha"), path("brief"), {write("stage.txt", parameterText(shift))}};
  std::vector jobs(3, job);
  EXPECT_THAT([&] { registerPairs(jobs); }, ThrowsMessage<Error>(HasSubstr("would both write")));
  for (const int endless : {1, 2}) {
    jobs[endless].outputFolder = path(std::to_string(endless));
    jobs[endless].overrides = {{"MaximumNumberOfIterations", {"1000000"}}};
  }
  const auto stop = [](double share) {
    if (share > 0) throw std::range_error("Enough.");
  };
  EXPECT_THROW(registerPairs(jobs, {.device = "native", .jobsAtOnce = 2, .progress = stop}),
               std::range_error);
  EXPECT_TRUE(std::filesystem::exists(path("brief/TransformParameters.0.txt")));
  EXPECT_FALSE(std::filesystem::exists(path("1/TransformParameters.0.txt")));
}

TEST_F(InMemory, TheRecordTellsOfEachLevel) {
  std::vector<double> shares;
  const RegistrationResult result =
      registerImages(blob(), blob(blobShift), {ParameterText{parameterText(shift), "shift"}},
                     {.device = "native", .progress = [&](double share) { shares.push_back(share); }});
  EXPECT_EQ(result.verdict, "ok");
  EXPECT_EQ(result.device, deviceName(BackendKind::Native));
  ASSERT_GT(shares.size(), 20U);
  EXPECT_TRUE(std::ranges::is_sorted(shares));
  EXPECT_EQ(shares.front(), 0);
  EXPECT_EQ(shares.back(), 1);
  ASSERT_EQ(result.stages.size(), 1U);
  EXPECT_EQ(result.stages[0].name, "shift");
  ASSERT_EQ(result.stages[0].levels.size(), 2U);
  const LevelRecord& last = result.stages[0].levels[1];
  EXPECT_EQ(last.iterations, 100);
  EXPECT_LT(last.metric, 0.1);
  EXPECT_THAT(last.stop, HasSubstr("Maximum number of iterations"));
  EXPECT_GT(last.seconds, last.pyramidSeconds + last.stepSizeSeconds);
  EXPECT_GT(result.seconds, last.seconds);
}

TEST_F(InMemory, ATransformResamplesAndInverts) {
  const Transform transform = shiftBy(blobShift);
  const ApplyOptions options{.order = 1, .device = "native"};
  const auto [image, warnings] = transform.apply(blob(blobShift), options);
  EXPECT_THAT(warnings, IsEmpty());
  EXPECT_LT(largestDifference(image, blob()), 3);  // the last two columns lie outside
  ApplyOptions back = options;
  back.like = blob().geometry();
  EXPECT_LT(largestDifference(transform.inverse().apply(blob(), back).value, blob(blobShift)), 3);
  EXPECT_THAT(transform.inverse().mapPoints({{5, 6, 7}}).value[0],
              ElementsAre(DoubleNear(3, 1e-12), 6, 7, 0, 0));
  EXPECT_THAT(transform.displacements(options).value.values<float>().first(3), ElementsAre(2, 0, 0));
  EXPECT_EQ(transform.jacobian(options).value.values<float>()[0], 1);
  EXPECT_THAT(transform.apply(blob(), {.pixelType = PixelType::UInt8, .defaultValue = -5}).warnings,
              ElementsAre(HasSubstr("were clipped")));
}

TEST_F(InMemory, ALabelMapIsRecognised) {
  const Image labels = blob();
  for (float& value : labels.values<float>()) value = value > 50 ? 41 : 0;
  const auto [kept, warnings] = shiftBy(0.5).apply(labels);
  EXPECT_THAT(kept.values<float>(), AllOf(Contains(41), Each(AnyOf(0, 41))));
  EXPECT_THAT(warnings, ElementsAre(HasSubstr("label map")));
  EXPECT_THAT(shiftBy(0.5).apply(labels, {.order = 1}).value.values<float>(), Contains(20.5));
}

TEST_F(InMemory, BadCallsNameTheCause) {
  const auto refuses = [](const char* cause) { return ThrowsMessage<std::runtime_error>(HasSubstr(cause)); };
  EXPECT_THAT([] { Transform().inverse(); }, refuses("is empty"));
  EXPECT_THAT([] { blob().values<int16_t>(); }, refuses("pixels are float"));
  EXPECT_THAT([] { (void)shiftBy(1).apply(blob(), {.order = 6}); }, refuses("no spline of order 6"));
  EXPECT_THAT([] { (void)shiftBy(1).apply(blob(), {.labels = true, .order = 1}); }, refuses("Labels keep"));
  EXPECT_THAT([] { (void)shiftBy(1).apply(Image()); }, refuses("has no pixels"));
  EXPECT_THAT([] { shiftBy(NAN); }, refuses("not finite"));
  EXPECT_THAT([] { registerImages(blob(), blob(), {}); }, refuses("at least one"));
  EXPECT_THAT([] { registerImages(blob(), blob(), {Preset{"elastic"}}); }, refuses("Choose from"));
  Geometry flat = blob().geometry();
  flat.spacing[1] = 0;
  EXPECT_THAT([&] { registerImages(blob(), blob().withGeometry(flat), {Preset{"rigid"}}); },
              refuses("<moving image>"));
  EXPECT_THAT([&] { (void)shiftBy(1).apply(blob(), {.like = flat}); }, refuses("spacing"));
}

struct Diary : Observer {
  void planned(std::span<const StagePlan> plans) override {
    steps += fmt::format("{} planned", plans.size());
  }
  void stageBegins(const RunningStage& stage) override { steps += fmt::format(" [{}", stage.number); }
  void levelEnds(const RunningStage& stage, const math::StepRule& /*rule*/) override {
    steps += fmt::format(" R{}", stage.level());
    if (steps.size() > cancelsAfter) throw Error("Cancelled");
  }
  void stageEnds(const RunningStage& /*stage*/, const std::shared_ptr<const TransformBase>& /*transform*/,
                 const StageVerdict& /*verdict*/) override {
    steps += "]";
  }

  std::string steps;
  size_t cancelsAfter = SIZE_MAX;
};

TEST(Core, TellsItsObserverOfEachStepAndLetsItCancel) {
  const Inputs inputs{{{Source(blob())}}, {{Source(blob(blobShift))}}};
  const std::vector stages(2, parseParameters(parameterText(shift), "shift"));
  Diary whole, cut;
  EXPECT_EQ(registerPair(inputs, stages, {"native"}, whole).transform.chain.links.size(), 2U);
  EXPECT_EQ(whole.steps, "2 planned [0 R0 R1] [1 R0 R1]");
  cut.cancelsAfter = 0;
  EXPECT_THROW(registerPair(inputs, stages, {"native"}, cut), Error);
  EXPECT_EQ(cut.steps, "2 planned [0 R0");
}

}  // namespace
}  // namespace warpix::testing
