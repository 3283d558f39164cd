// What a run leaves behind: the files and log lines that callers look for, and the same bits every time.

#include "Common/IO/ParameterFile.h"
#include "Testing/Regression/RegressionTest.h"
#include "Testing/Support/ScratchFolder.h"

namespace warpix::testing {
namespace {

using ::testing::Contains;
using ::testing::ContainsRegex;
using ::testing::Each;
using ::testing::EndsWith;
using ::testing::HasSubstr;
using ::testing::Not;
using ::testing::StartsWith;
using ::testing::UnorderedElementsAreArray;

const Settings brief{{"MaximumNumberOfIterations", "20"}};

std::vector<Settings> twoStages() {
  return {stage("Affine", mutualInformation) + brief, stage("BSpline", mutualInformation) + brief};
}

int occurrences(const std::string& text, const std::string& part) {
  int count = 0;
  for (size_t at = text.find(part); at != std::string::npos; at = text.find(part, at + 1)) ++count;
  return count;
}

std::string firstLine(const std::filesystem::path& file) {
  const std::string text = readText(file);
  return text.substr(0, text.find_last_not_of('\t', text.find('\n') - 1) + 1);
}

class Output : public JudgedTest, public ::testing::WithParamInterface<BackendKind> {
 protected:
  Outcome elastix(const Arguments& arguments, const std::string& output = "ours") const {
    return ours("elastix", arguments, on(GetParam()), output);
  }

  void expectSameBits(const Phantom& phantom) const {
    const Arguments job = images(phantom) + parameters(twoStages());
    const Outcome first = elastix(job + Arguments{"-threads", "1"}, "one-thread");
    ASSERT_TRUE(succeeded(first));
    for (const char* output : {"two-threads", "again"}) {
      const Outcome next = elastix(job + Arguments{"-threads", "2"}, output);
      ASSERT_TRUE(succeeded(next));
      EXPECT_TRUE(parametersOf(first) == parametersOf(next)) << output;
      EXPECT_TRUE(readText(first.result(1)) == readText(next.result(1))) << output;
      EXPECT_EQ(first.iterationColumn("2:Metric", 1, 1), next.iterationColumn("2:Metric", 1, 1)) << output;
    }
  }

  static std::vector<double> parametersOf(const Outcome& outcome, int stage = 1) {
    return readParameterFile(outcome.transform(stage)).list<double>("TransformParameters");
  }
};

TEST_P(Output, HasTheFilesAndColumnsOfTheOriginal) {
  const Arguments job =
      images({.motion = Motion::Smooth}) +
      parameters(
          {stage("Affine", mutualInformation) + brief + Settings{{"WriteResultImage", "false"}},
           stage("Translation", meanSquares) + brief +
               Settings{
                   {"Optimizer", "StandardGradientDescent"}, {"SP_a", "0.001"}, {"ResultImageFormat", "mhd"}},
           stage("RecursiveBSpline", correlation) + brief + withBendingPenalty(correlation, 1) +
               Settings{{"ResultImageFormat", "nii.gz"},
                        {"WriteTransformParametersEachResolution", "true"}}});
  const Outcome our = elastix(job);
  ASSERT_TRUE(succeeded(our));
  const Outcome their = original("elastix", job, "original");

  std::vector<std::string> expected = their.fileNames();
  if (GetParam() == BackendKind::OpenCL) expected.emplace_back("elastix_opencl.log");
  EXPECT_THAT(our.fileNames(), UnorderedElementsAreArray(expected));
  for (const char* name : {"IterationInfo.0.R0.txt", "IterationInfo.1.R1.txt", "IterationInfo.2.R1.txt"}) {
    EXPECT_EQ(firstLine(our.folder / name), firstLine(their.folder / name));
  }
  EXPECT_EQ(our.iterationColumn("1:ItNr", 2, 1), their.iterationColumn("1:ItNr", 2, 1));
}

TEST_P(Output, LogHasTheLinesThatCallersParse) {
  const Outcome outcome = elastix(images({.motion = Motion::Smooth}) + parameters(twoStages()));
  ASSERT_TRUE(succeeded(outcome));
  const std::string head = outcome.log.substr(0, outcome.log.find("== start of "));
  EXPECT_THAT(head, HasSubstr("warpix " WARPIX_VERSION));
  EXPECT_THAT(head, HasSubstr("\n-f        " + path("fixed.mha") + "\n"));
  EXPECT_THAT(head,
              HasSubstr("\n-p        " + path("stage0.txt") + "\n-p        " + path("stage1.txt") + "\n"));
  EXPECT_THAT(outcome.log, HasSubstr("== start of ParameterFile: " + path("stage1.txt")));
  EXPECT_THAT(outcome.log, HasSubstr(readText(path("stage1.txt"))));

  EXPECT_EQ(occurrences(outcome.log, "\nResolution: 1\n"), 2);
  EXPECT_EQ(occurrences(outcome.log, "\nTime spent in resolution 1 (ITK initialization and iterating): "), 2);
  EXPECT_EQ(occurrences(outcome.log, "\nStopping condition: Maximum number of iterations has been reached."),
            4);
  EXPECT_EQ(occurrences(outcome.log, "\nRegistration result checksum: "), 2);
  EXPECT_THAT(outcome.log, ContainsRegex("\nTotal time elapsed: ([0-9]+m)?[0-9]+\\.[0-9]s\\.\n"));
  EXPECT_THAT(outcome.log, Not(HasSubstr("WARNING")));

  const std::string marker = "\nFinal metric value  = ";
  ASSERT_EQ(occurrences(outcome.log, marker), 2);
  EXPECT_NEAR(std::stod(outcome.log.substr(outcome.log.rfind(marker) + marker.size())),
              outcome.iterationColumn("2:Metric", 1, 1).back(), 1e-5);
  // One caller sleeps after each line.
  EXPECT_LT(occurrences(outcome.console, "\n"), 30);
}

TEST_P(Output, TransformFilesSuitTheStrictestCallers) {
  const Outcome outcome = elastix(images({.motion = Motion::Smooth}) + parameters(twoStages()));
  ASSERT_TRUE(succeeded(outcome));
  const std::string text = readText(outcome.transform(1));
  EXPECT_THAT(text, StartsWith("(Transform \"BSplineTransform\")\n"));
  EXPECT_THAT(text, Not(ContainsRegex(" -?[0-9.]+[eE][-+]?[0-9]")));
  const std::string key = "InitialTransformParametersFileName";
  EXPECT_THAT(readParameterFile(outcome.transform(1)).require<std::string>(key),
              EndsWith("/TransformParameters.0.txt"));
  EXPECT_EQ(readParameterFile(outcome.transform(0)).require<std::string>(key), "NoInitialTransform");
}

TEST_P(Output, TransformixRepeatsTheResultImage) {
  const Outcome registration =
      elastix(images({.motion = Motion::Smooth, .oblique = true}) + parameters(twoStages()));
  ASSERT_TRUE(succeeded(registration));
  const Outcome applied = ours("transformix", {"-in", path("moving.mha"), "-tp", registration.transform(1)},
                               on(GetParam()), "applied");
  ASSERT_TRUE(succeeded(applied));
  EXPECT_TRUE(readText(applied.folder / "result.mha") == readText(registration.result(1)));
  EXPECT_THAT(applied.devices(), Contains(deviceName(GetParam())));
  EXPECT_THAT(applied.devices(), Each(deviceName(GetParam())));
  EXPECT_THAT(applied.log, HasSubstr("Total time elapsed: "));
  EXPECT_EQ(std::filesystem::exists(applied.folder / "transformix_opencl.log"),
            GetParam() == BackendKind::OpenCL);
}

TEST_P(Output, TransformixAppliesTheOriginalsFiles) {
  const Outcome their = original(
      "elastix", images({.motion = Motion::Smooth, .mirrored = true, .far = true}) + parameters(twoStages()),
      "original");
  const Outcome applied =
      ours("transformix", {"-in", path("moving.mha"), "-tp", their.transform(1)}, on(GetParam()));
  ASSERT_TRUE(succeeded(applied));
  expectReproduced(applied.folder / "result.mha", their.transform(1), path("moving.mha"));
}

TEST_P(Output, SameBitsInTwoDimensions) { expectSameBits({.motion = Motion::Smooth, .masked = true}); }
TEST_P(Output, SameBitsInThreeDimensions) { expectSameBits({.dimension = 3, .motion = Motion::Smooth}); }

TEST_P(Output, DependsOnTheRandomSeed) {
  const Arguments pair = images({});
  const Settings settings = stage("Affine", mutualInformation) + brief;
  const Outcome first =
      elastix(pair + parameters({settings + Settings{{"RandomSeed", "1"}}}, "first"), "first");
  const Outcome second =
      elastix(pair + parameters({settings + Settings{{"RandomSeed", "2"}}}, "second"), "second");
  ASSERT_TRUE(succeeded(first));
  ASSERT_TRUE(succeeded(second));
  EXPECT_NE(parametersOf(first, 0), parametersOf(second, 0));
}

WARPIX_ON_BOTH_BACKENDS(Output);

}  // namespace
}  // namespace warpix::testing
