// What the programs say about a parameter file's keys, and what they make of old or incomplete files.

#include "Common/IO/ParameterFile.h"
#include "Components/Factory/Catalogue.h"
#include "Testing/Regression/RegressionTest.h"
#include "Testing/Support/ScratchFolder.h"

namespace warpix::testing {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::Not;

Settings without(Settings settings, const std::string& key) {
  settings.erase(key);
  return settings;
}

class Keys : public RegressionTest {
 protected:
  Outcome check(const Settings& settings, const Arguments& more = {}) const {
    return execute(Arguments{ourProgram("warpix"), "check", write("p.txt", parameterText(settings))} + more,
                   "check");
  }

  Outcome run(const Settings& settings, const std::string& output = "ours") const {
    return ours("elastix", images({.motion = Motion::Smooth}) + parameters({settings}),
                on(BackendKind::Native), output);
  }

  static std::vector<double> parametersOf(const Outcome& outcome) {
    EXPECT_TRUE(succeeded(outcome));
    return readParameterFile(outcome.transform()).list<double>("TransformParameters");
  }

  const Settings quick_ = stage("BSpline", mutualInformation) + Settings{{"MaximumNumberOfIterations", "4"}};
};

TEST_F(Keys, CheckListsWhatAFileGetsAndNeeds) {
  const Outcome outcome = check(
      without(quick_, "Interpolator") +
      Settings{
          {"Registration", "MultiMetricMultiResolutionRegistration"},
          {"Metric",
           "MattesMutualInformation CorrespondingPointsEuclideanDistanceMetric TransformRigidityPenalty"},
          {"MovingRigidityImageName", "bones.mha"},
          {"FixedImageDimension", "2"},
          {"Metric0NumberOfHistogramBins", "16"},
          {"ShowExactMetricValues", "true"},
          {"SP_a", "3"},
          {"UseAllPixels", "false"}});
  EXPECT_EQ(outcome.status, 0);
  EXPECT_THAT(
      outcome.console,
      AllOf(HasSubstr("p.txt will run on 2-D images."), HasSubstr("Needs: point sets"),
            HasSubstr(R"("bones.mha" that MovingRigidityImageName names, which is not there)"),
            HasSubstr("Note: MattesMutualInformation is a retired name"),
            HasSubstr("Unknown keys: ShowExactMetricValues (nearest: ShowExactMetricValue)\n"),
            HasSubstr("Without effect: SP_a, UseAllPixels\n"), HasSubstr("Interpolator BSplineInterpolator"),
            HasSubstr("ErodeMask true"), HasSubstr("ResultImageName result")));
  EXPECT_THAT(outcome.console, AllOf(Not(HasSubstr("NumberOfHistogramBins")), Not(HasSubstr("SP_alpha")),
                                     Not(HasSubstr("NumberOfResolutions"))));
}

TEST_F(Keys, CheckNamesWhatStopsAFile) {
  const std::vector<std::pair<Settings, std::string>> cases{
      {{{"Optimizer", "AdaGrad"}, {"Metric", "Impact"}},
       "Impact. The nearest that it has is MIND.\n  Problem: warpix cannot register with the Optimizer "
       "AdaGrad"},
      {{{"Optimizer", "Adaptive"}}, "unknown component"},
      {{{"GridSpacingSchedule", "1 1 1 1 1"}}, "has 5 values"},
      {{{"Transform", "EulerTransform"}, {"AutomaticScalesEstimation", "false"}, {"Scales", "1 2"}},
       "(Scales 1 2) has 2 values"},
      {{{"ResultImageFormat", "dcm"}}, "DICOM cannot hold float"},
      {{{"FixedImageDimension", "7"}}, "must be 2, 3 or 4"}};
  for (const auto& [changes, problem] : cases) {
    const Outcome outcome = check(quick_ + changes);
    EXPECT_EQ(outcome.status, 1);
    EXPECT_THAT(outcome.console, AllOf(HasSubstr("p.txt will not run."), HasSubstr(problem)));
  }
}

TEST_F(Keys, CheckTakesSeveralFilesTransformFilesAndAnImage) {
  const Outcome registration = run(quick_);
  const Outcome outcome = check(quick_, {path("absent.txt"), registration.transform()});
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.console,
              AllOf(HasSubstr("p.txt will run on 2-D and 3-D images"), HasSubstr("absent.txt will not run"),
                    HasSubstr("is a 2-D transform that transformix will apply")));

  const Settings microscopic = quick_ + Settings{{"FinalGridSpacingInPhysicalUnits", "0.001"}};
  EXPECT_EQ(check(microscopic).status, 0);
  EXPECT_THAT(check(microscopic, {"--fixed", path("fixed.mha")}).console,
              HasSubstr("Choose a wider spacing"));
}

TEST_F(Keys, AMissingComponentOrInputStopsTheRunBeforeItsFirstStage) {
  for (const auto& [metric, problem] :
       {std::pair{"ViolaWellsMutualInformation", "names ViolaWellsMutualInformation, which warpix cannot"},
        {"CorrespondingPointsEuclideanDistanceMetric", "Give them with -fp and -mp"}}) {
    const Outcome outcome =
        ours("elastix", images({}) + parameters({quick_, quick_ + Settings{{"Metric", metric}}}),
             on(BackendKind::Native));
    EXPECT_EQ(outcome.status, 1);
    EXPECT_THAT(outcome.console, HasSubstr(problem));
    EXPECT_THAT(outcome.fileNames(), ::testing::ElementsAre("elastix.log"));
  }
}

TEST_F(Keys, RetiredNamesRunAsTheirSuccessors) {
  const Outcome plain =
      run(quick_ + Settings{{"Metric", "MattesMutualInformation"}, {"Resampler", "CUDAResampler"}});
  EXPECT_EQ(parametersOf(plain), parametersOf(run(quick_, "today")));
  EXPECT_THAT(plain.log, AllOf(HasSubstr("It runs as AdvancedMattesMutualInformation"),
                               HasSubstr("It runs as DefaultResampler")));

  const Outcome old = run(quick_ + Settings{{"Metric", "MattesMutualInformationWithRigidityPenalty"},
                                            {"RigidityPenaltyWeight", "0.5 4"},
                                            {"UseFixedRigidityImage", "false"},
                                            {"FixedRigidityImageName", "placeholder.mhd"}},
                          "old");
  const Outcome spelledOut =
      run(quick_ + Settings{{"Registration", "MultiMetricMultiResolutionRegistration"},
                            {"Metric", "AdvancedMattesMutualInformation TransformRigidityPenalty"},
                            {"Metric0Weight", "1"},
                            {"Metric1Weight", "0.5 4"}},
          "spelled");
  EXPECT_EQ(parametersOf(old), parametersOf(spelledOut));
  EXPECT_NE(parametersOf(old), parametersOf(plain));
}

TEST_F(Keys, WhereTheOriginalStopsTheEvidentThingIsDoneAndLogged) {
  const Settings random = quick_ + Settings{{"ImageSampler", "Random"}};
  const Settings region = quick_ + Settings{{"UseRandomSampleRegion", "true"}};
  const auto types = [](const char* name) {
    return Settings{{"FixedInternalImagePixelType", name}, {"MovingInternalImagePixelType", name}};
  };
  for (const auto& [given, meant, note] : std::vector<std::tuple<Settings, Settings, std::string>>{
           {without(quick_, "ImageSampler"), random, "names no ImageSampler"},
           {quick_ + Settings{{"ImageSampler", "RandomSparseMask"}}, random, "has no fixed mask"},
           {region + Settings{{"SampleRegionSize", "500"}}, region + Settings{{"SampleRegionSize", "100"}},
            "larger than the fixed image"},
           {quick_ + types("double"), quick_, R"(lacks the internal pixel types "double")"},
           {quick_ + Settings{{"FinalGridSpacing", "3"}}, quick_, "have no effect: FinalGridSpacing."}}) {
    const Outcome outcome = run(given);
    EXPECT_THAT(outcome.log, HasSubstr(note));
    EXPECT_EQ(parametersOf(outcome), parametersOf(run(meant, "meant"))) << note;
  }
}

TEST_F(Keys, ListedDefaultsAreThoseThatApply) {
  const Settings base{{"Metric", "AdvancedMattesMutualInformation"},
                      {"Transform", "EulerTransform"},
                      {"Optimizer", "AdaptiveStochasticGradientDescent"},
                      {"NumberOfResolutions", "1"},
                      {"MaximumNumberOfIterations", "3"},
                      {"NumberOfSpatialSamples", "300"}};
  const Arguments inputs = images({.motion = Motion::Smooth, .masked = true});
  for (const KindInfo& kind : catalogue()) {
    for (const ComponentInfo& component : kind.components) {
      if (component.needs != Needs::Nothing || component.name.starts_with("ReducedDimension")) continue;
      SCOPED_TRACE(component.name);
      Settings bare = base + Settings{{kind.key, component.name}}, defaults;
      const bool hasBodies = component.name.starts_with("DistancePreserving");
      if (hasBodies) bare["SegmentedImageName"] = *std::next(std::ranges::find(inputs, "-fMask"));
      if (component.name.starts_with("Transform") || hasBodies)
        bare =
            bare + withBendingPenalty(mutualInformation, 1) +
            Settings{{"Metric", base.at("Metric") + " " + component.name}, {"Transform", "BSplineTransform"}};
      if (kind.key == "Optimizer") bare.erase("MaximumNumberOfIterations");
      if (component.name == "FullSearch") bare["FullSearchSpace0"] = "shift 1 -2 2 1";
      if (kind.key == "ImageSampler") bare.erase("NumberOfSpatialSamples");
      for (const ListedKey& key : keysIn(kind.sharedKeys + " " + component.keys)) {
        if (!key.fallback.empty()) defaults[key.name] = key.fallback;
      }
      if (defaults.contains("SampleGridSpacing"))
        defaults["SampleGridSpacing"] += " " + defaults["SampleGridSpacing"];
      const auto transformOf = [&](const Settings& settings) {
        const Outcome outcome = ours("elastix", inputs + parameters({settings}), on(BackendKind::Native));
        EXPECT_TRUE(succeeded(outcome));
        return readText(outcome.transform());
      };
      EXPECT_EQ(transformOf(defaults + bare), transformOf(bare));
    }
  }
}

TEST_F(Keys, TheManualsTableIsCurrent) {
  const auto manual = ourProgram("warpix").parent_path() / "../../docs";
  if (!std::filesystem::exists(manual)) GTEST_SKIP() << "The build folder is not in the project.";
  EXPECT_EQ(readText(manual / "components.md"),
            execute({ourProgram("warpix"), "components"}, "table").console)
      << "Run: build/bin/warpix components > docs/components.md";
}

}  // namespace
}  // namespace warpix::testing
