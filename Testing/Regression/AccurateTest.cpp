// The preset "accurate" and its components, in whole runs that the original transformix judges.

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "Common/IO/ImageFile.h"
#include "Common/Image/Regions.h"
#include "Testing/Regression/RegressionTest.h"
#include "Testing/Support/RandomTransforms.h"
#include "Testing/Support/ReferenceImage.h"
#include "Testing/Support/ScratchFolder.h"

namespace warpix::testing {
namespace {

namespace fs = std::filesystem;

using ::testing::Each;
using ::testing::Gt;
using ::testing::HasSubstr;
using ::testing::Not;

const Settings denseKeys{{"Registration", "MultiMetricMultiResolutionRegistration"},
                         {"Metric", "LocalNormalizedCorrelation TransformDiffusionPenalty"},
                         {"Metric0Weight", "1"},
                         {"Metric1Weight", "0.3"},
                         {"Optimizer", "Adam"},
                         {"FinalGridSpacingInVoxels", "2"}};
const Settings dense = stage("Diffeomorphic", "") + denseKeys;
const Phantom bent{.motion = Motion::Smooth};

class Accurate : public JudgedTest {
 protected:
  Outcome warpix(const Arguments& arguments, BackendKind backend = BackendKind::Native) const {
    return execute(Arguments{ourProgram("warpix")} + arguments, "out", on(backend));
  }

  Outcome preset(const Arguments& more = {}, BackendKind backend = BackendKind::Native) const {
    return warpix(Arguments{"register", path("fixed.mha"), path("moving.mha"), "--preset", "accurate", "-o",
                            path("out")} +
                      more,
                  backend);
  }

  // For what the original cannot do: the inverse, and in Debian's build a SimilarityTransform.
  std::vector<Point> mappedByWarpix(const fs::path& transform, std::vector<Point> points, int dimension,
                                    const Arguments& more = {}) const {
    const std::string header = fmt::format("point\n{}\n", points.size());
    std::string text = header;
    for (const Point& point : points)
      text += fmt::format("{}\n", fmt::join(point.begin(), point.begin() + dimension, " "));
    const Outcome outcome = warpix(
        Arguments{"transform", transform, "--points", write("from.txt", text), "-o", path("to.txt")} + more);
    EXPECT_TRUE(succeeded(outcome));
    EXPECT_THAT(outcome.console, Not(HasSubstr("WARNING")));
    std::istringstream results(readText(path("to.txt")).substr(header.size()));
    for (Point& point : points) {
      for (int axis = 0; axis < dimension; ++axis) results >> point[axis];
    }
    return points;
  }

  void expectRecovers(const Phantom& phantom, BackendKind backend, const Arguments& more = {}) const {
    images(phantom);
    const Outcome outcome = preset(more, backend);
    ASSERT_TRUE(succeeded(outcome));
    EXPECT_THAT(outcome.log, Not(HasSubstr("WARNING")));
    EXPECT_THAT(outcome.devices(), Each(deviceName(backend)));
    EXPECT_LT(errorOf(outcome.transform(1), phantom), 0.4);
    expectReproduced(outcome.result(1), outcome.transform(1), path("moving.mha"));
    const Outcome jacobian = ours("transformix", {"-tp", outcome.transform(1), "-jac", "all"}, on(backend));
    EXPECT_THAT(voxelsOf(readImage(jacobian.folder / "spatialJacobian.mha")), Each(Gt(0)));
  }

  Outcome run(const Phantom& phantom, const std::vector<Settings>& stages,
              const std::string& output = "ours") const {
    return ours("elastix", images(phantom) + parameters(stages), on(BackendKind::Native), output);
  }
};

const Phantom turnedPlane{
    .motion = Motion::Smooth, .oblique = true, .gap = 200, .inverted = true, .angle = 2.5};
const Phantom turnedSolid{
    .dimension = 3, .motion = Motion::Smooth, .mirrored = true, .far = true, .gap = 200, .angle = 1.2};

TEST_F(Accurate, FindsATurnedPlaneNatively) { expectRecovers(turnedPlane, BackendKind::Native); }
TEST_F(Accurate, FindsATurnedSolidNatively) { expectRecovers(turnedSolid, BackendKind::Native); }
TEST_F(Accurate, FindsATurnedSolidOnOpenCL) { expectRecovers(turnedSolid, BackendKind::OpenCL); }

TEST_F(Accurate, KeepsToItsMasks) {
  expectRecovers({.motion = Motion::Smooth, .masked = true}, BackendKind::Native,
                 {"--fixed-mask", path("fixed-mask.mha"), "--moving-mask", path("moving-mask.mha")});
}

TEST_F(Accurate, LeavesAnImageOnItself) {
  writeImage(bent.fixed(), path("fixed.mha"));
  writeImage(bent.fixed(), path("moving.mha"));
  const Outcome outcome = preset();
  ASSERT_TRUE(succeeded(outcome));
  EXPECT_THAT(outcome.log, HasSubstr("The start comes from the headers"));
  // The contrast floor favours a little more contrast, which sways an image as smooth as this one.
  EXPECT_LT(meanDistance(mapped(outcome.transform(1), bent.probes()), bent.probes()), 0.25);
}

TEST_F(Accurate, LeavesASmallCropInItsPlace) {
  const Image whole = bent.fixed();
  writeImage(whole, path("moving.mha"));
  for (const int64_t start : {10, 20, 30}) {
    const Image part = crop(whole, {{start, 20}, {14, 14, 1, 1, 1}});
    writeImage(part, path("fixed.mha"));
    const Outcome outcome = preset();
    ASSERT_TRUE(succeeded(outcome));
    const std::vector<Point> corner{{part.geometry().origin[0], part.geometry().origin[1]}};
    EXPECT_LT(meanDistance(mapped(outcome.transform(1), corner), corner), 1) << start;
  }
}

TEST_F(Accurate, WarnsOfUnrelatedImagesAndKeepsTheirHeaders) {
  RandomTransforms random(1);
  for (const char* name : {"fixed.mha", "moving.mha"})
    writeImage(ReferenceImage({.dimension = 2, .size = {200, 200, 1, 1, 1}},
                              [&](const Vector&) { return random.uniform(0, 100); })
                   .toImage(),
               path(name));
  const Outcome outcome = preset();
  EXPECT_EQ(outcome.status, 3);
  EXPECT_THAT(outcome.log, HasSubstr("The start comes from the headers"));
  EXPECT_THAT(outcome.log, HasSubstr("WARNING: The images do not correspond"));
}

TEST_F(Accurate, InvertsItsResult) {
  images(turnedPlane);
  const Outcome outcome = preset();
  ASSERT_TRUE(succeeded(outcome));
  const std::vector<Point> points = mappedByWarpix(
      outcome.transform(1), mapped(outcome.transform(1), turnedPlane.probes()), 2, {"--inverse"});
  EXPECT_LT(meanDistance(points, turnedPlane.probes()), 1e-3);
}

TEST_F(Accurate, RobustStartServesEveryLinearTransform) {
  for (const int dimension : {2, 3}) {
    for (const std::string kind : {"Translation", "Euler", "Similarity", "Affine"}) {
      const Phantom phantom{.dimension = dimension,
                            .motion = kind == "Translation" ? Motion::Shift : Motion::Rigid,
                            .oblique = true,
                            .gap = 300,
                            .angle = 2};
      const Settings startAlone{{"AutomaticTransformInitialization", "true"},
                                {"AutomaticTransformInitializationMethod", "Robust"},
                                {"MaximumNumberOfIterations", "0"}};
      const Outcome outcome = run(phantom, {stage(kind, correlation) + startAlone});
      ASSERT_TRUE(succeeded(outcome));
      std::vector<Point> truth = phantom.probes();
      for (Point& point : truth) point = phantom.truth(point);
      const std::vector<Point> found = kind == "Similarity"
                                           ? mappedByWarpix(outcome.transform(), phantom.probes(), dimension)
                                           : mapped(outcome.transform(), phantom.probes());
      EXPECT_LT(meanDistance(truth, found), 0.3) << kind << dimension;
    }
  }
}

TEST_F(Accurate, ComponentsMixWithTheOthers) {
  const Settings affine = stage("Affine", correlation);
  for (const Settings& last :
       {dense + Settings{{"Metric", "MIND TransformDiffusionPenalty"}, {"Metric1Weight", "0.02"}},
        dense + Settings{{"Transform", "BSplineTransform"}, {"FinalGridSpacingInVoxels", "10"}},
        dense + Settings{{"Metric", "AdvancedMattesMutualInformation TransformDiffusionPenalty"},
                         {"FinalGridSpacingInVoxels", "6"}},
        dense + Settings{{"Optimizer", "AdaptiveStochasticGradientDescent"},
                         {"FinalGridSpacingInVoxels", "6"}}}) {
    const Outcome outcome = run(bent, {affine, last});
    ASSERT_TRUE(succeeded(outcome));
    EXPECT_LT(errorOf(outcome.transform(1), bent), errorOf(outcome.transform(0), bent) / 3)
        << parameterText(last);
  }
}

TEST_F(Accurate, FieldsChainWithoutDirections) {
  const Settings plain{{"UseDirectionCosines", "false"}};
  const Outcome outcome = run(bent, {stage("Affine", correlation) + plain, dense + plain, dense + plain});
  ASSERT_TRUE(succeeded(outcome));
  EXPECT_LT(errorOf(outcome.transform(2), bent), 0.35);
  expectReproduced(outcome.result(2), outcome.transform(2), path("moving.mha"));
}

TEST_F(Accurate, ACopiedFolderKeepsItsOwnField) {
  const Outcome first = run(bent, {dense});
  ASSERT_TRUE(succeeded(first));
  fs::copy(first.folder, path("copy"));
  ASSERT_TRUE(succeeded(run({}, {dense})));
  images(bent);
  const Outcome applied =
      ours("transformix", {"-tp", path("copy/TransformParameters.0.txt"), "-in", path("moving.mha")},
           on(BackendKind::Native), "applied");
  ASSERT_TRUE(succeeded(applied));
  EXPECT_THAT(applied.log, HasSubstr("now belongs to another run"));
  EXPECT_THAT(
      voxelsOf(readImage(applied.folder / "result.mha")),
      ::testing::Pointwise(::testing::DoubleNear(0.1), voxelsOf(readImage(path("copy/result.0.mha")))));
}

}  // namespace
}  // namespace warpix::testing
