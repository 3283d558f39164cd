// Metrics on a series, against their definitions in double and finite differences of those.

#include <tbb/global_control.h>
#include <tbb/task_arena.h>

#include <Eigen/Eigenvalues>
#include <bit>
#include <numeric>
#include <set>

#include "Common/Image/PixelConversion.h"
#include "Common/Image/Regions.h"
#include "Components/Metrics/Series/PairMath.h"
#include "Components/Transforms/FrameChain.h"
#include "OpenCL/Context.h"
#include "OpenCL/Logger.h"
#include "Testing/Support/SeriesPhantom.h"
#include "Testing/Support/TestBackends.h"
#include "Testing/Unit/Components/Registrations/TestStage.h"
#include "Testing/Unit/Components/Transforms/TransformTesting.h"

namespace warpix::testing {
namespace {

const std::string variance = "(Metric VarianceOverLastDimensionMetric) ", pca = "(Metric PCAMetric2) ",
                  displacement = "(Metric DisplacementMagnitudePenalty) ",
                  squares = "(Metric AdvancedMeanSquares) ";
const std::string cyclic =
    "(Transform BSplineTransform) (UseCyclicTransform true) (BSplineTransformSplineOrder 2) ";

std::string stack(const std::string& kind) { return fmt::format("(Transform {}StackTransform) ", kind); }

std::string seriesEntries(const std::string& entries, int dimension) {
  ParameterMap keys = keysOf(entries);
  const auto fill = [&](const char* key, const auto& value) {
    if (!keys.has(key)) keys.set(key, value);
  };
  fill("Interpolator", "ReducedDimensionBSplineInterpolator");
  fill("BSplineInterpolationOrder", 3);
  fill("ImagePyramidSchedule", std::vector(dimension, 0));
  fill("ImageSampler", "RandomSparseMask");
  fill("NumberOfSpatialSamples", 60);
  fill("SubtractMean", false);
  fill("FinalGridSpacingInVoxels",
       dimension == 3 ? std::vector{5.3, 5.3, 1.2} : std::vector{5.3, 5.3, 3.1, 1.2});
  return formatParameters(keys);
}

StageInputs inputsOf(int dimension, int frames = 5) {
  const SeriesPhantom phantom{
      .dimension = dimension, .frames = frames, .width = 16, .bending = 1, .changesContrast = true};
  const Image series = phantom.image();
  return {.fixed = series, .moving = series, .fixedMask = Mask(phantom.mask())};
}

// Moves every parameter that can move by up to `reach` of its step scale.
Parameters jolt(const Basis& basis, int frameDimension, double reach, uint32_t seed) {
  RandomTransforms random(seed);
  Parameters change(basis.start.size());
  for (size_t node = 0; node < change.size(); ++node) {
    change[node] = toFloat4(random.vector(basis.order == 0 ? 3 : frameDimension, reach));
    if (basis.order == 0) change[node] *= basis.stepScales[node];
  }
  return change;
}

TransformChain joltedStart(const std::string& entries, int dimension) {
  const TestStage earlier(nativeBackend(), seriesEntries(variance + entries, dimension), inputsOf(dimension));
  earlier.plan.model->setParameters(jolt(earlier.basis, dimension - 1, 0.7, 5));
  return {{{earlier.plan.model->transform()}}};
}

class Definition {
 public:
  explicit Definition(TestStage& stage)
      : stage_(stage),
        grid_(stage.inputs.fixed.geometry()),
        timeAxis_(grid_.dimension - 1),
        frames_(frameCountOf(grid_)) {
    const int order = stage.keys.require<int>("BSplineInterpolationOrder");
    const Image floats = downloadImage(
        nativeBackend(), toFloatVolume(nativeBackend(), shareImage(nativeBackend(), stage.inputs.fixed)));
    for (int64_t frame = 0; frame < frames_; ++frame) {
      pixels_.emplace_back(crop(floats, regionOfFrame(grid_, frame)).withGeometry(frameGridOf(grid_)));
      splines_.push_back(pixels_.back().prefiltered(order));
    }
    const Sampler& sampler = *stage.level->cost().terms().front().sampler;
    const math::SampleSet set = sampler.set(0);
    for (int64_t i = 0; i < set.count; ++i) {
      math::SeriesData data{};
      data.listedVoxels = sampler.listedVoxels().data();
      math::float4 index;
      math::drawInSeries(&set, nullptr, &data, timeAxis_, i, &index);
      samples_.push_back(toVector(index));
      EXPECT_TRUE(stage.inputs.fixedMask->contains(indexToWorld(grid_)(samples_.back())));
    }
  }

  double valueAt(const Parameters& parameters) const {
    stage_.plan.model->setParameters(parameters);
    const TransformChain chain =
        stage_.inputs.initial.then(stage_.plan.model->transform(), stage_.inputs.combination);
    const auto metric = stage_.keys.require<std::string>("Metric");
    if (metric == "PCAMetric")
      return risingEigenvalues(chain).head(frames_ - stage_.keys.require<int>("NumEigenValues")).sum();
    if (metric == "PCAMetric2")
      return risingEigenvalues(chain).dot(
          Eigen::VectorXd::LinSpaced(frames_, static_cast<double>(frames_), 1));
    if (metric == "SumOfPairwiseCorrelationCoefficientsMetric")
      return 1 - correlationsOf(chain).norm() / static_cast<double>(frames_);
    if (metric == "VarianceOverLastDimensionMetric")
      return varianceOfRows(valuesOf(chain)) / startingVariance();
    double sum = 0;
    for (Vector index : samples_) {
      const Vector point = indexToWorld(grid_)(index);
      const double moving = metric == "AdvancedMeanSquares" ? read(chain, index) : 0;
      const auto frame = static_cast<size_t>(std::exchange(index[timeAxis_], 0));
      sum += metric == "AdvancedMeanSquares" ? std::pow(moving - pixels_[frame].splineAt(0, index), 2)
                                             : (chain.map(point) - point).squaredNorm();
    }
    return sum / static_cast<double>(samples_.size());
  }

 private:
  double read(const TransformChain& chain, const Vector& index) const {
    Vector target = worldToIndex(grid_)(chain.map(indexToWorld(grid_)(index)));
    const int64_t frame = std::llround(std::exchange(target[timeAxis_], 0));
    return splines_.at(frame).splineAt(stage_.keys.require<int>("BSplineInterpolationOrder"), target);
  }

  // A row per sample and a column per frame.
  Eigen::MatrixXd valuesOf(const TransformChain& chain) const {
    Eigen::MatrixXd values(samples_.size(), frames_);
    for (int64_t row = 0; row < values.rows(); ++row) {
      Vector index = samples_[row];
      for (int64_t frame = 0; frame < frames_; ++frame) {
        index[timeAxis_] = static_cast<double>(frame);
        values(row, frame) = read(chain, index);
      }
    }
    return values;
  }

  static double varianceOfRows(const Eigen::MatrixXd& values) {
    return (values.colwise() - values.rowwise().mean()).squaredNorm() / static_cast<double>(values.size());
  }

  double startingVariance() const {
    Eigen::MatrixXd values(pixels_.front().values.size(), frames_);
    for (int64_t frame = 0; frame < frames_; ++frame)
      std::ranges::copy(pixels_[frame].values, values.col(frame).data());
    return varianceOfRows(values);
  }

  Eigen::MatrixXd correlationsOf(const TransformChain& chain) const {
    Eigen::MatrixXd rows = valuesOf(chain).transpose();
    rows = (rows.colwise() - rows.rowwise().mean()).rowwise().normalized().eval();
    return rows.lazyProduct(rows.transpose());
  }

  Eigen::VectorXd risingEigenvalues(const TransformChain& chain) const {
    return Eigen::SelfAdjointEigenSolver<Eigen::MatrixXd>(correlationsOf(chain)).eigenvalues();
  }

  TestStage& stage_;
  Geometry grid_;
  int timeAxis_;
  int64_t frames_;
  std::vector<ReferenceImage> pixels_, splines_;
  std::vector<Vector> samples_;
};

class SeriesMetric : public OnBothBackends {
 protected:
  static void check(int dimension, const std::string& entries, const std::string& startEntries = "") {
    SCOPED_TRACE(fmt::format("{}-D {} after {}", dimension, entries, startEntries));
    StageInputs inputs = inputsOf(dimension);
    if (!startEntries.empty()) inputs.initial = joltedStart(startEntries, dimension);
    checkOn(inputs, entries, 60);
  }

  static void checkOn(const StageInputs& inputs, const std::string& entries, int samples) {
    const int dimension = inputs.fixed.geometry().dimension;
    TestStage stage(backend(), seriesEntries(entries, dimension), inputs);
    const Definition definition(stage);
    const Parameters at = jolt(stage.basis, dimension - 1, 0.6, 1);
    stage.level->cost().stepper().setParameters(at);
    const CostFunction::Evaluation found = stage.evaluate();
    ASSERT_EQ(found.row.terms[0].result.valid, samples);
    const double value = definition.valueAt(at);
    EXPECT_NEAR(found.row.value(), value, 2e-5 * value);

    for (const uint32_t seed : {2, 3}) {
      constexpr double step = 4e-3;
      const Parameters change = jolt(stage.basis, dimension - 1, step, seed);
      Parameters before = at, after = at;
      double predicted = 0;
      for (size_t node = 0; node < at.size(); ++node) {
        before[node] -= change[node];
        after[node] += change[node];
        for (int lane = 0; lane < 3; ++lane) {
          const double scale = stage.basis.order == 0 ? stage.basis.stepScales[node][lane] : 1;
          if (scale > 0) predicted += found.scaledGradient[node][lane] * change[node][lane] / scale;
        }
      }
      EXPECT_NEAR(predicted, (definition.valueAt(after) - definition.valueAt(before)) / 2,
                  1e-3 * step * found.row.gradientNorm);
    }
  }

  // Each kind of kernel takes a device seconds to build.
  static bool checksAll() { return GetParam() == BackendKind::Native; }
};

TEST_P(SeriesMetric, VarianceHasItsDefinitionsValueAndDerivative) {
  check(4, variance + cyclic, stack("BSpline"));
  if (!checksAll()) return;
  check(3, variance + stack("Translation"));
  check(4, variance + stack("Euler"));
  check(3, variance + stack("BSpline") + "(HowToCombineTransforms Add)", stack("AffineLog"));
  check(3, variance + "(Transform BSplineTransform) (BSplineInterpolationOrder 2)", cyclic);
}

TEST_P(SeriesMetric, EigenvaluesHaveTheirDefinitionsValueAndDerivative) {
  check(3, pca + stack("AffineLog"));
  check(3, pca + stack("Euler"), stack("Translation"));
  if (!checksAll()) return;
  check(4, pca + stack("AffineLog"), "(Transform BSplineTransform)");
  check(4, pca + stack("BSpline"), stack("Euler"));
  check(3, pca + stack("BSpline") + "(BSplineTransformSplineOrder 1) (BSplineInterpolationOrder 5)");
}

// Noise keeps the eigenvalues apart. The frames fill several panels and tiles, and the last of each in part.
StageInputs longSeries() {
  StageInputs inputs = inputsOf(3, 53);
  inputs.fixed = inputs.moving = convertPixels(inputs.fixed, PixelType::Float32);
  RandomTransforms random(7);
  for (float& value : inputs.fixed.values<float>()) value += static_cast<float>(random.vector(1, 30)[0]);
  return inputs;
}

TEST_P(SeriesMetric, EigenvaluesOfALongSeriesDoToo) {
  checkOn(longSeries(), pca + stack("Euler") + "(NumberOfSpatialSamples 200)", 200);
}

TEST_P(SeriesMetric, OtherFunctionsOfCorrelationsDoToo) {
  for (const std::string metric :
       {"(Metric PCAMetric) (NumEigenValues 3) ", "(Metric SumOfPairwiseCorrelationCoefficientsMetric) "})
    checkOn(longSeries(), metric + stack("Euler") + "(NumberOfSpatialSamples 200)", 200);
}

TEST_P(SeriesMetric, OtherMetricsHaveTheirDefinitionsValueAndDerivative) {
  check(4, displacement + cyclic, cyclic);
  if (!checksAll()) return;
  check(4, displacement + "(Transform BSplineTransform)", "(Transform BSplineTransform)");
  check(3, displacement + cyclic, stack("Euler"));
  check(3, squares + stack("Translation"));
  check(4, squares + "(Transform BSplineTransform)");
}

TEST_P(SeriesMetric, DisplacementUndoesAShiftInTime) {
  StageInputs inputs = inputsOf(4);
  inputs.initial = TransformChain{{{std::make_shared<TranslationTransform>(4, Vector(0.5, -1, 0.2, 7.2))}}};
  inputs.initial = inputs.initial.then(joltedStart(cyclic, 4).links[0].transform, Combination::Compose);
  TestStage stage(
      backend(),
      seriesEntries(displacement + "(Transform BSplineTransform) (BSplineTransformSplineOrder 2)", 4),
      inputs);
  const Definition definition(stage);
  const double before = definition.valueAt(stage.basis.start);
  EXPECT_GT(before, 50);
  EXPECT_NEAR(stage.evaluate().row.value(), before, 1e-3);
  CostFunction& cost = stage.level->cost();
  math::StepRule rule{};
  rule.a = 10;
  cost.iterate({rule, false, 0}, 200);
  EXPECT_LT(definition.valueAt(cost.stepper().parameters()), before / 100);
}

TEST_P(SeriesMetric, TheConstraintTakesTheFramesMeanOffTheGradient) {
  const auto gradientWith = [](const std::string& entries) {
    return TestStage(backend(), seriesEntries(pca + stack("Euler") + entries, 3), inputsOf(3))
        .evaluate()
        .scaledGradient;
  };
  const Parameters free = gradientWith("(SubtractMean true) (UseZeroAverageDisplacementConstraint false)");
  const Parameters held = gradientWith("(SubtractMean true)");
  for (size_t node = 0; node < free.size(); ++node) {
    math::float4 mean{};
    for (size_t other = node % 4; other < free.size(); other += 4) mean += free[other] / 5;
    EXPECT_TRUE(isNear(toVector(held[node]), toVector(free[node] - mean), 1e-6));
  }
  EXPECT_FALSE(isNear(toVector(held[3]), toVector(free[3]), 1e-5));
}

TEST_P(SeriesMetric, BatchesChangeNothing) {
  const std::string entries = seriesEntries(pca + stack("AffineLog") + "(NumberOfSpatialSamples 9000)", 3);
  constexpr size_t memory = 2 << 20;
  const std::unique_ptr<Backend> tight = GetParam() == BackendKind::Native
                                             ? makeNativeBackend(memory)
                                             : makeOpenCLBackend(opencl::Context::shared(openclDevice()),
                                                                 std::make_shared<opencl::Logger>(), memory);
  const auto whole = TestStage(backend(), entries, inputsOf(3)).evaluate();
  const auto batched = TestStage(*tight, entries, inputsOf(3)).evaluate();
  EXPECT_EQ(batched.row.terms[0].result.valid, 9000);
  EXPECT_NEAR(batched.row.value(), whole.row.value(), 1e-4);
  for (size_t node = 0; node < whole.scaledGradient.size(); ++node)
    EXPECT_TRUE(isNear(toVector(batched.scaledGradient[node]), toVector(whole.scaledGradient[node]), 1e-4));
}

WARPIX_ON_BOTH_BACKENDS(SeriesMetric);

TEST(SeriesFrames, AreDrawnEvenlyAndNeverTwice) {
  constexpr int samples = 6000;
  std::array<int, 7> counts{};
  for (uint32_t sample = 0; sample < samples; ++sample) {
    std::array<int, 5> slots{};
    math::chooseFrames({3, 2, 4, 99}, 7, sample, slots.data(), 1);
    ASSERT_EQ(std::set(slots.begin(), slots.end()).size(), 4);
    for (const int frame : slots) ++counts.at(frame);
  }
  for (int frame = 0; frame < 7; ++frame)
    EXPECT_NEAR(counts[frame], frame == 4 ? 2 * samples : samples / 2, 130);
}

std::vector<uint32_t> bitsOfSteps(const std::string& entries, const StageInputs& inputs) {
  TestStage stage(nativeBackend(),
                  seriesEntries(entries + "(NumberOfSpatialSamples 1500) (NewSamplesEveryIteration true) "
                                          "(NumberOfGradientMeasurements 1) (SubtractMean true)",
                                inputs.fixed.geometry().dimension),
                  inputs);
  CostFunction& cost = stage.level->cost();
  cost.iterate({stage.plan.levels[0].optimizer.chooseRule(stage.level->problem()), true, 0}, 3);
  std::vector<uint32_t> bits;
  for (const math::float4 node : cost.stepper().parameters())
    bits.push_back(std::bit_cast<uint32_t>(node[0] + node[1]));
  EXPECT_GT(std::set(bits.begin(), bits.end()).size(), 10);
  return bits;
}

TEST(SeriesDeterminism, TheSameBitsAtAnyThreadCount) {
  const tbb::global_control oversubscription(tbb::global_control::max_allowed_parallelism, 5);
  const std::vector<std::pair<std::string, StageInputs>> jobs{
      {pca + stack("BSpline"), inputsOf(4)},
      {pca + stack("Translation"), longSeries()},
      {variance + cyclic + "(SampleLastDimensionRandomly true) (NumSamplesLastDimension 3) ", inputsOf(4)}};
  for (const auto& [entries, inputs] : jobs) {
    std::vector<uint32_t> one, five;
    tbb::task_arena(1).execute([&] { one = bitsOfSteps(entries, inputs); });
    tbb::task_arena(5).execute([&] { five = bitsOfSteps(entries, inputs); });
    EXPECT_TRUE(one == five) << entries;
  }
}

}  // namespace
}  // namespace warpix::testing
