// Whole registrations of series, and transformix on their transforms. The original has 4-D images only as
// short.

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cmath>
#include <sstream>

#include "Common/IO/ImageFile.h"
#include "Common/IO/ParameterFile.h"
#include "Common/Image/Regions.h"
#include "Jobs/TransformFiles/TransformFile.h"
#include "Testing/Regression/RegressionTest.h"
#include "Testing/Support/ScratchFolder.h"
#include "Testing/Support/SeriesPhantom.h"

namespace warpix::testing {
namespace {

using ::testing::HasSubstr;

const std::string variance = "VarianceOverLastDimensionMetric", pca = "PCAMetric2";

std::string perAxis(int dimension, const std::string& space, const std::string& time) {
  return fmt::format("{0} {0} {1} {2} ", space, dimension == 4 ? space : "", time);
}

Settings groupwise(int dimension, const std::string& transform, const std::string& metric) {
  const bool isSpline = transform == "BSpline" || transform == "Cyclic";
  Settings settings = stage(isSpline ? "BSpline" : transform + "Stack", meanSquares) +
                      Settings{{"Metric", metric},
                               {"Interpolator", "ReducedDimensionBSplineInterpolator"},
                               {"ResampleInterpolator", "FinalReducedDimensionBSplineInterpolator"},
                               {"FixedInternalImagePixelType", "short"},
                               {"MovingInternalImagePixelType", "short"},
                               {"ResultImagePixelType", "short"},
                               {"SubtractMean", "true"},
                               {"NumberOfResolutions", "1"},
                               {"NumberOfSpatialSamples", "500"},
                               {"NumberOfSamplesForExactGradient", "2000"},
                               {"ImagePyramidSchedule", perAxis(dimension, "0", "0")},
                               {"FinalGridSpacingInPhysicalUnits", perAxis(dimension, "17", "0.5")},
                               {"AutomaticScalesEstimation", "true"},
                               {"AutomaticScalesEstimationStackTransform", "true"},
                               {"ErodeMask", "false"}};
  if (transform == "Cyclic") settings["UseCyclicTransform"] = "true";
  return settings;
}

std::string pointText(const std::vector<Vector>& points, int dimension) {
  std::string text = fmt::format("point\n{}\n", points.size());
  for (const Vector& point : points)
    text += fmt::format("{}\n", fmt::join(point.data(), point.data() + dimension, " "));
  return text;
}

std::vector<double> outputPointsOf(const Outcome& outcome) {
  const std::string text = readText(outcome.folder / "outputpoints.txt"), marker = "OutputPoint = [";
  std::vector<double> numbers;
  for (size_t at = text.find(marker); at != std::string::npos; at = text.find(marker, at + 1)) {
    std::istringstream line(text.substr(at + marker.size(), 100));
    for (double number = 0; line >> number;) numbers.push_back(number);
  }
  return numbers;
}

double relativeDifference(const std::vector<double>& ours, const std::vector<double>& theirs) {
  EXPECT_EQ(ours.size(), theirs.size());
  double difference = 0, length = 0;
  for (size_t i = 0; i < theirs.size(); ++i) {
    difference += std::pow(ours.at(i) - theirs[i], 2);
    length += std::pow(theirs[i], 2);
  }
  return std::sqrt(difference / length);
}

template <class Base>
class WithSeries : public Base {
 protected:
  std::string saved(const Image& image, const std::string& name) const {
    writeImage(image, this->path(name));
    return this->path(name);
  }

  Arguments series(const SeriesPhantom& phantom) const {
    const std::string file = saved(phantom.image(), "series.mha");
    return {"-f", file, "-m", file};
  }
};

struct Case {
  std::string name;
  int dimension;
  Settings settings;
  bool onDevice = false;
  bool masked = false;
};

Case oneStep(int dimension, const std::string& transform, const std::string& metric,
             const Settings& more = {}) {
  const bool isSpline =
      transform.ends_with("BSpline") || transform == "Cyclic" || transform == "BSplineStack";
  const double gain = (metric == variance ? 3 : metric == pca ? 5 : 20) * (isSpline ? 10 : 1);
  return {fmt::format("{}{}{}D", transform, metric == variance ? "Variance" : metric, dimension), dimension,
          groupwise(dimension, transform == "BSplineStack" ? "BSpline" : transform, metric) +
              (transform == "BSplineStack" ? Settings{{"Transform", "BSplineStackTransform"}} : Settings{}) +
              Settings{{"ImageSampler", "Full"},
                       {"NewSamplesEveryIteration", "false"},
                       {"MaximumNumberOfIterations", "1"},
                       {"Optimizer", "StandardGradientDescent"},
                       {"SP_a", std::to_string(gain)},
                       {"SP_A", "0"},
                       {"BSplineInterpolationOrder", "3"},
                       {"DefaultOutputPrecision", "12"}} +
              more};
}

Case onDevice(Case test) {
  test.onDevice = true;
  return test;
}

Case masked(Case test) {
  test.masked = true;
  return test;
}

std::vector<Case> agreementCases() {
  const Settings quadratic{{"BSplineTransformSplineOrder", "2"},
                           {"ResampleInterpolator", "FinalBSplineInterpolator"}};
  const Settings twoLevels{{"NumberOfResolutions", "2"},
                           {"ImagePyramidSchedule", "0 0 0 0 0 0"},
                           {"GridSpacingSchedule", "2 2 1.5 1 1 1"}};
  const Settings thinned = pyramids("Generic") + Settings{{"ImagePyramidSchedule", "2 2 2 2"}};
  // The original's Euler stack has its centre at the origin unless it is given one. Where a pyramid thins the
  // frames out, its constraint takes the mean over the wrong parameters.
  return {
      oneStep(3, "Translation", variance, {{"SubtractMean", "false"}}),
      masked(oneStep(3, "Euler", pca, {{"CenterOfRotationPoint", "-815 425"}})),
      oneStep(4, "Euler", variance, {{"CenterOfRotationPoint", "-812 414 101"}}),
      onDevice(oneStep(3, "AffineLog", pca)),
      masked(oneStep(4, "AffineLog", variance)),
      oneStep(3, "BSplineStack", variance, twoLevels + Settings{{"GridSpacingSchedule", "2 1"}}),
      masked(oneStep(4, "BSplineStack", pca, thinned + Settings{{"SubtractMean", "false"}})),
      oneStep(3, "BSpline", variance, twoLevels),
      oneStep(4, "BSpline", variance, quadratic),
      masked(oneStep(3, "Cyclic", variance, twoLevels)),
      oneStep(4, "Cyclic", variance, quadratic),
      onDevice(masked(oneStep(4, "Translation", "AdvancedMattesMutualInformation", thinned))),
  };
}

class SeriesAgreement : public WithSeries<JudgedTest>,
                        public ::testing::WithParamInterface<OnBackend<Case>> {};

TEST_P(SeriesAgreement, ValueStepPointsAndImage) {
  const auto& [test, backend] = GetParam();
  const SeriesPhantom phantom{.dimension = test.dimension,
                              .width = test.dimension == 3 ? 40 : 16,
                              .bending = 1,
                              .changesContrast = true,
                              .oblique = test.masked};
  Arguments job = series(phantom) + parameters({test.settings});
  if (test.masked)
    job = job + Arguments{"-fMask", saved(phantom.mask(0.4), "fixed-mask.mha"), "-mMask",
                          saved(phantom.mask(0.38), "moving-mask.mha")};
  if (test.settings.at("Metric").starts_with("Advanced")) {
    SeriesPhantom other = phantom;
    other.bending = 4;
    job[3] = saved(other.image(), "other.mha");
  }
  const Outcome our = ours("elastix", job, on(backend));
  ASSERT_TRUE(succeeded(our));
  const Outcome their = original("elastix", job, "original");

  const double value = their.iterationColumn("2:Metric").back();
  EXPECT_NEAR(our.iterationColumn("2:Metric").back(), value, 0.002 * std::abs(value));
  const auto stepOf = [](const Outcome& outcome) {
    return readParameterFile(outcome.transform()).list<double>("TransformParameters");
  };
  EXPECT_LT(relativeDifference(stepOf(our), stepOf(their)), 0.01);

  // Each program reads both files, also between the frames.
  std::vector<Vector> points = phantom.probes();
  for (size_t i = 0; i < points.size(); i += 2) points[i][test.dimension - 1] += 0.2;
  const std::string pointFile = write("points.txt", pointText(points, test.dimension));
  std::vector<std::vector<double>> mapped;
  for (const Outcome* writer : {&our, &their}) {
    const Arguments mapping{"-def", pointFile, "-tp", writer->transform()};
    mapped.push_back(outputPointsOf(original("transformix", mapping, "their-points")));
    ASSERT_EQ(mapped.back().size(), points.size() * test.dimension);
    EXPECT_THAT(outputPointsOf(ours("transformix", mapping, on(backend), "our-points")),
                ::testing::Pointwise(::testing::DoubleNear(2e-6), mapped.back()));
  }
  // This weighs angles and matrix entries by their effect.
  for (std::vector<double>& numbers : mapped) {
    for (size_t i = 0; i < numbers.size(); ++i)
      numbers[i] -= points[i / test.dimension][static_cast<int>(i) % test.dimension];
  }
  EXPECT_LT(relativeDifference(mapped[0], mapped[1]), 0.01);
  expectReproduced(our.result(), our.transform(), job[3]);
}

using Runs = OnBackend<Case>;
INSTANTIATE_TEST_SUITE_P(, SeriesAgreement, ::testing::ValuesIn(Runs::of(agreementCases())), Runs::nameOf);

class JudgedSeries : public WithSeries<JudgedTest> {
 protected:
  void expectSameField(const std::string& transform, const std::string& flag, const std::string& file) const {
    const Arguments job{flag, "all", "-tp", transform};
    const Outcome our = ours("transformix", job, on(BackendKind::Native), "our-field");
    ASSERT_TRUE(succeeded(our));
    EXPECT_THAT(
        voxelsOf(readImage(our.folder / file)),
        ::testing::Pointwise(::testing::DoubleNear(1e-4),
                             voxelsOf(readImage(original("transformix", job, "their-field").folder / file))));
  }
};

TEST_F(JudgedSeries, TheGainIsEstimatedAsByTheOriginal) {
  const Arguments images = series({.bending = 1, .oblique = false});
  const auto gainIn = [](const Outcome& outcome) {
    return std::stod(outcome.log.substr(outcome.log.find("( SP_a ") + 7));
  };
  for (const char* transform : {"AffineLog", "BSplineStack", "Cyclic"}) {
    for (const std::string method : {"DisplacementDistribution", "Original"}) {
      const Settings estimate{{"Optimizer", "AdaptiveStochasticGradientDescent"},
                              {"ASGDParameterEstimationMethod", method},
                              {"NoiseCompensation", "false"},
                              {"SP_A", "20"},
                              {"MaximumStepLength", "0.01"},
                              {"NumberOfGradientMeasurements", "1"},
                              {"WriteResultImage", "false"}};
      const Arguments job = images + parameters({oneStep(3, transform, variance, estimate).settings});
      const double expected = gainIn(original("elastix", job, "original"));
      EXPECT_NEAR(gainIn(ours("elastix", job, on(BackendKind::Native))), expected, 0.02 * expected)
          << transform << " " << method;
    }
  }
}

TEST_F(JudgedSeries, ChainsGiveTheOriginalsFields) {
  const Settings add{{"HowToCombineTransforms", "Add"}};
  const Outcome our = ours(
      "elastix",
      series({.dimension = 4, .width = 12, .bending = 1}) +
          parameters({oneStep(4, "AffineLog", pca).settings, oneStep(4, "Cyclic", variance, add).settings}),
      on(BackendKind::Native));
  ASSERT_TRUE(succeeded(our));
  expectSameField(our.transform(1), "-def", "deformationField.mha");
}

TEST_F(JudgedSeries, TransformsThatMoveTimeApplyAsInTheOriginal) {
  const SeriesPhantom phantom{.dimension = 4, .width = 12, .oblique = false};
  const std::string image = saved(phantom.image(), "series.mha");
  for (const char* interpolator : {"FinalBSplineInterpolator", "FinalReducedDimensionBSplineInterpolator"}) {
    const std::string transform =
        write("affine.txt",
              parameterText(
                  {{"Transform", "AffineTransform"},
                   {"NumberOfParameters", "20"},
                   {"TransformParameters",
                    "1 0.1 0 0.3  -0.1 1 0 0  0 0 0.9 0.2  0.021 0 0.033 1.1  0.3123 -0.4123 0.2123 0.13123"},
                   {"CenterOfRotationPoint", "-806 409 101 3"},
                   {"FixedImageDimension", "4"},
                   {"MovingImageDimension", "4"},
                   {"FixedInternalImagePixelType", "short"},
                   {"MovingInternalImagePixelType", "short"},
                   {"Size", "12 9 6 6"},
                   {"Index", "0 0 0 0"},
                   {"Spacing", "1 1.5 2 0.5"},
                   {"Origin", "-812 403 96 2"},
                   {"ResampleInterpolator", interpolator},
                   {"FinalBSplineInterpolationOrder", "3"},
                   {"Resampler", "DefaultResampler"},
                   {"ResultImageFormat", "mha"}}));
    const Outcome our = ours("transformix", {"-in", image, "-tp", transform}, on(BackendKind::Native));
    ASSERT_TRUE(succeeded(our));
    expectReproduced(our.folder / "result.mha", transform, image);
  }
  expectSameField(path("affine.txt"), "-jac", "spatialJacobian.mha");
  expectSameField(path("affine.txt"), "-jacmat", "fullSpatialJacobian.mha");
  expectSameField(path("affine.txt"), "-def", "deformationField.mha");
}

class Series : public WithSeries<RegressionTest> {
 protected:
  // The mean distance from the truth, which starts at about 1.7 mm.
  static double errorOf(const std::filesystem::path& transform, const SeriesPhantom& phantom,
                        bool isTruthAlready = false) {
    const TransformChain chain = readTransformFile(transform).chain;
    double sum = 0;
    for (const Vector& probe : phantom.probes())
      sum += (chain.map(probe) - (isTruthAlready ? probe : phantom.truth(probe))).norm();
    return sum / static_cast<double>(phantom.probes().size());
  }

  std::string refusalOf(const Arguments& job) const {
    const Outcome outcome = ours("elastix", job, on(BackendKind::Native));
    EXPECT_EQ(outcome.status, 1);
    EXPECT_THAT(outcome.log, ::testing::Not(HasSubstr("Resolution: 0")));
    return outcome.console;
  }
};

class SeriesRecovery : public Series, public ::testing::WithParamInterface<BackendKind> {};

TEST_P(SeriesRecovery, StacksFollowFramesOfChangingContrast) {
  const SeriesPhantom phantom{.bending = 1.2, .changesContrast = true};
  const Settings spline = groupwise(3, "BSpline", pca) + Settings{{"Transform", "BSplineStackTransform"}};
  const Outcome our = ours(
      "elastix",
      series(phantom) +
          parameters({groupwise(3, "AffineLog", pca) + Settings{{"BSplineInterpolationOrder", "3"}}, spline}),
      on(GetParam()));
  ASSERT_TRUE(succeeded(our));
  EXPECT_LT(errorOf(our.transform(0), phantom), 0.5);
  EXPECT_LT(errorOf(our.transform(1), phantom), 0.1);
}

INSTANTIATE_TEST_SUITE_P(, SeriesRecovery, ::testing::Values(BackendKind::Native, BackendKind::OpenCL),
                         OnBothBackends::nameOf);

TEST_F(Series, ACyclicBSplineIsRecoveredAndInverted) {
  const SeriesPhantom phantom{.dimension = 4, .frames = 8, .width = 32, .bending = 0.8};
  const Settings forward =
      groupwise(4, "Cyclic", variance) + Settings{{"BSplineTransformSplineOrder", "2"},
                                                  {"SampleLastDimensionRandomly", "true"},
                                                  {"NumSamplesLastDimension", "4"},
                                                  {"NumberOfResolutions", "2"},
                                                  {"ImagePyramidSchedule", "2 2 2 0 1 1 1 0"},
                                                  {"GridSpacingSchedule", "2 2 2 1 1 1 1 1"},
                                                  {"MaximumNumberOfIterations", "300"},
                                                  {"WriteResultImage", "false"}};
  const Arguments images = series(phantom);
  const Outcome found = ours("elastix", images + parameters({forward}), on(BackendKind::Native));
  ASSERT_TRUE(succeeded(found));
  EXPECT_LT(errorOf(found.transform(), phantom), 0.15);

  const Settings backward =
      forward + Settings{{"Metric", "DisplacementMagnitudePenalty"}, {"ImageSampler", "Random"}};
  const Outcome undone =
      ours("elastix", images + parameters({backward}) + Arguments{"-t0", found.transform()},
           on(BackendKind::Native), "undone");
  ASSERT_TRUE(succeeded(undone));
  EXPECT_LT(errorOf(undone.transform(), phantom, true), 0.1);
}

TEST_F(Series, AStackIsInvertedFrameByFrame) {
  const SeriesPhantom phantom{.bending = 1};
  const Outcome found =
      ours("elastix", series(phantom) + parameters({oneStep(3, "BSplineStack", variance).settings}),
           on(BackendKind::Native));
  ASSERT_TRUE(succeeded(found));
  const std::vector<Vector> probes = phantom.probes();
  const Outcome inverted =
      execute({ourProgram("warpix"), "transform", found.transform(), "--points",
               write("points.txt", pointText(probes, 3)), "--inverse", "-o", path("back.txt")},
              "inverted");
  ASSERT_EQ(inverted.status, 0) << inverted.console;
  const Outcome again = ours("transformix", {"-def", path("back.txt"), "-tp", found.transform()},
                             on(BackendKind::Native), "again");
  const std::vector<double> numbers = outputPointsOf(again);
  ASSERT_EQ(numbers.size(), 3 * probes.size());
  for (size_t i = 0; i < numbers.size(); ++i)
    EXPECT_NEAR(numbers[i], probes[i / 3][static_cast<int>(i % 3)], 1e-3);
}

TEST_F(Series, APlainBSplineInvertsAStack) {
  const SeriesPhantom phantom;
  const Settings backward = groupwise(3, "BSpline", "DisplacementMagnitudePenalty") +
                            Settings{{"BSplineTransformSplineOrder", "2"}};
  const Outcome found =
      ours("elastix", series(phantom) + parameters({groupwise(3, "Translation", variance), backward}),
           on(BackendKind::Native));
  ASSERT_TRUE(succeeded(found));
  EXPECT_LT(errorOf(found.transform(0), phantom), 0.05);
  EXPECT_LT(errorOf(found.transform(1), phantom, true), 0.1);
}

TEST_F(Series, AnInverseImageUndoesAStack) {
  const SeriesPhantom phantom;
  const Outcome found = ours("elastix", series(phantom) + parameters({groupwise(3, "Translation", variance)}),
                             on(BackendKind::Native));
  ASSERT_TRUE(succeeded(found));
  const Outcome back = execute({ourProgram("warpix"), "transform", found.transform(), "--inverse", "--image",
                                found.result(), "--like", path("series.mha"), "-o", path("back.mha")},
                               "back");
  ASSERT_EQ(back.status, 0) << back.console;
  Region middle = phantom.grid().whole();
  for (const int axis : {0, 1}) {
    middle.start[axis] = 8;
    middle.size[axis] -= 16;
  }
  EXPECT_THAT(voxelsOf(crop(readImage(path("back.mha")), middle)),
              ::testing::Pointwise(::testing::DoubleNear(3), voxelsOf(crop(phantom.image(), middle))));
}

TEST_F(Series, WhatCannotRunIsRefusedBeforeAnyWork) {
  const Arguments flat = series({.width = 12});
  const Settings stack = groupwise(3, "Translation", variance);
  EXPECT_THAT(refusalOf(flat + parameters({stack + Settings{{"Transform", "EulerTransform"}}})),
              HasSubstr("EulerStackTransform"));
  EXPECT_THAT(refusalOf(flat + parameters({stack, stage("Affine", meanSquares)})),
              HasSubstr("follows a stack"));
  EXPECT_THAT(refusalOf(flat + parameters({stage("Affine", meanSquares), stack})),
              HasSubstr("from frame to frame"));
  EXPECT_THAT(refusalOf(flat + parameters({stack + withBendingPenalty(meanSquares, 1)})),
              HasSubstr("names TransformBendingEnergyPenalty"));
  EXPECT_THAT(refusalOf(images({}) + parameters({stack})), HasSubstr("needs a series"));

  const Image series = SeriesPhantom{.width = 12}.image();
  Geometry tilted = series.geometry().withoutDirection();
  std::swap(tilted.direction[1], tilted.direction[2]);
  const std::string file = saved(series.withGeometry(tilted), "tilted.mha");
  EXPECT_THAT(refusalOf(Arguments{"-f", file, "-m", file} + parameters({stack})),
              HasSubstr("direction matrix"));
  EXPECT_THAT(
      refusalOf(this->series({.dimension = 4, .width = 12}) + parameters({stage("BSpline", meanSquares)})),
      HasSubstr("along the last axis"));
}

}  // namespace
}  // namespace warpix::testing
