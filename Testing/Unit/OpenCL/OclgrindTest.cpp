// Runs the programs on oclgrind's simulated device, which reports races, stray accesses and misused calls.

#include <gmock/gmock.h>

#include <regex>

#include "Common/IO/ImageFile.h"
#include "Common/IO/ParameterFile.h"
#include "Common/IO/TextFile.h"
#include "Components/Transforms/GridTransforms.h"
#include "OpenCL/ProgramSource.h"
#include "OpenCL/Queue.h"
#include "Testing/Support/RunProgram.h"
#include "Testing/Support/ScratchFolder.h"
#include "Testing/Support/SeriesPhantom.h"
#include "Testing/Support/TestBackends.h"
#include "Testing/Unit/Components/Registrations/TestStage.h"

namespace warpix::testing {
namespace {

using ::testing::HasSubstr;
using Words = std::vector<std::string>;

Words kernelNames() {
  const std::regex declaration(R"(^__kernel .*?void (\w+))");
  Words names;
  for (const auto& [file, text] : opencl::embeddedSources()) {
    std::istringstream lines{std::string(text)};
    std::smatch match;
    for (std::string line; std::getline(lines, line);) {
      if (std::regex_search(line, match, declaration)) names.push_back(match[1]);
    }
  }
  return names;
}

class Oclgrind : public ::testing::Test {
 protected:
  void SetUp() override {
    if (!debianProgram("oclgrind")) GTEST_SKIP() << "oclgrind is not on PATH.";
  }

  // oclgrind exits with the program's status whatever it finds, so this returns its log.
  std::string findingsOf(const Words& optionsAndCommand) {
    Words words{"oclgrind", "--data-races", "--check-api",       "--max-errors",
                "5",        "--log",        folder_ / "findings"};
    // The simulator lacks the intrinsic that an inlined function's `restrict` arguments turn into.
    words.insert(words.end(), {"--build-options", "-Drestrict="});
    words.insert(words.end(), optionsAndCommand.begin(), optionsAndCommand.end());
    const ProgramResult result = runProgram(words, environment_);
    EXPECT_EQ(result.status, 0) << result.output;
    return readText(folder_ / "findings");
  }

  // Of one run of elastix with a stage for each text, on small images with masks.
  std::string findingsOfStages(int dimension, const Words& stages, Words words = {}) {
    RandomTransforms random(dimension);
    const Geometry grid = random.geometry(dimension, dimension == 2 ? 17 : 7, dimension == 2 ? 20 : 9);
    const StageInputs inputs = imagePair(random, grid);
    return findingsOfJob({{"f", inputs.fixed},
                          {"m", inputs.moving},
                          {"fMask", ballMask(random, grid).image()},
                          {"mMask", ballMask(random, grid).image()}},
                         stages, std::move(words));
  }

  std::string findingsOfSeries() {
    const Image series = SeriesPhantom{.frames = 3, .width = 16}.image();
    const std::string interpolator = " (Interpolator ReducedDimensionBSplineInterpolator)";
    return findingsOfJob(
        {{"f", series}, {"m", series}},
        {"(Metric PCAMetric2) (Transform EulerStackTransform)" + interpolator,
         "(Metric VarianceOverLastDimensionMetric) (Transform BSplineStackTransform)" + interpolator},
        {});
  }

  std::string findingsOfMeshes() {
    RandomTransforms random(3);
    const Geometry grid{.dimension = 2, .size = {9, 7, 1, 1, 1}};
    const auto file = [&](const char* key, const std::string& text) {
      writeTextFile(folder_ / key, text);
      return fmt::format(" ({} {})", key, (folder_ / key).string());
    };
    std::string covariance;
    for (int entry = 0; entry < 9 * 9; ++entry) covariance += "1 ";
    return findingsOfJob(
        {{"f", noiseImage(random, grid).toImage()},
         {"m", noiseImage(random, grid).toImage()},
         {"labels", ballMask(random, grid).image()}},
        {"(Metric AdvancedMeanSquares MissingStructurePenalty StatisticalShapePenalty) (Transform "
         "MultiBSplineTransformWithNormal)" +
         file("FixedMeshFileName", "point\n3\n1 1\n7 2\n3 5\n") +
         file("ShapeMeanFileName", "-1 0 1 0 0 1 4 3 2") + file("ShapeCovarianceFileName", covariance)},
        {});
  }

  std::string findingsOfProjections() {
    RandomTransforms random(1);
    const Geometry detector{.dimension = 3, .size = {15, 9, 1, 1, 1}, .origin = {-7, -4, 20}};
    const std::string rays =
        " (Transform TranslationTransform) (Interpolator RayCastInterpolator) (FocalPoint 0 0 -40) "
        "(PreParameters 0.8 0.6 0.5 0 0 0) (ResampleInterpolator FinalRayCastInterpolator)";
    return findingsOfJob({{"f", noiseImage(random, detector).toImage()},
                          {"m", noiseImage(random, {.dimension = 3, .size = {6, 5, 7, 1, 1}}).toImage()}},
                         {"(Metric GradientDifference)" + rays, "(Metric PatternIntensity)" + rays}, {});
  }

  std::string findingsOfExpansions() {
    RandomTransforms random(2);
    const Geometry grid{.dimension = 2, .size = {9, 7, 1, 1, 1}};
    const Image image = noiseImage(random, grid).toImage();
    const DisplacementGrid bent{.geometry = grid, .values = std::vector(2 * grid.voxelCount(), 0.3)};
    const std::string part =
        writeChain({{{std::make_shared<BSplineTransform>("BSplineTransform", bent)}}}, grid, folder_.path());
    std::filesystem::rename(part, folder_ / "part.txt");
    writeTextFile(folder_ / "points.txt", "point\n4\n1 1\n7 2\n3 5\n6 6\n");
    const std::string metric = "(Metric AdvancedMeanSquares) ";
    return findingsOfJob(
        {{"f", image}, {"m", noiseImage(random, grid).toImage()}},
        {fmt::format("{0}(Transform WeightedCombinationTransform) (SubTransforms {1} {1}) "
                     "(NormalizeCombinationWeights true)",
                     metric, (folder_ / "part.txt").string()),
         metric + "(Transform SplineKernelTransform)", metric + "(Transform AffineDTITransform)"},
        {}, {"-fp", folder_ / "points.txt"});
  }

  // `images` are named by their flags.
  std::string findingsOfJob(const std::map<std::string, Image>& images, const Words& stages, Words words,
                            const Words& flags = {}) {
    words.insert(words.end(), {ourProgram("elastix"), "-out", folder_.path()});
    words.insert(words.end(), flags.begin(), flags.end());
    for (const auto& [flag, image] : images) {
      words.insert(words.end(), {"-" + flag, folder_ / (flag + ".mha")});
      writeImage(image, words.back());
    }
    for (const std::string& entries : stages) {
      ParameterMap keys = stageKeys(entries + " (AutomaticParameterEstimation false) (SP_a 0.001)");
      keys.set("MaximumNumberOfIterations", iterations_);
      keys.set("NumberOfSpatialSamples", samples_);
      keys.set("WriteResultImage", &entries == &stages.back());
      words.insert(words.end(), {"-p", folder_ / fmt::format("stage{}.txt", words.size())});
      writeTextFile(words.back(), formatParameters(keys));
    }
    return findingsOf(words);
  }

  // The result's first voxel lands on the very edge of the moving image, where the host must decide.
  std::string findingsOfBorderlineResampling() {
    RandomTransforms random(1);
    const Geometry grid{.dimension = 2, .size = {9, 7, 1, 1, 1}};
    writeImage(noiseImage(random, grid).toImage(), folder_ / "in.mha");
    const DisplacementGrid still{.geometry = grid, .values = std::vector<double>(2 * grid.voxelCount())};
    const TransformChain chain{{{std::make_shared<BSplineTransform>("BSplineTransform", still)},
                                {std::make_shared<TranslationTransform>(2, Vector(-0.5000001, 0, 0, 0))}}};
    return findingsOf({ourProgram("transformix"), "-out", folder_.path(), "-in", folder_ / "in.mha", "-jac",
                       "all", "-tp", writeChain(chain, grid, folder_.path())});
  }

  std::string findingsOfTests(const std::string& filter) {
    environment_.insert({{"GTEST_TOTAL_SHARDS", "1"},
                         {"GTEST_SHARD_INDEX", "0"},
                         {"WARPIX_TEST_LOG_FOLDER", folder_.path()}});
    return findingsOf({ourProgram("warpix_unit_tests"), "--gtest_filter=" + filter});
  }

  int samples_ = 150, iterations_ = 2;
  ScratchFolder folder_;
  const std::string dense_ =
      "(Metric LocalNormalizedCorrelation MIND TransformDiffusionPenalty) (Optimizer Adam) "
      "(Transform DiffeomorphicTransform) (FinalGridSpacingInVoxels 2)";
  const Words everyKind_{
      // NOLINTNEXTLINE(bugprone-suspicious-missing-comma): each entry takes several lines
      "(Metric AdvancedMattesMutualInformation) (Transform EulerTransform) (ImageSampler RandomSparseMask) "
      "(FixedImagePyramid FixedGenericImagePyramid) (ImagePyramidSchedule 2 1 1) (NumberOfHistogramBins 90)",
      "(Metric AdvancedMattesMutualInformation TransformBendingEnergyPenalty) (UseRelativeWeights true) "
      "(Transform BSplineTransform) (ImageSampler RandomCoordinate) (FixedKernelBSplineOrder 3)",
      "(Metric AdvancedNormalizedCorrelation AdvancedMeanSquares TransformBendingEnergyPenalty) "
      "(Transform AffineTransform) (ImageSampler Grid) (BSplineInterpolationOrder 3)",
      "(Metric AdvancedMattesMutualInformation) (NumberOfHistogramBins 6) (Transform TranslationTransform) "
      "(Optimizer SimultaneousPerturbation)",
      "(Metric NormalizedMutualInformation AdvancedKappaStatistic DisplacementMagnitudePenalty "
      "TransformRigidityPenalty) "
      "(Interpolator NearestNeighborInterpolator) (NumberOfHistogramBins 6) (Transform BSplineTransform) "
      "(Optimizer RegularStepGradientDescent) (MaximumStepLength 0.6) (MovingRigidityImageName " +
          (folder_ / "mMask.mha").string() + ")",
      "(Metric SumSquaredTissueVolumeDifference DistancePreservingRigidityPenalty) (Transform "
      "BSplineTransform) "
      "(ImageSampler Grid) (PenaltyGridSpacingInVoxels 2) (SegmentedImageName " +
          (folder_ / "fMask.mha").string() + ")",
      dense_,
      "(Metric KNNGraphAlphaMutualInformation) (KNearestNeighbours 3) (ImageSampler Grid) "
      "(SampleGridSpacing 3 3 3)"};
  // After a linear transform or none, nodes gather their forces.
  const Words gathering_{"(Metric LocalNormalizedCorrelation) (Optimizer Adam) (Transform AffineTransform)",
                         dense_};
  // The simulator answers as a GPU and as a CPU, and kernels are launched differently on the two.
  std::map<std::string, std::string> environment_{{"WARPIX_DEVICE", "gpu"},
                                                  {"WARPIX_REQUIRE_DEVICE", "1"},
                                                  {"WARPIX_KERNEL_TIMES", "1"},
                                                  {"WARPIX_CACHE_DIR", folder_ / "cache"}};
};

TEST_F(Oclgrind, FindsNothingInAnyKernel) {
  EXPECT_EQ(findingsOfStages(3, everyKind_), "");
  EXPECT_EQ(findingsOfBorderlineResampling(), "");
  std::string launched =
      readText(folder_ / "elastix_opencl.log") + readText(folder_ / "transformix_opencl.log");
  EXPECT_EQ(findingsOfStages(3, gathering_), "");
  launched += readText(folder_ / "elastix_opencl.log");
  EXPECT_EQ(findingsOfTests("Starts.EveryKernel*/OpenCL"), "");
  launched += readText(folder_ / "starts_opencl.log");
  EXPECT_EQ(findingsOfTests("Tracks.EveryKernel*/OpenCL"), "");
  launched += readText(folder_ / "tracks_opencl.log");
  EXPECT_EQ(findingsOfSeries(), "");
  launched += readText(folder_ / "elastix_opencl.log");
  EXPECT_EQ(findingsOfExpansions(), "");
  launched += readText(folder_ / "elastix_opencl.log");
  EXPECT_EQ(findingsOfProjections(), "");
  launched += readText(folder_ / "elastix_opencl.log");
  EXPECT_EQ(findingsOfMeshes(), "");
  launched += readText(folder_ / "elastix_opencl.log");
  EXPECT_EQ(findingsOfTests("ImageFilters.EveryKernel*/OpenCL"), "");
  launched += readText(folder_ / "filters_opencl.log");
  EXPECT_EQ(findingsOfTests("ArithmeticKernel.*"), "");
  launched += readText(folder_ / "arithmetic_opencl.log");
  for (const char* device : {"gpu", "opencl-cpu"}) {
    environment_["WARPIX_DEVICE"] = device;
    EXPECT_EQ(findingsOfTests("FeatureKernels.*/OpenCL"), "");
    launched += readText(folder_ / "features_opencl.log");
  }
  Words names = kernelNames();
  std::erase(names, "scatterThroughWindow");  // takes many samples: see TakesACpuDevicesStepOnTheWaysOfAGpu
  EXPECT_GT(names.size(), 10U);
  for (const std::string& name : names) EXPECT_THAT(launched, HasSubstr("\n" + name + " "));
}

TEST_F(Oclgrind, FindsNothingInAStagedResampling) { EXPECT_EQ(findingsOfTests("StagedCubic.*"), ""); }

TEST_F(Oclgrind, FindsNothingOnACpuWithout64BitAtomics) {
  environment_["WARPIX_DEVICE"] = "opencl-cpu";
  environment_["WARPIX_HIDE_FEATURES"] = "int64-atomics";
  EXPECT_EQ(findingsOfStages(2, everyKind_), "");
}

TEST_F(Oclgrind, FindsNothingWithSmallGroups) {
  EXPECT_EQ(findingsOfStages(2, everyKind_, {"--max-wgsize", "6"}), "");
}

// Only a GPU finishes a metric in local memory, and sums many samples over a window there.
// The simulator gets some values wrong that PoCL and real GPUs get right, so it is compared with itself.
TEST_F(Oclgrind, TakesACpuDevicesStepOnTheWaysOfAGpu) {
  const auto stepOn = [&](const char* device, int dimension) {
    environment_["WARPIX_DEVICE"] = device;
    RandomTransforms random(dimension);
    const StageInputs inputs = imagePair(random, random.geometry(dimension, 7, 9));
    EXPECT_EQ(findingsOfJob({{"f", inputs.fixed}, {"m", inputs.moving}},
                            {"(Metric AdvancedMattesMutualInformation) (NumberOfHistogramBins 8) (Transform "
                             "BSplineTransform) (ImageSampler RandomCoordinate)"},
                            {}),
              "");
    return readParameterFile(folder_ / "TransformParameters.0.txt").list<double>("TransformParameters");
  };
  iterations_ = 1;
  for (const auto& [dimension, samples] : {std::pair{3, 150}, {2, 8200}}) {
    samples_ = samples;
    const std::vector<double> plain = stepOn("opencl-cpu", dimension);
    const double largest = std::max(std::ranges::max(plain), -std::ranges::min(plain));
    EXPECT_GT(largest, 0);
    EXPECT_THAT(stepOn("gpu", dimension), ::testing::Pointwise(::testing::DoubleNear(1e-3 * largest), plain));
  }
  EXPECT_THAT(readText(folder_ / "elastix_opencl.log"), HasSubstr("\nscatterThroughWindow "));
}

// Only for the next test.
TEST(PlantedFaults, DISABLED_RaceAndStrayWrite) {
  const opencl::ProgramSource source{
      .text =
          "__kernel void faulty(__global int* x) { x[0] = get_global_id(0); x[get_global_id(0) + 1] = 1; }"};
  Backend& backend = openclBackend();
  const Buffer buffer = backend.zeros(2 * sizeof(int));
  backend.queue()->launch(backend.queue()->kernel(source, "faulty").set(0, buffer), {2}, {2});
  EXPECT_EQ(backend.download<int>(buffer, 2)[1], 1);
}

TEST_F(Oclgrind, FindsPlantedFaults) {
  environment_.insert({{"GTEST_TOTAL_SHARDS", "1"}, {"GTEST_SHARD_INDEX", "0"}});
  const std::string findings = findingsOf(
      {ourProgram("warpix_unit_tests"), "--gtest_also_run_disabled_tests", "--gtest_filter=PlantedFaults.*"});
  EXPECT_THAT(findings, HasSubstr("data race"));
  EXPECT_THAT(findings, HasSubstr("Invalid write"));
}

}  // namespace
}  // namespace warpix::testing
