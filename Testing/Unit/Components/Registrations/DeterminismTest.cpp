#include <gtest/gtest.h>
#include <tbb/global_control.h>
#include <tbb/task_arena.h>

#include <bit>

#include "Common/Base/Parallel.h"
#include "Common/Compute/DeviceControls.h"
#include "OpenCL/Context.h"
#include "OpenCL/Logger.h"
#include "Testing/Support/Environment.h"
#include "Testing/Support/TestBackends.h"
#include "Testing/Unit/Components/Registrations/TestStage.h"

namespace warpix::testing {
namespace {

const std::string everyday =
    "(Metric AdvancedMattesMutualInformation) (Transform BSplineTransform) (ImageSampler RandomCoordinate) ";
const std::string penalised =
    "(Metric AdvancedMattesMutualInformation TransformBendingEnergyPenalty) (UseRelativeWeights true) "
    "(Transform BSplineTransform) (ImageSampler RandomCoordinate) (FinalGridSpacingInVoxels 1.5) ";
const std::string stiffened =
    "(Metric NormalizedMutualInformation TransformRigidityPenalty DisplacementMagnitudePenalty) "
    "(Transform BSplineTransform) (FinalGridSpacingInVoxels 1.5) ";
const std::string dense =
    "(Metric LocalNormalizedCorrelation MIND TransformDiffusionPenalty) (Optimizer Adam) "
    "(Transform DiffeomorphicTransform) (FinalGridSpacingInVoxels 1.5) ";
const std::string graphs =
    "(Metric KNNGraphAlphaMutualInformation) (Transform BSplineTransform) (ImageSampler RandomCoordinate) "
    "(Optimizer StandardGradientDescent) (SP_a 10) ";
const std::string rigid =
    "(Metric AdvancedNormalizedCorrelation) (Transform EulerTransform) (ImageSampler RandomSparseMask) ";

// The bits of a level's values and final parameters, from the pyramid and the step size on.
std::vector<uint64_t> bitsOfLevel(Backend& backend, int dimension, const std::string& entries, int samples) {
  RandomTransforms random(dimension);
  const Geometry fixed = random.geometry(dimension, dimension == 2 ? 150 : 22, dimension == 2 ? 170 : 26);
  static std::map<int, StageInputs> scenes;
  if (!scenes.contains(dimension)) {
    scenes[dimension] = imagePair(random, fixed);
    scenes[dimension].fixedMask = ballMask(random, fixed);
  }
  TestStage stage(backend,
                  fmt::format("{}(NumberOfSpatialSamples {}) (NewSamplesEveryIteration true) "
                              "(ImagePyramidSchedule 1 1 1) (NumberOfGradientMeasurements 2)",
                              entries, samples),
                  scenes[dimension]);
  CostFunction& cost = stage.level->cost();
  const Optimizer& optimizer = stage.plan.levels[0].optimizer;
  std::vector<uint64_t> bits;
  if (optimizer.start) {
    const std::unique_ptr<Descent> descent = optimizer.start(stage.level->problem());
    for (int i = 0; i < 3; ++i) bits.push_back(std::bit_cast<uint64_t>(descent->advance(1).value));
    EXPECT_NE(bits.front(), bits.back());
  } else {
    const math::StepRule rule = optimizer.chooseRule(stage.level->problem());
    EXPECT_GT(rule.a, 0);
    for (const IterationRow& row : cost.iterate({rule, true, 0}, 4))
      bits.push_back(std::bit_cast<uint64_t>(row.value()));
  }
  for (const math::float4 node : cost.stepper().parameters()) {
    for (int lane = 0; lane < 3; ++lane) bits.push_back(std::bit_cast<uint32_t>(node[lane]));
  }
  return bits;
}

void expectTheSameBitsAtAnyThreadCount(int dimension, const std::string& entries, int samples) {
  const tbb::global_control oversubscription(tbb::global_control::max_allowed_parallelism, 16);
  std::vector<uint64_t> first;
  for (const int threads : {1, 2, 3, 16}) {
    tbb::task_arena(threads).execute([&] {
      ASSERT_EQ(threadCount(), threads);
      const std::vector<uint64_t> bits = bitsOfLevel(nativeBackend(), dimension, entries, samples);
      if (threads == 1) first = bits;
      EXPECT_TRUE(bits == first) << threads << " threads, " << samples << " samples, " << entries;
    });
  }
}

TEST(Determinism, ThreadsChangeNoBit) {
  for (const int dimension : {2, 3}) {
    for (const std::string& entries : {everyday, penalised, rigid}) {
      for (const int samples : {700, 5001}) expectTheSameBitsAtAnyThreadCount(dimension, entries, samples);
    }
  }
  expectTheSameBitsAtAnyThreadCount(
      3, everyday + "(BSplineTransformSplineOrder 2) (BSplineInterpolationOrder 3) ", 70001);
}

TEST(Determinism, ThreadsChangeNoBitOfThePenalties) { expectTheSameBitsAtAnyThreadCount(3, stiffened, 700); }

TEST(Determinism, ThreadsChangeNoBitOfTheOtherOptimizers) {
  for (const char* optimizer : {"RegularStepGradientDescent", "QuasiNewtonLBFGS"})
    expectTheSameBitsAtAnyThreadCount(3, fmt::format("{}(Optimizer {}) ", penalised, optimizer), 700);
}

TEST(Determinism, ThreadsChangeNoBitOfTheGraphs) { expectTheSameBitsAtAnyThreadCount(3, graphs, 701); }

TEST(Determinism, ThreadsChangeNoBitOfADenseRegistration) {
  expectTheSameBitsAtAnyThreadCount(3, dense, 1);
  expectTheSameBitsAtAnyThreadCount(2, "(Metric MIND) (Optimizer Adam) (Transform AffineTransform) ", 1);
}

TEST(Determinism, ADeviceRepeatsADenseRegistration) {
  EXPECT_TRUE(bitsOfLevel(openclBackend(), 3, dense, 1) == bitsOfLevel(openclBackend(), 3, dense, 1));
}

TEST(Determinism, ADeviceRepeatsItsGraphs) {
  EXPECT_TRUE(bitsOfLevel(openclBackend(), 3, graphs, 701) == bitsOfLevel(openclBackend(), 3, graphs, 701));
}

TEST(Determinism, ADeviceRepeatsItself) {
  for (const int samples : {700, 9001}) {
    EXPECT_TRUE(bitsOfLevel(openclBackend(), 3, everyday, samples) ==
                bitsOfLevel(openclBackend(), 3, everyday, samples));
    EXPECT_TRUE(bitsOfLevel(openclBackend(), 2, rigid, samples) ==
                bitsOfLevel(openclBackend(), 2, rigid, samples));
  }
}

TEST(Determinism, ADeviceWithout64BitAtomicsGivesTheSameBits) {
  if (!openclDevice().hasInt64Atomics) GTEST_SKIP() << "The device has only the one variant.";
  ScopedEnvironment environment;
  environment.set("WARPIX_HIDE_FEATURES", "int64-atomics");
  const auto logger = std::make_shared<opencl::Logger>();
  const opencl::DeviceInfo device = DeviceControls({.device = openclDeviceChoice()}).select(*logger);
  ASSERT_FALSE(device.hasInt64Atomics);
  const auto without = makeOpenCLBackend(opencl::Context::shared(device), logger);
  // So few bins that their counts carry into the second word.
  const std::string entries = everyday + "(NumberOfHistogramBins 4) ";
  EXPECT_TRUE(bitsOfLevel(*without, 3, entries, 60000) == bitsOfLevel(openclBackend(), 3, entries, 60000));
}

TEST(Determinism, TheSeedChoosesTheSamples) {
  EXPECT_FALSE(bitsOfLevel(nativeBackend(), 2, rigid, 700) ==
               bitsOfLevel(nativeBackend(), 2, rigid + "(RandomSeed 1) ", 700));
}

}  // namespace
}  // namespace warpix::testing
