// Published parameter files, and sets that combine components as those do, on small inputs for two
// iterations.

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cmath>
#include <set>
#include <sstream>

#include "Common/IO/ImageFile.h"
#include "Common/IO/ParameterFile.h"
#include "Components/Factory/Catalogue.h"
#include "Jobs/TransformFiles/TransformFile.h"
#include "Testing/Regression/WarpTest.h"
#include "Testing/Support/ScratchFolder.h"

namespace warpix::testing {
namespace {

namespace fs = std::filesystem;

constexpr int frameCount = 5;

// Gives a file the inputs that it asks for, and changes nothing in it but the iterations and an image's name.
class PublishedTest : public RegressionTest, public ::testing::WithParamInterface<BackendKind> {
 protected:
  void expectRuns(ParameterMap keys) {
    SCOPED_TRACE(keys.source());
    const Outcome check =
        execute({ourProgram("warpix"), "check", write("given.txt", formatParameters(keys))}, "check");
    EXPECT_EQ(check.status, 0) << check.console;

    const Arguments inputs = inputsFor(keys);
    keys.set("MaximumNumberOfIterations", 2);
    if (keys.has("FullSearchSpace0")) {  // these are its iterations
      std::vector<std::string> space = keys.list<std::string>("FullSearchSpace0");
      space.back() = "10";
      keys.set("FullSearchSpace0", space);
    }
    fs::remove_all(path("ours"));
    const Outcome outcome =
        ours("elastix", inputs + Arguments{"-p", write("stage.txt", formatParameters(keys))}, on(GetParam()));
    ASSERT_TRUE(succeeded(outcome));
    EXPECT_THAT(outcome.devices(), ::testing::Contains(deviceName(GetParam())));

    // The reader refuses parameters that are not finite.
    const StoredTransform stored = readTransformFile(outcome.transform());
    EXPECT_TRUE(stored.chain.map(Vector::Zero()).allFinite());
    if (!keys.get("WriteResultImage", true)) return;
    const fs::path result =
        outcome.folder / ("result.0." + keys.get<std::string>("ResultImageFormat", "mhd"));
    EXPECT_EQ(readImageInfo(result).geometry.size, stored.grid().value().header.size);
  }

 private:
  // A file's gains suit images that are several cells of its B-spline wide.
  static Geometry gridOf(const ParameterMap& keys) {
    Geometry grid{.dimension = keys.get("FixedImageDimension", 3)};
    const bool isSeries = grid.dimension == 4 || !componentThatNeeds(keys, Needs::Series).empty();
    const double cell = keys.get("FinalGridSpacingInPhysicalUnits", 8.0);
    const bool isSpline = keys.require<std::string>("Transform").starts_with("BSpline");
    for (int axis = 0; axis < grid.dimension - (isSeries ? 1 : 0); ++axis) {
      grid.size[axis] = (grid.dimension == 4 ? 18 : 34) - axis;
      grid.spacing[axis] = isSpline ? std::min(cell / 3, 5.0) : 5;
      grid.origin[axis] = -grid.spacing[axis] * static_cast<double>(grid.size[axis]) / 2;
    }
    if (isSeries) grid.size[grid.dimension - 1] = frameCount;
    return grid;
  }

  static bool holdsFrames(const Geometry& grid) { return grid.size[grid.dimension - 1] == frameCount; }

  // `valueAt` takes voxels from the middle of a frame.
  std::string image(const std::string& name, const Geometry& grid,
                    const std::function<double(const Vector&)>& valueAt) const {
    std::string file = path(fmt::format("{}-{}-{:.3}.mha", name, grid.sizeText(), grid.spacing[0]));
    if (fs::exists(file)) return file;
    const AffineMap toWorld = indexToWorld(grid);
    std::vector<double> values(grid.voxelCount());
    for (int64_t voxel = 0; voxel < grid.voxelCount(); ++voxel)
      values[voxel] = valueAt(toWorld(indexOf(voxel, grid)).cwiseQuotient(Vector(grid.spacing.data())));
    writeImage(imageOf({grid}, values), file);
    return file;
  }

  // A rippled blob, which drifts from frame to frame.
  std::string blob(const std::string& name, const Geometry& grid, double shift) const {
    return image(name, grid, [&](Vector at) {
      if (holdsFrames(grid)) at[0] -= 0.3 * std::exchange(at[grid.dimension - 1], 0);
      at[1] -= shift;
      return 400 * std::exp(-at.squaredNorm() / 160) *
             (1 + 0.3 * std::sin(at[0] / 3 + at[2] / 4) * std::cos(at[1] / 4));
    });
  }

  std::string points(const std::string& name, int dimension, double shift) const {
    std::string text = "point\n3\n";
    for (int i = 0; i < 3 * dimension; ++i)
      text += fmt::format("{}\n", 8 * std::sin(i * i) + (i % dimension == 1 ? shift : 0));
    return write(name, text);
  }

  // An octahedron for each metric of meshes, and for a shape a model of its size.
  Arguments meshesFor(const ParameterMap& keys) const {
    const std::vector<double> corners{9, 0, 0, -9, 0, 0, 0, 9, 0, 0, -9, 0, 0, 0, 9, 0, 0, -9};
    std::string
        text = fmt::format(
            "# vtk DataFile Version 3.0\n\nASCII\nDATASET POLYDATA\nPOINTS 6 float\n{}\nPOLYGONS 8 32\n",
            fmt::join(corners, " ")),
        covariance;
    for (int face = 0; face < 8; ++face)
      text += fmt::format("3 {} {} {}\n", face % 2, 2 + face / 2 % 2, 4 + face / 4);
    const std::string mesh = write("mesh.vtk", text);
    if (keys.find<std::string>("Metric", 1) != "StatisticalShapePenalty") {
      const Arguments first{"-fmeshA1", mesh};
      return keys.count("Metric") > 2 ? first + Arguments{"-fmeshA2", mesh} : first;
    }
    std::string mean;
    for (const double row : corners) {
      mean += fmt::format("{}\n", 1.1 * row);
      for (const double column : corners) covariance += fmt::format("{}\n", 0.01 * row * column);
    }
    return {
        "-fp", mesh, "-mean", write("mean.txt", mean), "-covariance", write("covariance.txt", covariance)};
  }

  std::string shiftToInvert(int dimension) const {
    const std::vector<double> shift{1, -0.5, 0.25, 0};
    return write("initial.txt",
                 fmt::format("(Transform \"TranslationTransform\")\n(TransformParameters {})\n",
                             fmt::join(shift.begin(), shift.begin() + dimension, " ")));
  }

  // The files' sources look along z at a volume around the origin, and their threshold is 1000.
  Arguments xraysFor(const ParameterMap& keys, const Geometry& grid) const {
    const Geometry detector{
        .dimension = 3, .size = {24, 23, 1, 1, 1}, .spacing = {10, 10, 1, 1, 1}, .origin = {-120, -115, 380}};
    const std::string xray = image("xray", detector, [](const Vector& at) {
      return 2e4 * std::exp(-(at.head<2>() - Eigen::Vector2d(0.3, -0.2)).squaredNorm() / 30);
    });
    const std::string volume = image("volume", grid, [](const Vector& at) {
      return 900 + 500 * std::exp(-at.squaredNorm() / 80) * (1 + 0.3 * std::sin(at[0] / 3 + at[2] / 4));
    });
    const Arguments flags{"-f", xray, "-m", volume};
    return keys.count("Metric") > 1 ? flags + Arguments{"-f1", xray} : flags;
  }

  Arguments inputsFor(ParameterMap& keys) const {
    const Geometry grid = gridOf(keys);
    if (keys.has("Interpolator0FocalPoint")) return xraysFor(keys, grid);
    const int dimension = grid.dimension;
    const std::string fixed = blob("fixed", grid, 0),
                      moving = holdsFrames(grid) ? fixed : blob("moving", grid, 1.5);
    Arguments flags{"-f", fixed, "-m", moving};
    for (size_t i = 1; i < keys.count("FixedImagePyramid"); ++i)
      flags =
          flags + Arguments{fmt::format("-f{}", i), blob("other", grid, -1), fmt::format("-m{}", i), fixed};

    const auto inside = [&] {
      return image("mask", grid, [&](const Vector& at) { return at[0] > -16 ? 1 : 0; });
    };
    if (keys.get<std::string>("ImageSampler", "") == "RandomSparseMask")
      flags = flags + Arguments{"-fMask", inside()};
    if (keys.has("FixedRigidityImageName") && keys.get("UseFixedRigidityImage", true))
      keys.set("FixedRigidityImageName", inside());
    if (!componentThatNeeds(keys, Needs::PointSets).empty())
      flags = flags + Arguments{"-fp", points("fixed.txt", dimension, 0), "-mp",
                                points("moving.txt", dimension, 1.5)};
    if (!componentThatNeeds(keys, Needs::Meshes).empty()) flags = flags + meshesFor(keys);
    if (!componentThatNeeds(keys, Needs::Labels).empty())
      flags = flags + Arguments{"-labels", image("labels", grid,
                                                 [](const Vector& at) { return at.norm() < 9 ? 1 : 0; })};
    if (keys.require<std::string>("Metric") == "DisplacementMagnitudePenalty")
      flags = flags + Arguments{"-t0", shiftToInvert(dimension)};
    return flags;
  }
};

// Each kind of kernel takes seconds to build on a device. So it gets few files, which between them have every
// value of these keys.
std::vector<ParameterMap> coverOf(std::vector<ParameterMap> files, const std::vector<std::string>& keys) {
  std::set<std::string> covered;
  const auto newIn = [&](const ParameterMap& file) {
    std::set<std::string> names;
    for (const std::string& key : keys) {
      for (const std::string& name : file.list<std::string>(key)) {
        if (!covered.contains(name)) names.insert(name);
      }
    }
    return names;
  };
  std::vector<ParameterMap> cover;
  for (;;) {
    const auto best =
        std::ranges::max_element(files, {}, [&](const ParameterMap& file) { return newIn(file).size(); });
    if (newIn(*best).empty()) return cover;
    covered.merge(newIn(*best));
    cover.push_back(*best);
  }
}

std::vector<ParameterMap> filesOf(const fs::path& zoo) {
  std::vector<ParameterMap> files;
  std::istringstream index(readText(zoo / "index.tsv"));
  std::string row;
  for (std::getline(index, row); std::getline(index, row);)
    files.push_back(readParameterFile(zoo / row.substr(0, row.find('\t'))));
  return files;
}

using Zoo = PublishedTest;

TEST_P(Zoo, FilesRun) {
  const fs::path zoo = (ourProgram("elastix").parent_path() / "../../../shared/data/zoo").lexically_normal();
  if (!fs::exists(zoo)) GTEST_SKIP() << zoo << " is absent.";
  std::vector<ParameterMap> files = filesOf(zoo);
  ASSERT_GE(files.size(), 179U);
  if (GetParam() == BackendKind::OpenCL)
    files = coverOf(files, {"Registration", "Optimizer", "ImageSampler", "FixedImageDimension"});
  RecordProperty("files", static_cast<int>(files.size()));
  for (const ParameterMap& keys : files) expectRuns(keys);
}

WARPIX_ON_BOTH_BACKENDS(Zoo);

Settings several(const std::string& metrics) {
  return {{"Registration", "MultiMetricMultiResolutionRegistration"}, {"Metric", metrics}};
}

Settings groupwise(const std::string& transform, const std::string& metric, int dimension) {
  return stage(transform, correlation) +
         Settings{{"Metric", metric},
                  {"FixedImageDimension", std::to_string(dimension)},
                  {"Interpolator", "ReducedDimensionBSplineInterpolator"},
                  {"ResampleInterpolator", "FinalReducedDimensionBSplineInterpolator"},
                  {"SubtractMean", "true"},
                  {"MovingImageDerivativeScales", dimension == 3 ? "1 1 0" : "1 1 1 0"},
                  {"ImagePyramidSchedule", dimension == 3 ? "2 2 0 1 1 0" : "2 2 2 0 1 1 1 0"}};
}

std::vector<std::pair<std::string, Settings>> combinations() {
  const Settings spline = stage("BSpline", mutualInformation), flat{{"FixedImageDimension", "2"}};
  const Settings plainDescent{{"Optimizer", "StandardGradientDescent"}, {"SP_a", "100"}};
  const Settings shortVoxels{{"FixedInternalImagePixelType", "short"},
                             {"MovingInternalImagePixelType", "short"}};
  return {
      {"local information", spline + plainDescent +
                                Settings{{"UseRandomSampleRegion", "true"},
                                         {"SampleRegionSize", "60"},
                                         {"FixedKernelBSplineOrder", "3"},
                                         {"FixedLimitRangeRatio", "0"}}},
      {"sparse mask", stage("Affine", mutualInformation) + shortVoxels + pyramids("Recursive") +
                          Settings{{"ImageSampler", "RandomSparseMask"}, {"ResultImageFormat", "hdr"}}},
      {"similarity", stage("Similarity", correlation) + pyramids("Shrinking") +
                         Settings{{"Optimizer", "RegularStepGradientDescent"},
                                  {"MaximumStepLength", "1"},
                                  {"ResultImageFormat", "dcm"},
                                  {"ResultImagePixelType", "short"}}},
      {"quasi-Newton", spline + Settings{{"Metric", "NormalizedMutualInformation"},
                                         {"Optimizer", "QuasiNewtonLBFGS"},
                                         {"Interpolator", "BSplineInterpolatorFloat"},
                                         {"ResampleInterpolator", "FinalBSplineInterpolatorFloat"},
                                         {"BSplineTransformSplineOrder", "2"},
                                         {"ResultImageFormat", "gipl"}}},
      {"overlap", stage("Euler", meanSquares) + flat +
                      Settings{{"Metric", "AdvancedKappaStatistic"},
                               {"UseForegroundValue", "false"},
                               {"ImageSampler", "Full"},
                               {"ResampleInterpolator", "FinalNearestNeighborInterpolator"}}},
      {"points and bending",
       spline +
           several("AdvancedNormalizedCorrelation TransformBendingEnergyPenalty "
                   "CorrespondingPointsEuclideanDistanceMetric") +
           Settings{{"UseRelativeWeights", "true"}, {"ImageSampler", "MultiInputRandomCoordinate"}}},
      {"two pairs",
       stage("Translation", meanSquares) + several("AdvancedMeanSquares AdvancedMattesMutualInformation") +
           Settings{{"FixedImagePyramid", "FixedSmoothingImagePyramid FixedSmoothingImagePyramid"},
                    {"MovingImagePyramid", "MovingSmoothingImagePyramid MovingSmoothingImagePyramid"},
                    {"ImageSampler", "Grid RandomCoordinate"},
                    {"ShowExactMetricValue", "true"}}},
      {"feature images",
       spline + plainDescent +
           Settings{{"Registration", "MultiResolutionRegistrationWithFeatures"},
                    {"Metric", "KNNGraphAlphaMutualInformation"},
                    {"FixedImagePyramid", "FixedSmoothingImagePyramid FixedSmoothingImagePyramid"},
                    {"MovingImagePyramid", "MovingSmoothingImagePyramid MovingSmoothingImagePyramid"},
                    {"ImageSampler", "MultiInputRandomCoordinate"},
                    {"Alpha", "0.99"},
                    {"ErrorBound", "10"}}},
      {"inversion", spline + Settings{{"Metric", "DisplacementMagnitudePenalty"},
                                      {"ResampleInterpolator", "FinalLinearInterpolator"}}},
      {"4-D inversion", groupwise("BSplineStack", "DisplacementMagnitudePenalty", 4) +
                            Settings{{"FinalGridSpacingInPhysicalUnits", "12"}}},
      {"retired rigidity", spline + plainDescent +
                               Settings{{"Metric", "MattesMutualInformationWithRigidityPenalty"},
                                        {"RigidityPenaltyWeight", "0.1 2"},
                                        {"UseFixedRigidityImage", "false"},
                                        {"FixedRigidityImageName", "placeholder.mhd"},
                                        {"UseMovingRigidityImage", "true"},
                                        {"Resampler", "CUDAResampler"}}},
      {"stack of splines", groupwise("BSplineStack", "PCAMetric2", 4) + shortVoxels +
                               Settings{{"FinalGridSpacingInPhysicalUnits", "12"}}},
      {"stack of matrices", groupwise("AffineLogStack", "PCAMetric2", 3) +
                                Settings{{"AutomaticScalesEstimationStackTransform", "true"}}},
      {"cyclic spline", groupwise("BSpline", "VarianceOverLastDimensionMetric", 4) +
                            Settings{{"UseCyclicTransform", "true"},
                                     {"FinalGridSpacingInPhysicalUnits", "12 12 12 1"},
                                     {"GridSpacingSchedule", "2 2 2 1 1 1 1 1"},
                                     {"SampleLastDimensionRandomly", "true"},
                                     {"NumSamplesLastDimension", "3"},
                                     {"ResampleInterpolator", "FinalLinearInterpolator"}}},
      {"spline over time",
       groupwise("BSpline", "VarianceOverLastDimensionMetric", 3) +
           Settings{{"BSplineTransformSplineOrder", "2"}, {"FinalGridSpacingInPhysicalUnits", "12 12 1"}}},
  };
}

using ZooLike = PublishedTest;

TEST_P(ZooLike, CombinationsRun) {
  for (const auto& [name, settings] : combinations())
    expectRuns(parseParameters(parameterText(settings), name));
}

INSTANTIATE_TEST_SUITE_P(, ZooLike, ::testing::Values(BackendKind::Native), OnBothBackends::nameOf);

}  // namespace
}  // namespace warpix::testing
