// transformix's result image on seeded random scenes, at every voxel.

#include <fmt/format.h>

#include <cmath>
#include <limits>

#include "Testing/Regression/WarpTest.h"

namespace warpix::testing {
namespace {

constexpr double range = 1000;
constexpr double tolerance = 1e-4 * range;
constexpr double defaultValue = -77;
const Settings withDefault{{"DefaultPixelValue", "-77"}};

struct Case {
  std::string name;
  int dimension = 3;
  std::string links;
  int order = 3;
  bool onDevice = false;
  bool usesDirections = true;
  uint32_t seed = 0;
};

// Kernels differ by dimension, order, and whether the chain is linear.
std::vector<Case> cases() {
  const std::vector<std::string> chains{"A", "E3", "3", "T+2E", "A1+3", "L", "E+N", "3+A2L1T", "E+AT"};
  std::vector<Case> all;
  for (const int dimension : {2, 3}) {
    for (int order = 0; order <= 5; ++order) {
      for (size_t turn = 0; turn < 3; ++turn) {
        const size_t chain = (3 * static_cast<size_t>(order) + turn + (order < 3 ? 0 : 1)) % chains.size();
        const bool onDevice =
            dimension == 3 ? order == 3 || (order != 4 && turn == 1) : order >= 3 && order <= 4 && turn == 0;
        all.push_back({fmt::format("Order{}Chain{}In{}D", order, chain, dimension), dimension, chains[chain],
                       order, onDevice});
      }
    }
    all.push_back({fmt::format("EveryLinkIn{}D", dimension), dimension, "TE+A1+2N3+L", 3, true});
    all.push_back({fmt::format("NoDirectionsIn{}D", dimension), dimension, "E3L", 3, true, false});
  }
  for (uint32_t seed = 0; Case & one : all) one.seed = ++seed;
  return all;
}

// A scene that lay wholly inside or outside would leave half of the work untested.
void expectBothSides(const Image& result) {
  const auto outside = std::ranges::count(voxelsOf(result), defaultValue);
  EXPECT_GT(outside, 0);
  EXPECT_LT(outside, result.geometry().voxelCount() * 4 / 5);
}

class ResultParity : public WarpTest, public ::testing::WithParamInterface<OnBackend<Case>> {};

TEST_P(ResultParity, EveryVoxelIsTheOriginals) {
  const auto& [test, backend] = GetParam();
  RandomTransforms random(test.seed);
  Scene scene = randomScene(random, test.dimension, test.links);
  Settings settings = finalOrder(test.order) + withDefault;
  if (!test.usesDirections) {
    // Without their directions, the two grids are to lie where they lay with them.
    settings["UseDirectionCosines"] = "false";
    for (Geometry* geometry : {&scene.grid, &scene.moving})
      geometry->origin = centredOn(geometry->withoutDirection(), centreOf(*geometry)).origin;
  }
  const Arguments flags{"-tp", transformFile(scene, settings), "-in", saved(noiseImage({scene.moving}))};
  const Image expected = originalResult(flags);
  expectBothSides(expected);
  expectSameImage(ourResult(flags, on(backend)), expected, tolerance);
}

INSTANTIATE_TEST_SUITE_P(, ResultParity, ::testing::ValuesIn(OnBackend<Case>::of(cases())),
                         OnBackend<Case>::nameOf);

// The edge value is repeated in the outer half voxel.
double linearValue(const std::vector<double>& values, const Geometry& geometry, const Vector& index) {
  double sum = 0;
  for (int corner = 0; corner < 1 << geometry.dimension; ++corner) {
    double weight = 1;
    int64_t voxel = 0;
    for (int axis = geometry.dimension - 1; axis >= 0; --axis) {
      const double node = std::floor(index[axis]) + (corner >> axis & 1);
      weight *= 1 - std::abs(index[axis] - node);
      voxel =
          voxel * geometry.size[axis] + std::clamp<int64_t>(std::llround(node), 0, geometry.size[axis] - 1);
    }
    sum += weight * values[voxel];
  }
  return sum;
}

using FinalInterpolators = WarpOnBothBackends;

// Debian's transformix is built without these two.
TEST_P(FinalInterpolators, NearestAndLinearMatchPlainArithmetic) {
  RandomTransforms random(100);
  for (const int dimension : {3, 2}) {
    if (dimension == 2 && GetParam() == BackendKind::OpenCL) continue;
    const Scene scene = randomScene(random, dimension, "A3");
    const Image source = noiseImage({scene.moving});
    const std::vector<double> values = voxelsOf(source);
    std::vector<double> nearest, linear;
    for (int64_t voxel = 0; voxel < scene.grid.voxelCount(); ++voxel) {
      const auto at = scene.nearestSourceVoxel(voxel);
      nearest.push_back(at ? values[*at] : defaultValue);
      linear.push_back(at ? linearValue(values, scene.moving, scene.sourceIndex(voxel)) : defaultValue);
    }
    const auto result = [&](const Settings& settings) {
      return ourResult({"-tp", transformFile(scene, settings + withDefault), "-in", saved(source)},
                       backend());
    };
    expectBothSides(imageOf({scene.grid}, nearest));
    expectSameImage(result(finalNearest), imageOf({scene.grid}, nearest), 0);
    expectSameImage(result(finalLinear), imageOf({scene.grid}, linear), tolerance);
  }
}

WARPIX_ON_BOTH_BACKENDS(FinalInterpolators);

using ResultTypes = WarpOnBothBackends;

// The original truncates and wraps around, so its float result is the judge. A narrow range of values shows
// the rounding, and a wide one the saturation.
TEST_P(ResultTypes, ValuesAreRoundedAndSaturated) {
  RandomTransforms random(101);
  const Scene scene = randomScene(random, 3, "E3");
  const std::vector<double> unit = voxelsOf(
      originalResult({"-tp", transformFile(scene), "-in", saved(noiseImage({scene.moving}, -1, 1))}));
  for (int number = 0; number <= static_cast<int>(PixelType::Float64); ++number) {
    const auto type = static_cast<PixelType>(number);
    const auto [lowest, highest] = visitPixelType(type, []<class T>(T) {
      return std::pair<double, double>(std::numeric_limits<T>::lowest(), std::numeric_limits<T>::max());
    });
    const std::string file = transformFile(scene, resultType(type));
    for (const double reach : {50.0, isInteger(type) ? 2 * highest : 1e30}) {
      SCOPED_TRACE(fmt::format("{} up to {}", nameOf(type), reach));
      const Image result =
          ourResult({"-tp", file, "-in", saved(noiseImage({scene.moving}, -reach, reach))}, backend());
      std::vector<double> expected = unit;
      for (double& value : expected) value = std::clamp(value * reach, lowest, highest);
      EXPECT_EQ(result.pixelType(), type);
      EXPECT_TRUE(agree(voxelsOf(result), expected, (isInteger(type) ? 0.5 : 0) + 2e-4 * reach));
    }
  }
}

WARPIX_ON_BOTH_BACKENDS(ResultTypes);

}  // namespace
}  // namespace warpix::testing
