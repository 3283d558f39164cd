// Awkward images and masks register to a known answer, or are refused with the cause.

#include <fmt/format.h>

#include <algorithm>
#include <functional>
#include <random>

#include "Common/IO/ImageFile.h"
#include "Common/Image/Mask.h"
#include "Common/Image/PixelConversion.h"
#include "Common/Image/Regions.h"
#include "Components/Samplers/SampleGrid.h"
#include "Jobs/TransformFiles/TransformFile.h"
#include "Testing/Regression/BlobPair.h"
#include "Testing/Regression/RegressionTest.h"
#include "Testing/Support/ScratchFolder.h"

namespace warpix::testing {
namespace {

using enum PixelType;
using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::Not;

using Change = std::function<double(double value, const Index& voxel)>;

Image changed(const Image& image, const Change& change, PixelType type = Float32) {
  const std::vector<double> values = voxelsOf(image);
  const SampleGrid voxels{.count = image.geometry().size};
  const Image result({image.geometry(), Float64});
  for (int64_t at = 0; at < std::ssize(values); ++at)
    result.values<double>()[at] = change(values[at], voxels.indexOf(at));
  return convertPixels(result, type);
}

// One voxel in so many gets the value.
Change sprinkled(double value, int oneIn) {
  return [=, random = std::mt19937(oneIn)](double own, const Index&) mutable {
    return random() % oneIn == 0 ? value : own;
  };
}

Change scaled(double factor) {
  return [=](double value, const Index&) { return value * factor; };
}

struct Pair {
  Image fixed, moving;
  std::optional<Image> fixedMask{}, movingMask{};
};

const Phantom turned{.motion = Motion::Rigid, .oblique = true};

Pair changedPair(const Change& fixed, const Change& moving, PixelType type = Float32) {
  return {changed(turned.fixed(), fixed, type), changed(turned.moving(), moving, type)};
}

Pair blobPair(const Region& part) { return {crop(blob(), part), crop(blob(blobShift), part)}; }

// The same voxels in the same places, stored in another order.
Image restored(const Image& image, std::mt19937& random) {
  const Geometry& old = image.geometry();
  std::array<int, 3> from{0, 1, 2};
  std::shuffle(from.begin(), from.begin() + old.dimension, random);
  Geometry grid = old;
  Region corner;
  for (int axis = 0; axis < old.dimension; ++axis) {
    const bool flips = random() % 2 == 0;
    corner.start[from[axis]] = flips ? old.size[from[axis]] - 1 : 0;
    grid.size[axis] = old.size[from[axis]];
    grid.spacing[axis] = old.spacing[from[axis]];
    for (int row = 0; row < 3; ++row)
      grid.direction[row][axis] = old.direction[row][from[axis]] * (flips ? -1 : 1);
  }
  grid.origin = old.cropped(corner).origin;
  const std::vector<double> values = voxelsOf(image);
  return changed(image.withGeometry(grid), [&](double, const Index& voxel) {
    Index at{};
    for (int axis = 0; axis < 3; ++axis) at[from[axis]] = std::abs(corner.start[from[axis]] - voxel[axis]);
    return values[at[0] + old.size[0] * (at[1] + old.size[1] * at[2])];
  });
}

class AwkwardImages : public RegressionTest {
 protected:
  std::string saved(const Image& image, const std::string& name) const {
    writeImage(image, path(name));
    return path(name);
  }

  Outcome run(const Pair& pair, const Settings& settings, BackendKind backend = BackendKind::Native) {
    Arguments arguments{"-f", saved(pair.fixed, "fixed.mha"), "-m", saved(pair.moving, "moving.mha")};
    if (pair.fixedMask) arguments = arguments + Arguments{"-fMask", saved(*pair.fixedMask, "fmask.mha")};
    if (pair.movingMask) arguments = arguments + Arguments{"-mMask", saved(*pair.movingMask, "mmask.mha")};
    return ours("elastix", arguments + parameters({settings}), on(backend), "run" + std::to_string(runs_++));
  }

  static std::vector<Point> mapped(const Outcome& outcome, std::vector<Point> points) {
    EXPECT_TRUE(succeeded(outcome));
    const TransformChain chain = readTransformFile(outcome.transform()).chain;
    for (Point& point : points)
      std::copy_n(chain.map({point[0], point[1], point[2], 0}).eval().data(), 3, point.begin());
    return points;
  }

  static double errorOf(const Outcome& outcome, const Phantom& phantom = turned) {
    std::vector<Point> truth = phantom.probes();
    for (Point& point : truth) point = phantom.truth(point);
    return meanDistance(truth, mapped(outcome, phantom.probes()));
  }

  static double blobErrorOf(const Outcome& outcome) {
    return meanDistance({{15.5 + blobShift, 15.5, 15}}, mapped(outcome, {{15.5, 15.5, 15}}));
  }

  void expectRefusal(const Pair& pair, const Settings& settings, const std::string& file,
                     const std::string& cause) {
    const Outcome outcome = run(pair, settings);
    EXPECT_EQ(outcome.status, 1) << cause;
    EXPECT_THAT(outcome.console, AllOf(HasSubstr(file), HasSubstr(cause)));
    EXPECT_THAT(outcome.log, Not(HasSubstr("Resolution: 0")));
    EXPECT_THAT(outcome.fileNames(), ::testing::ElementsAre("elastix.log"));
  }

  const Settings rigid_ = stage("Euler", mutualInformation);

 private:
  int runs_ = 0;
};

TEST_F(AwkwardImages, GapsAndOutliersAreLeftOut) {
  const Change slab = [](double value, const Index& voxel) { return voxel[0] < 20 ? NAN : value; };
  const Change padding = [](double value, const Index& voxel) { return voxel[1] < 9 ? -3.4e38 : value; };
  const Change window = [](double value, const Index& voxel) {
    return std::abs(voxel[0] - 40) < 15 && std::abs(voxel[1] - 35) < 15 ? value : NAN;
  };
  const std::vector<std::pair<Pair, std::string>> cases{
      {changedPair(sprinkled(1e9, 700), sprinkled(-1e9, 900)), "outliers"},
      {changedPair(sprinkled(32767, 700), sprinkled(-32768, 900), Int16), "outliers"},
      {changedPair(sprinkled(NAN, 20), sprinkled(INFINITY, 21)), "NaN or infinite"},
      {changedPair(sprinkled(1e300, 50), slab, Float64), "NaN or infinite"},
      {changedPair(slab, padding), "outliers"},
      {changedPair(scaled(1), window), "NaN or infinite"}};
  for (const auto& [pair, warning] : cases) {
    for (const std::string& metric : {meanSquares, correlation, mutualInformation}) {
      SCOPED_TRACE(fmt::format("{} in case {}", metric, &pair - &cases.front().first));
      const Outcome outcome = run(pair, stage("Euler", metric));
      EXPECT_LT(errorOf(outcome), 0.15);
      EXPECT_THAT(outcome.console, AllOf(HasSubstr("moving.mha has"), HasSubstr(warning)));
    }
    EXPECT_LT(errorOf(run(pair, rigid_, BackendKind::OpenCL)), 0.15);
  }
}

TEST_F(AwkwardImages, ErosionAndOtherGridsDoNotWidenGaps) {
  const Phantom phantom{.motion = Motion::Rigid, .masked = true};
  const Pair pair{changed(phantom.fixed(), sprinkled(NAN, 20)), changed(phantom.moving(), sprinkled(NAN, 21)),
                  crop(phantom.fixedMask(), {{2, 1}, {60, 50, 1, 1, 1}}), phantom.movingMask()};
  EXPECT_LT(errorOf(run(pair, rigid_ + Settings{{"ErodeMask", "true"}}), phantom), 0.15);
}

TEST_F(AwkwardImages, GapsInNiftiAreLeftOutToo) {
  const Change slab = [](double value, const Index& voxel) { return voxel[0] < 20 ? NAN : value; };
  const Pair pair = changedPair(slab, slab);
  const Outcome outcome =
      ours("elastix",
           Arguments{"-f", saved(pair.fixed, "f.nii"), "-m", saved(pair.moving, "m.nii.gz")} +
               parameters({stage("Euler", meanSquares)}),
           on(BackendKind::Native));
  EXPECT_LT(errorOf(outcome), 0.15);
  const Outcome again = ours("transformix", {"-in", path("m.nii.gz"), "-tp", outcome.transform()},
                             on(BackendKind::Native), "again");
  EXPECT_THAT(
      voxelsOf(readImage(outcome.result())),
      ::testing::Pointwise(::testing::DoubleNear(0.01), voxelsOf(readImage(again.folder / "result.mha"))));
}

TEST_F(AwkwardImages, AFlatShapeAmongGapsRegistersByItsOutline) {
  const auto ball = [](double shift) {
    return aroundBlob(shift, 0, [](double distance) { return distance < 9 ? 1 : NAN; });
  };
  EXPECT_LT(blobErrorOf(run({ball(0), ball(blobShift)}, stage("Translation", meanSquares))), 0.1);
}

TEST_F(AwkwardImages, SmallBrightObjectsAreNoOutliers) {
  const auto spot = [](double shift, double sigma, double noise, double edge) {
    std::mt19937 random(static_cast<unsigned>(shift));
    return aroundBlob(shift, 0, [&](double distance) {
      const double height = std::exp(-distance * distance / (2 * sigma * sigma));
      return 1000 * (edge > 0 ? distance < edge : height) + noise * std::normal_distribution<>()(random);
    });
  };
  for (const auto& [noise, edge] : {std::pair{0.0, 0.0}, {1, 0}, {0, 2.5}, {1, 2.5}}) {
    const Outcome outcome = run({spot(0, 1.5, noise, edge), spot(blobShift, 1.5, noise, edge)},
                                stage("Translation", meanSquares) +
                                    Settings{{"ImageSampler", "Full"}, {"MaximumNumberOfIterations", "60"}});
    EXPECT_THAT(outcome.console, Not(HasSubstr("outliers")));
    EXPECT_LT(blobErrorOf(outcome), 0.1);
  }
}

TEST_F(AwkwardImages, TheUnitOfTheValuesDoesNotMatter) {
  for (const double factor : {1e-9, 1e-6, 1e4}) {
    for (const std::string& metric : {meanSquares, correlation, mutualInformation})
      EXPECT_LT(errorOf(run(changedPair(scaled(factor), scaled(factor)), stage("Euler", metric))), 0.1)
          << metric << factor;
  }
  EXPECT_LT(
      errorOf(run(changedPair(scaled(1e-6), scaled(1e-6)), stage("Euler", meanSquares), BackendKind::OpenCL)),
      0.1);
  EXPECT_THAT(run(changedPair(scaled(1e9), scaled(1e9)), stage("Euler", meanSquares)).console,
              HasSubstr("too large for float"));
}

TEST_F(AwkwardImages, MasksOfAnyValueAreAlike) {
  const Phantom phantom{.motion = Motion::Rigid, .oblique = true, .masked = true};
  Pair pair{phantom.fixed(), phantom.moving(), phantom.fixedMask(), phantom.movingMask()};
  const Outcome usual = run(pair, rigid_);
  EXPECT_LT(errorOf(usual, phantom), 0.15);
  const std::vector<std::tuple<PixelType, double, double>> kinds{{UInt8, 255, 0},        {Float32, 0.5, 0},
                                                                 {Int8, -1, 0},          {UInt16, 256, 0},
                                                                 {Float64, 1e-300, NAN}, {Int64, 0x1p32, 0}};
  for (const auto& kind : kinds) {
    const Change labels = [&](double isIn, const Index& voxel) {
      return isIn != 0 ? std::get<1>(kind) * static_cast<double>(1 + voxel[0] % 3) : std::get<2>(kind);
    };
    pair.fixedMask = changed(phantom.fixedMask(), labels, std::get<0>(kind));
    pair.movingMask = changed(phantom.movingMask(), labels, std::get<0>(kind));
    EXPECT_EQ(readText(run(pair, rigid_).transform()), readText(usual.transform())) << std::get<1>(kind);
  }
}

TEST_F(AwkwardImages, MasksMayHaveAnyGrid) {
  const Phantom phantom{.motion = Motion::Rigid, .masked = true};
  const auto onGrid = [](const Image& image, double step) {
    const Mask mask(image);
    Geometry grid{2, {std::llround(150 / step), std::llround(150 / step), 1, 1, 1}, {step, step, 1, 1, 1}};
    grid.direction[0] = {0.6, 0.8};
    grid.direction[1] = {0.8, -0.6};
    std::copy_n((centreOf(image.geometry()) - centreOf(grid)).eval().data(), 2, grid.origin.begin());
    const Image blank({grid, UInt8});
    std::ranges::fill(blank.values<uint8_t>(), 0);
    return changed(blank, [&](double, const Index& voxel) {
      return mask.contains(indexToWorld(grid)(toVector(voxel)));
    });
  };
  for (const BackendKind backend : {BackendKind::Native, BackendKind::OpenCL}) {
    const Pair pair{phantom.fixed(), phantom.moving(), onGrid(phantom.fixedMask(), 3),
                    onGrid(phantom.movingMask(), 0.7)};
    EXPECT_LT(errorOf(run(pair, rigid_, backend), phantom), 0.2);
  }
}

TEST_F(AwkwardImages, ThinAndTinyImagesRegister) {
  const Settings deep{{"NumberOfResolutions", "4"}};
  for (const int64_t slices : {1, 2, 3}) {
    const Pair pair = blobPair({{0, 0, 15}, {32, 32, slices, 1, 1}});
    for (const char* transform : {"Translation", "Euler"}) {
      for (const char* pyramid : {"Smoothing", "Recursive"})
        EXPECT_LT(blobErrorOf(run(pair, stage(transform, meanSquares) + deep + pyramids(pyramid))), 0.1)
            << slices << transform << pyramid;
    }
  }
  const Pair slice = blobPair({{0, 0, 15}, {32, 32, 1, 1, 1}});
  EXPECT_LT(blobErrorOf(run(slice, stage("Translation", mutualInformation), BackendKind::OpenCL)), 0.1);

  const Geometry coarse{3, {4, 4, 4, 1, 1}, {8, 8, 8, 1, 1}, {3.5, 3.5, 3.5}};
  const auto tiny = [&](double shift) {
    return changed(crop(blob(), coarse.whole()).withGeometry(coarse), [&](double, const Index& voxel) {
      return 100 * std::exp(-(indexToWorld(coarse)(toVector(voxel)) - Vector(15.5 + shift, 15.5, 15.5, 0))
                                 .squaredNorm() /
                            128);
    });
  };
  EXPECT_LT(blobErrorOf(run({tiny(0), tiny(blobShift)}, stage("Translation", meanSquares))), 0.1 * 8);
}

TEST_F(AwkwardImages, DistantAndBarelyOverlappingImagesRegister) {
  const Phantom distant{.motion = Motion::Rigid, .gap = 1e6};
  const Pair apart{distant.fixed(), distant.moving()};
  const Phantom shifted;
  const Pair edges{crop(shifted.fixed(), {{}, {36, 55, 1, 1, 1}}),
                   crop(shifted.moving(), {{39}, {40, 70, 1, 1, 1}})};
  for (const BackendKind backend : {BackendKind::Native, BackendKind::OpenCL}) {
    EXPECT_LT(errorOf(run(apart, rigid_ + Settings{{"AutomaticTransformInitialization", "true"}}, backend),
                      distant),
              0.1);
    const Settings tolerant{{"RequiredRatioOfValidSamples", "0.02"}};
    EXPECT_LT(errorOf(run(edges, stage("Translation", meanSquares) + tolerant, backend), shifted), 0.15);
  }
  for (const Pair& pair : {apart, edges}) {
    const Outcome outcome = run(pair, rigid_);
    EXPECT_EQ(outcome.status, 1);
    EXPECT_THAT(outcome.console, HasSubstr("Too many samples map outside"));
  }
}

TEST_F(AwkwardImages, ImagesWithNothingToAlignAreRefused) {
  const Change flat = [](double, const Index&) { return 5; };
  expectRefusal(changedPair(flat, scaled(1)), rigid_, "fixed.mha", "is constant: every voxel is 5");
  expectRefusal(changedPair(scaled(1), scaled(0), UInt16), stage("Euler", meanSquares), "moving.mha",
                "is constant");
  expectRefusal(changedPair(scaled(1), scaled(NAN)), rigid_, "moving.mha", "nothing but NaN");
  expectRefusal(changedPair(scaled(1e-14), scaled(1)), rigid_, "fixed.mha", "too little to compute with");
  expectRefusal(changedPair(scaled(1e-4), scaled(1)),
                rigid_ + Settings{{"FixedInternalImagePixelType", "short"}}, "fixed.mha",
                "constant without its fractions");
  expectRefusal(blobPair({{9, 9, 9}, {2, 2, 2, 1, 1}}), rigid_, "fixed.mha", "only 2x2x2 voxels");
  expectRefusal({ballMask(9), blob(), ballMask(5)}, rigid_, "fmask.mha", "constant within");
  expectRefusal({blob(), blob(), std::nullopt, blob(0, 100)}, rigid_, "mmask.mha", "does not overlap");
  EXPECT_TRUE(succeeded(run(changedPair(flat, flat), rigid_ + Settings{{"MaximumNumberOfIterations", "0"}})));
}

TEST_F(AwkwardImages, AnEmptyMaskIsRefused) {
  expectRefusal({blob(), blob(blobShift), ballMask(0)}, rigid_, "fmask.mha", "is empty");
  expectRefusal({blob(), blob(blobShift), std::nullopt, changed(blob(), scaled(NAN))}, rigid_, "mmask.mha",
                "is empty");
}

TEST_F(AwkwardImages, MixedDimensionsAreRefused) {
  expectRefusal({blob(), turned.moving()}, rigid_, "moving.mha is 2-D", "fixed.mha is 3-D");
  expectRefusal({turned.fixed(), turned.moving(), ballMask(9)}, rigid_, "fmask.mha is 3-D",
                "fixed.mha is 2-D");
}

// With every voxel as a sample, only rounding differs.
TEST_F(AwkwardImages, AxisOrderAndFlipsDoNotChangeTheResult) {
  std::mt19937 random(1);
  const Settings exact{{"ImageSampler", "Full"},
                       {"Optimizer", "StandardGradientDescent"},
                       {"SP_a", "300"},
                       {"MaximumNumberOfIterations", "20"}};
  for (const int dimension : {2, 3}) {
    const Phantom phantom{.dimension = dimension, .motion = Motion::Rigid, .oblique = true, .masked = true};
    const Pair pair{phantom.fixed(), phantom.moving(), phantom.fixedMask(), phantom.movingMask()};
    const Settings settings = stage("Euler", correlation) + exact +
                              Settings{{"AutomaticScalesEstimation", "false"}, {"Scales", "1000"}};
    const Outcome usual = run(pair, settings);
    EXPECT_LT(errorOf(usual, phantom), 0.5);
    for (int trial = 0; trial < 4; ++trial) {
      const Pair other{restored(pair.fixed, random), restored(pair.moving, random),
                       restored(*pair.fixedMask, random), restored(*pair.movingMask, random)};
      EXPECT_LT(meanDistance(mapped(run(other, settings), phantom.probes()), mapped(usual, phantom.probes())),
                2e-3);
      EXPECT_LT(errorOf(run(other, rigid_), phantom), 0.25);
    }
  }
}

TEST_F(AwkwardImages, ResamplingDoesNotSpreadGaps) {
  const Change holes = [](double value, const Index& voxel) {
    return voxel[2] > 24                ? NAN
           : voxel == Index{12, 14, 16} ? INFINITY
           : voxel == Index{20, 9, 11}  ? NAN
                                        : value;
  };
  const Image source = changed(blob(), holes);
  // The result at a voxel comes from a quarter of a voxel further along x.
  const std::vector<double> given = voxelsOf(source), wanted = voxelsOf(blob(-0.25));
  for (const BackendKind backend : {BackendKind::Native, BackendKind::OpenCL}) {
    for (const auto& [order, type] : {std::pair{"3", "float"}, {"1", "float"}, {"3", "short"}}) {
      const Settings keys{{"Transform", "TranslationTransform"},
                          {"NumberOfParameters", "3"},
                          {"TransformParameters", "0.25 0 0"},
                          {"FixedImageDimension", "3"},
                          {"Size", "32 32 32"},
                          {"FinalBSplineInterpolationOrder", order},
                          {"ResultImagePixelType", type},
                          {"ResultImageFormat", "mha"}};
      const Outcome outcome = ours(
          "transformix", {"-in", saved(source, "holes.mha"), "-tp", write("shift.txt", parameterText(keys))},
          on(backend), fmt::format("{}{}{}", type, order, static_cast<int>(backend)));
      ASSERT_TRUE(succeeded(outcome));
      const std::vector<double> got = voxelsOf(readImage(outcome.folder / "result.mha"));
      const bool isShort = type == std::string("short");
      int wrong = 0;
      for (size_t at = 0; at < got.size(); ++at) {
        if (std::isnan(given[at])) {
          wrong += (isShort ? got[at] == 0 : std::isnan(got[at])) ? 0 : 1;
        } else if (std::isinf(given[at])) {
          wrong += got[at] == (isShort ? 32767 : INFINITY) ? 0 : 1;
        } else {
          wrong += std::abs(got[at] - wanted[at]) < 1 ? 0 : 1;
        }
      }
      EXPECT_EQ(wrong, 0) << order << type;
    }
  }
}

TEST_F(AwkwardImages, AnIntegerInternalTypeDropsTheFractionsOfTheResult) {
  const Settings still{{"MaximumNumberOfIterations", "0"},
                       {"FixedInternalImagePixelType", "short"},
                       {"MovingInternalImagePixelType", "short"}};
  const Outcome outcome = run({blob(), blob()}, stage("Translation", meanSquares) + still);
  const Outcome again =
      ours("transformix", {"-in", path("moving.mha"), "-tp", outcome.transform()}, on(BackendKind::Native));
  const std::vector<double> whole =
      voxelsOf(changed(blob(), [](double value, const Index&) { return std::trunc(value); }));
  for (const auto& result : {outcome.result(), again.folder / "result.mha"})
    EXPECT_THAT(voxelsOf(readImage(result)), ::testing::Pointwise(::testing::DoubleNear(1e-3), whole));
}

}  // namespace
}  // namespace warpix::testing
