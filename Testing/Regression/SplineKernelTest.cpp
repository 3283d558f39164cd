// Files of SplineKernelTransform. Testing/Python/test_fitted_transforms.py has its stages.

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cmath>

#include "Common/IO/ImageFile.h"
#include "Common/Parameters/ParameterText.h"
#include "Components/Transforms/GridKeys.h"
#include "Jobs/TransformFiles/TransformFile.h"
#include "Testing/Regression/WarpTest.h"

namespace warpix::testing {
namespace {

using ::testing::HasSubstr;

struct Case {
  std::string name;  // of the kernel
  int dimension = 3;
  Settings settings{};
  bool onDevice = false;
};

const std::vector<Case> cases{
    {"ThinPlateSpline", 2, {{"SplineRelaxationFactor", "30"}}},
    {"ThinPlateSpline", 3, {}, true},
    {"VolumeSpline", 3, {{"SplineRelaxationFactor", "500"}}},
    {"ElasticBodySpline", 3, {{"SplinePoissonRatio", "0.2"}}},
    {"ElasticBodyReciprocalSpline",
     3,
     {{"SplineRelaxationFactor", "0.5"}, {"HowToCombineTransforms", "Add"}}},
};

std::vector<Case> named(std::vector<Case> all) {
  for (Case& test : all) {
    test.settings["SplineKernelType"] = test.name;
    test.name += fmt::format("{}D", test.dimension);
  }
  return all;
}

std::string textOf(const std::vector<double>& values) { return fmt::format("{}", fmt::join(values, " ")); }

class KernelTest : public WarpTest {
 protected:
  // The case's transform after an affine one, with the phantom's fixed image as its grid.
  std::string fileOf(const Case& test, const Phantom& phantom) const {
    RandomTransforms random(7);
    const int dimension = test.dimension;
    const Geometry grid = phantom.fixed().geometry();
    const Vector centre = centreOf(grid);
    std::vector<double> affine(dimension * (dimension + 1)), landmarks, targets;
    for (int i = 0; i < std::ssize(affine); ++i) {
      const bool isEntry = i < dimension * dimension;
      affine[i] =
          (isEntry && i % (dimension + 1) == 0 ? 1 : 0) + random.uniform(-1, 1) * (isEntry ? 0.025 : 0.5);
    }
    for (int i = 0; i < 12 * dimension; ++i) {
      landmarks.push_back(centre[i % dimension] + random.uniform(-35, 35));
      targets.push_back(landmarks.back() + random.uniform(-1.5, 1.5));
    }
    const Settings base =
        Settings{{"FixedImageDimension", std::to_string(dimension)},
                 {"MovingImageDimension", std::to_string(dimension)},
                 {"CenterOfRotationPoint", textOf({centre.data(), centre.data() + dimension})},
                 {"NumberOfParameters", std::to_string(affine.size())},
                 {"HowToCombineTransforms", "Compose"},
                 {"UseDirectionCosines", "true"},
                 {"ResultImageFormat", "mha"},
                 {"ResultImagePixelType", "float"}} +
        finalOrder(3);
    const auto written = [&](const std::string& name, const Settings& own) {
      ParameterMap keys = parseParameters(parameterText(base + own), name);
      writeGridKeys(keys, "", grid);
      return write(name, formatParameters(keys));
    };
    const Settings chained =
        test.settings + Settings{{"InitialTransformParametersFileName",
                                  written("first.txt", {{"Transform", "AffineTransform"},
                                                        {"TransformParameters", textOf(affine)}})}};
    return written("last.txt", chained + Settings{{"Transform", "SplineKernelTransform"},
                                                  {"NumberOfParameters", std::to_string(targets.size())},
                                                  {"FixedImageLandmarks", textOf(landmarks)},
                                                  {"TransformParameters", textOf(targets)}});
  }
};

class SplineKernelFile : public KernelTest, public ::testing::WithParamInterface<OnBackend<Case>> {
 protected:
  // Far from the origin, the original loses the precision of kernels that grow with the cube.
  const Phantom phantom_{.dimension = GetParam().test.dimension,
                         .oblique = true,
                         .far = GetParam().test.name.starts_with("ThinPlate"),
                         .masked = true};
};

TEST_P(SplineKernelFile, ImageFieldAndPointsAreTheOriginals) {
  const auto& [test, backend] = GetParam();
  const std::string file = fileOf(test, phantom_), moving = saved(phantom_.moving());
  const Arguments flags{"-tp", file, "-in", moving, "-def", "all"};
  const Outcome outcome = ours("transformix", flags, on(backend));
  ASSERT_TRUE(succeeded(outcome));
  EXPECT_THAT(outcome.devices(), ::testing::Contains(deviceName(backend)));
  const Outcome expected = original("transformix", flags, "original");
  expectSameImage(readImage(outcome.folder / "deformationField.mha"),
                  readImage(expected.folder / "deformationField.mha"), 1e-3);
  expectSameImage(readImage(outcome.folder / "result.mha"), readImage(expected.folder / "result.mha"), 0.2);

  const TransformChain chain = readTransformFile(file).chain;
  std::vector<Point> points = phantom_.probes();
  for (Point& point : points) {
    const Vector to = chain.map({point[0], point[1], point[2], 0});
    point = {to[0], to[1], to[2]};
  }
  EXPECT_LT(meanDistance(points, mapped(file, phantom_.probes())), 1e-5);
}

// The original has none for a spline kernel.
TEST_P(SplineKernelFile, JacobiansAreThoseOfThePoints) {
  const auto& [test, backend] = GetParam();
  const std::string file = fileOf(test, phantom_);
  const Outcome outcome = ours("transformix", {"-tp", file, "-jac", "all", "-jacmat", "all"}, on(backend));
  ASSERT_TRUE(succeeded(outcome));
  const Image determinants = readImage(outcome.folder / "spatialJacobian.mha");
  const Image matrices = readImage(outcome.folder / "fullSpatialJacobian.mha");
  const TransformChain chain = readTransformFile(file).chain;
  const int dimension = test.dimension;
  for (int64_t voxel = 0; voxel < matrices.geometry().voxelCount(); voxel += 97) {
    const Vector point = indexToWorld(matrices.geometry())(indexOf(voxel, matrices.geometry()));
    Matrix expected = Matrix::Identity();
    for (int axis = 0; axis < dimension; ++axis) {
      const Vector step = 1e-3 * Vector::Unit(axis);
      expected.col(axis) = (chain.map(point + step) - chain.map(point - step)) / 2e-3;
      for (int row = 0; row < dimension; ++row)
        ASSERT_NEAR(matrices.values<float>()[(voxel * dimension + row) * dimension + axis],
                    expected(row, axis), 1e-4);
    }
    ASSERT_NEAR(determinants.values<float>()[voxel], determinantOf(expected), 1e-4);
  }
}

TEST_P(SplineKernelFile, StartsARegistrationAsInTheOriginal) {
  const auto& [test, backend] = GetParam();
  const Settings oneStep =
      stage("Affine", mutualInformation) + Settings{{"ImageSampler", "Full"},
                                                    {"NumberOfResolutions", "1"},
                                                    {"MaximumNumberOfIterations", "1"},
                                                    {"Optimizer", "StandardGradientDescent"},
                                                    {"SP_a", "5"},
                                                    {"SP_A", "0"}};
  const Arguments arguments =
      images(phantom_) + parameters({oneStep}) + Arguments{"-t0", fileOf(test, phantom_)};
  const Outcome our = ours("elastix", arguments, on(backend));
  ASSERT_TRUE(succeeded(our));
  const Outcome their = original("elastix", arguments, "original");
  const double value = their.iterationColumn("2:Metric").back();
  EXPECT_NEAR(our.iterationColumn("2:Metric").back(), value, 0.002 * std::abs(value));
  const std::vector<Point> target = mapped(their.transform(), phantom_.probes());
  EXPECT_LT(meanDistance(mapped(our.transform(), phantom_.probes()), target),
            0.01 * meanDistance(mapped(path("last.txt"), phantom_.probes()), target));
  expectReproduced(our.result(), our.transform(), path("moving.mha"));
}

INSTANTIATE_TEST_SUITE_P(, SplineKernelFile, ::testing::ValuesIn(OnBackend<Case>::of(named(cases))),
                         OnBackend<Case>::nameOf);

using SplineKernels = KernelTest;

TEST_F(SplineKernels, AreInvertedButNotExportedToItk) {
  const Phantom phantom{.oblique = true, .far = true};
  const std::string file = fileOf(named(cases)[0], phantom);
  const Geometry grid = phantom.fixed().geometry();
  const TransformChain chain = readTransformFile(file).chain;
  // Each voxel holds the x that it is mapped to, so the inverse image holds its own x.
  const auto imageOfX = [&](const TransformChain& map) {
    std::vector<double> values(grid.voxelCount());
    for (int64_t voxel = 0; voxel < grid.voxelCount(); ++voxel)
      values[voxel] = map.map(indexToWorld(grid)(indexOf(voxel, grid))).x() - centreOf(grid).x();
    return values;
  };
  const std::vector<double> back =
      voxelsOf(transformed({file, "--inverse", "--like", path("moving.mha"), "--order", "1",
                            "--default-value", "1000", "--image", saved(imageOf({grid}, imageOfX(chain)))},
                           on(BackendKind::Native)));
  EXPECT_LT(std::ranges::count(back, 1000), grid.voxelCount() / 5);
  EXPECT_TRUE(agree(back, imageOfX({}), 0.05, [&](int64_t voxel) {
    const Vector index = indexOf(voxel, grid);
    return index.head<2>().minCoeff() < 8 || (toVector(grid.size) - index).head<2>().minCoeff() < 8;
  }));

  const Outcome refused = execute({ourProgram("warpix"), "export", file, "-o", path("a.tfm")}, "export");
  EXPECT_EQ(refused.status, 1);
  EXPECT_THAT(refused.console, HasSubstr("it has a SplineKernelTransform"));
}

}  // namespace
}  // namespace warpix::testing
