// As AgreementTest.cpp, for components that need other inputs than two images, or that Debian's elastix
// lacks. Those are judged by the figures in recorded.txt, which Interop/record_elastix.py makes.

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cmath>

#include "Common/IO/ImageFile.h"
#include "Common/IO/ParameterFile.h"
#include "Common/Image/PixelConversion.h"
#include "Jobs/TransformFiles/TransformFile.h"
#include "Testing/Regression/Steps.h"

namespace warpix::testing {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;

enum Extras { None = 0, Bent = 1, Points = 2, Labels = 4 };

struct TermCase {
  std::string name;
  Phantom phantom;
  Settings settings;
  int extras = None;
  bool onDevice = false;
};

const Phantom flat{.motion = Motion::Smooth, .roundNumbers = true};
const Phantom oblique{
    .motion = Motion::Smooth, .oblique = true, .mirrored = true, .far = true, .masked = true};
const Phantom solid{.dimension = 3, .motion = Motion::Smooth, .oblique = true, .far = true, .masked = true};

Settings stepBy(const std::string& transform, const std::string& metric, double gain,
                const Settings& more = {}) {
  return oneStep(transform, correlation) + Settings{{"Metric", metric}, {"SP_a", std::to_string(gain)}} +
         more;
}

// The penalties are 0 for the identity, so these take a second step.
Settings besideCorrelation(const std::string& transform, const std::string& metric, const Settings& more) {
  return oneStep(transform, correlation) +
         Settings{{"Registration", "MultiMetricMultiResolutionRegistration"},
                  {"Metric", "AdvancedNormalizedCorrelation " + metric},
                  {"MaximumNumberOfIterations", "2"}} +
         more;
}

Image thresholded(const Image& original, float label) {
  Image image = convertPixels(original, PixelType::Float32);
  for (float& value : image.values<float>()) value = value > 1050 ? label : 0;
  return image;
}

class TermComparison : public JudgedTest, public ::testing::WithParamInterface<OnBackend<TermCase>> {
 protected:
  Arguments job() const {
    const TermCase& test = GetParam().test;
    Arguments arguments = images(test.phantom);
    Settings settings = test.settings;
    const auto labels = [&](const Image& image, float label, const std::string& name) {
      writeImage(thresholded(image, label), path(name));
      return path(name);
    };
    if (settings.contains("FixedRigidityImageName")) {
      // On the fixed grid, nodes lie midway between voxels, where rounding noise decides in the original.
      const Image fixed = test.phantom.fixed();
      Geometry shifted = fixed.geometry();
      for (int axis = 0; axis < shifted.dimension; ++axis) shifted.origin[axis] += 0.3;
      settings["FixedRigidityImageName"] = labels(fixed.withGeometry(shifted), 0.5, "fixed-rigidity.mha");
    }
    if (settings.contains("MovingRigidityImageName"))
      settings["MovingRigidityImageName"] = labels(test.phantom.moving(), 1, "moving-rigidity.mha");
    if ((test.extras & Labels) != 0) {
      labels(test.phantom.fixed(), 2, "fixed.mha");
      labels(test.phantom.moving(), 2, "moving.mha");
    }
    if ((test.extras & Bent) != 0)
      arguments = arguments + Arguments{"-t0", write("initial.txt", bentTransform(test.phantom))};
    if ((test.extras & Points) != 0)
      arguments =
          arguments + Arguments{"-fp", pointFile("fixed.txt", false), "-mp", pointFile("moving.txt", true)};
    return arguments + parameters({settings});
  }

  std::string pointFile(const std::string& name, bool areMoved) const {
    const Phantom& phantom = GetParam().test.phantom;
    std::string text = fmt::format("point\n{}\n", phantom.probes().size());
    for (const Point& probe : phantom.probes()) {
      const Point point = areMoved ? phantom.truth(probe) : probe;
      text += fmt::format("{}\n", fmt::join(point.begin(), point.begin() + phantom.dimension, " "));
    }
    return write(name, text);
  }
};

std::vector<TermCase> liveCases() {
  const std::string information = "NormalizedMutualInformation",
                    points = "CorrespondingPointsEuclideanDistanceMetric";
  const Settings kernels{{"FixedKernelBSplineOrder", "3"}, {"NumberOfFixedHistogramBins", "20"}};
  // The original takes the point metric only after one of the images.
  const Settings alone{{"Registration", "MultiMetricMultiResolutionRegistration"},
                       {"Metric", "AdvancedNormalizedCorrelation " + points},
                       {"Metric0Weight", "0"},
                       {"Metric1Weight", "1"}};
  return {
      {"InformationAffine2D", oblique, stepBy("Affine", information, 20)},
      {"InformationBSpline2D", flat, stepBy("BSpline", information, 400, kernels), Bent},
      {"InformationEuler3D", solid, stepBy("Euler", information, 20)},
      {"PointsEuler3D", solid, stepBy("Euler", points, 1, alone), Points},
      {"PointsBSpline2D", oblique, stepBy("BSpline", points, 10, alone), Points | Bent},
      {"PointsAdded2D", flat,
       stepBy("Affine", points, 1, alone + Settings{{"HowToCombineTransforms", "Add"}}), Points | Bent},
      {"PointsByRelativeWeight2D", flat,
       besideCorrelation("Translation", points, {{"UseRelativeWeights", "true"}}), Points},
  };
}

using TermAgreement = TermComparison;

TEST_P(TermAgreement, MetricValueAndStep) {
  const auto& [test, backend] = GetParam();
  const Arguments arguments = job();
  const Outcome our = ours("elastix", arguments, on(backend));
  ASSERT_TRUE(succeeded(our));
  const Outcome their = original("elastix", arguments, "original");
  const double value = their.iterationColumn("2:Metric").back();
  EXPECT_NEAR(our.iterationColumn("2:Metric").back(), value, 0.002 * std::abs(value));
  expectSameStep(stepOf(our), stepOf(their), test.settings, test.phantom.dimension);
}

std::vector<TermCase> rigidityCases() {
  const auto penalised = [](const Settings& more) {
    const Settings weights{{"Metric1Weight", "1"}, {"LinearityConditionWeight", "100"}, {"SP_a", "400"}};
    return besideCorrelation("BSpline", "TransformRigidityPenalty", weights + more);
  };
  const Settings both{
      {"FixedRigidityImageName", ""}, {"MovingRigidityImageName", ""}, {"DilationRadiusMultiplier", "0.1"}};
  return {
      {"Everywhere2D", flat, penalised({{"UsePropernessCondition", "false"}})},
      {"BothImages2D", oblique, penalised(both), None, true},
      {"BothImages3D", solid, penalised(both)},
  };
}

using RigidityAgreement = TermComparison;

TEST_P(RigidityAgreement, ConditionsAndStep) {
  const auto& [test, backend] = GetParam();
  const Arguments arguments = job();
  const Outcome our = ours("elastix", arguments, on(backend));
  ASSERT_TRUE(succeeded(our));
  const Outcome their = original("elastix", arguments, "original");
  EXPECT_EQ(our.log.find("no rigidity image") == std::string::npos,
            test.settings.contains("FixedRigidityImageName"));
  const auto expectSame = [&](const std::string& column) {
    const double value = their.iterationColumn(column).back();
    EXPECT_GT(value, 0) << column;
    EXPECT_NEAR(our.iterationColumn(column).back(), value, 0.002 * value) << column;
  };
  for (const char* column : {"2:Metric1", "Metric-LC", "Metric-OC", "Metric-PC", "||Gradient-LC||"})
    expectSame(column);
  // In 3-D the original's derivatives of the other two conditions are not exact.
  if (test.phantom.dimension == 3) return;
  for (const char* column : {"||Gradient-OC||", "||Gradient-PC||"}) expectSame(column);
  expectSameStep(stepOf(our), stepOf(their), test.settings, 2);
}

std::vector<TermCase> recordedCases() {
  const std::string kappa = "AdvancedKappaStatistic", magnitude = "DisplacementMagnitudePenalty";
  const Settings nearest{{"Interpolator", "NearestNeighborInterpolator"}};
  const Settings unblurred{{"ImagePyramidSchedule", "0 0 0"}, {"ForegroundValue", "2"}};
  const Settings threeSteps{{"MaximumNumberOfIterations", "3"}};
  const Settings placed{{"AutomaticScalesEstimation", "true"},
                        {"AutomaticTransformInitialization", "true"},
                        {"AutomaticTransformInitializationMethod", "CenterOfGravity"}};
  return {
      {"Similarity2D", oblique, oneStep("Similarity", correlation) + threeSteps + placed},
      {"Similarity3D", solid, oneStep("Similarity", correlation) + threeSteps + placed},
      {"SimilarityWithScales2D", flat,
       oneStep("Similarity", correlation) + threeSteps + Settings{{"Scales", "900"}}, Bent},
      {"SimilarityByDefault3D", solid, oneStep("Similarity", correlation) + threeSteps},
      {"KappaAffine2D", oblique, stepBy("Affine", kappa, 5, unblurred + bSplineInterpolator(3)), Labels,
       true},
      {"KappaEuler3D", solid,
       stepBy("Euler", kappa, 5, unblurred + nearest + Settings{{"UseComplement", "false"}}), Labels},
      {"KappaOfAnyLabel2D", flat,
       stepBy("Affine", kappa, 5,
              unblurred + Settings{{"UseForegroundValue", "false"}, {"MovingImageDerivativeScales", "2 1"}}),
       Labels},
      {"MagnitudeBSpline2D", oblique,
       stepBy("BSpline", magnitude, 5, {{"FinalGridSpacingInPhysicalUnits", "45"}}), Bent},
      {"MagnitudeAffine3D", solid, stepBy("Affine", magnitude, 0.2), Bent},
      {"NearestAffine2D", oblique, oneStep("Affine", meanSquares) + nearest, None, true},
      {"NearestEuler3D", solid, oneStep("Euler", mutualInformation) + nearest},
      {"FloatEuler2D", flat,
       oneStep("Euler", correlation) + bSplineInterpolator(3) +
           Settings{{"Interpolator", "BSplineInterpolatorFloat"},
                    {"ResampleInterpolator", "FinalBSplineInterpolatorFloat"}}},
  };
}

using RecordedAgreement = TermComparison;

TEST_P(RecordedAgreement, MetricValueAndStep) {
  const auto& [test, backend] = GetParam();
  const Outcome our = ours("elastix", job(), on(backend));
  ASSERT_TRUE(succeeded(our));
  const ParameterMap recorded =
      readParameterFile(std::filesystem::path(WARPIX_TESTING_FOLDER) / "Regression/recorded.txt");
  const auto value = recorded.require<double>(test.name + "Value");
  EXPECT_NEAR(our.iterationColumn("2:Metric").back(), value, 0.002 * std::abs(value));
  const int dimension = test.phantom.dimension;
  const std::string& transform = test.settings.at("Transform");
  expectSameStep(stepOf(our), stepOf(transform, dimension, recorded.list<double>(test.name + "Parameters")),
                 test.settings, dimension);
  if (transform != "SimilarityTransform") return;

  // Each point is followed by where elastix took it, through a file that warpix had written.
  const std::vector<double> points = recorded.list<double>(test.name + "Points");
  ASSERT_FALSE(points.empty());
  const TransformChain chain = readTransformFile(our.transform()).chain;
  for (size_t first = 0; first < points.size(); first += 2 * dimension) {
    Vector from = Vector::Zero(), to = Vector::Zero();
    std::copy_n(&points[first], dimension, from.data());
    std::copy_n(&points[first + dimension], dimension, to.data());
    EXPECT_LT((chain.map(from) - to).norm(), 1e-3);
  }
}

using Runs = OnBackend<TermCase>;
INSTANTIATE_TEST_SUITE_P(, TermAgreement, ::testing::ValuesIn(Runs::of(liveCases())), Runs::nameOf);
INSTANTIATE_TEST_SUITE_P(, RigidityAgreement, ::testing::ValuesIn(Runs::of(rigidityCases())), Runs::nameOf);
INSTANTIATE_TEST_SUITE_P(, RecordedAgreement, ::testing::ValuesIn(Runs::of(recordedCases())), Runs::nameOf);

using RigidityImages = RegressionTest;

TEST_F(RigidityImages, AreCheckedBeforeTheFirstStage) {
  writeImage(solid.fixed(), path("solid.mha"));
  for (const auto& [name, cause] :
       {std::pair{"absent.mha", "absent.mha"}, {"solid.mha", "Give a 2-D image"}}) {
    const Settings second =
        besideCorrelation("BSpline", "TransformRigidityPenalty", {{"MovingRigidityImageName", path(name)}});
    const Outcome our =
        ours("elastix", images(flat) + parameters({oneStep("Euler", correlation), second}), {});
    EXPECT_EQ(our.status, 1);
    EXPECT_THAT(our.console,
                AllOf(HasSubstr("stage1.txt"), HasSubstr("MovingRigidityImageName"), HasSubstr(cause)));
    EXPECT_FALSE(std::filesystem::exists(our.transform(0)));
  }
}

}  // namespace
}  // namespace warpix::testing
