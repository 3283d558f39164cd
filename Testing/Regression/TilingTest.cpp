// Work beyond the memory caps. A source with its spline coefficients exceeds the 16 MB that the host always
// uses.

#include <fmt/format.h>

#include <cmath>

#include "Common/IO/ImageFile.h"
#include "Components/Transforms/GridTransforms.h"
#include "Components/Transforms/LinearTransforms.h"
#include "Testing/Regression/WarpTest.h"

namespace warpix::testing {
namespace {

using ::testing::AllOf;
using ::testing::Each;
using ::testing::HasSubstr;
using ::testing::Not;
using ::testing::StartsWith;

constexpr double tolerance = 0.1;  // 1e-4 of the noise's range

const Environment deviceCap{{"WARPIX_DEVICE_MEMORY", "8M"}};
const Environment hostCap{{"WARPIX_HOST_MEMORY", "3M"}};

// Smooth over the whole grid, with nodes `step` voxels apart that move by up to `reach` millimetres.
std::shared_ptr<const TransformBase> splineOver(const Geometry& image, int64_t step, double reach,
                                                RandomTransforms& random) {
  DisplacementGrid grid{image};
  for (int axis = 0; axis < image.dimension; ++axis) {
    grid.geometry.size[axis] = image.size[axis] / step + 6;
    grid.geometry.spacing[axis] *= static_cast<double>(step);
  }
  grid.geometry = centredOn(grid.geometry, centreOf(image));
  grid.values.resize(grid.geometry.voxelCount() * image.dimension);
  for (double& value : grid.values) value = random.uniform(-reach, reach);
  return std::make_shared<BSplineTransform>("BSplineTransform", std::move(grid));
}

// A source of 10 MB in floats, turned against the result's grid so that no tile's axes are the source's.
Scene largeScene(int dimension) {
  RandomTransforms random(500);
  Scene scene{random.geometry(dimension), random.geometry(dimension)};
  if (dimension == 2) {
    scene.grid.size = {1030, 990, 1, 1, 1};
    scene.moving.size = {1700, 1450, 1, 1, 1};
    scene.grid.spacing = {0.9, 1, 1, 1, 1};
    scene.moving.spacing = {0.65, 0.8, 1, 1, 1};
  } else {
    scene.grid.size = {61, 55, 47, 1, 1};
    scene.moving.size = {150, 135, 121, 1, 1};
    scene.grid.spacing = {1.6, 1.8, 2, 1, 1};
    scene.moving.spacing = {0.67, 0.75, 0.9, 1, 1};
  }
  scene.moving = centredOn(scene.moving, centreOf(scene.grid));
  scene.chain.links = {{splineOver(scene.grid, scene.grid.size[0] / 5, 6, random)},
                       {random.euler(scene.grid)}};
  return scene;
}

// Among so many voxels a few lie on the source's very edge, where rounding decides whether they are inside.
Excuse onEdgeOf(const Scene& scene, int channels = 1) {
  return [&scene, channels](int64_t value) { return std::abs(scene.depthInSource(value / channels)) < 1e-4; };
}

class Tiling : public WarpOnBothBackends {
 protected:
  static Environment capOfBackend() { return GetParam() == BackendKind::Native ? hostCap : deviceCap; }

  void expectSeamless(const Scene& scene, int order, const Environment& cap) const {
    const Arguments flags{"-tp", transformFile(scene, finalOrder(order)), "-in",
                          saved(noiseImage({scene.moving}))};
    const Image expected = originalResult(flags), untiled = ourResult(flags, backend());
    const Outcome outcome = ours("transformix", flags, backend() + cap);
    ASSERT_TRUE(succeeded(outcome));
    EXPECT_THAT(outcome.devices(), ::testing::ElementsAre(deviceName(GetParam())));
    const Image tiled = readImage(outcome.folder / "result.mha");
    expectSameImage(tiled, expected, tolerance, onEdgeOf(scene));
    expectSameImage(tiled, untiled, tolerance, onEdgeOf(scene));
  }
};

TEST_P(Tiling, CubicVolumesHaveNoSeams) { expectSeamless(largeScene(3), 3, capOfBackend()); }
TEST_P(Tiling, QuinticVolumesHaveNoSeams) { expectSeamless(largeScene(3), 5, capOfBackend()); }
TEST_P(Tiling, CubicSlicesHaveNoSeams) { expectSeamless(largeScene(2), 3, deviceCap + hostCap); }

TEST_P(Tiling, FieldsAreStreamed) {
  const Scene scene = largeScene(2);
  const Arguments flags{"-tp", transformFile(scene, {{"ResultImageFormat", "nii"}}), "-def", "all", "-jac",
                        "all"};
  const Outcome expected = original("transformix", flags, "original");
  const Outcome outcome = ours("transformix", flags, backend() + deviceCap + hostCap);
  ASSERT_TRUE(succeeded(outcome));
  for (const char* name : {"deformationField.nii", "spatialJacobian.nii"})
    expectSameImage(readImage(outcome.folder / name), readImage(expected.folder / name), 1e-3);
}

// The report elastix 77; memory.py has a result of 2 GB.
TEST_P(Tiling, TheFarEndOfALongImageIsAsAccurate) {
  RandomTransforms random(501);
  Scene scene{random.geometry(2), {}};
  scene.grid.size = {100000, 3, 1, 1, 1};
  scene.moving = scene.grid;
  scene.moving.size = {100100, 24, 1, 1, 1};
  scene.moving = centredOn(scene.moving, centreOf(scene.grid));
  const Matrix shrinking = Vector(0.99937, 0.99937, 1, 1).asDiagonal();
  const auto affine =
      std::make_shared<AffineTransform>(2, shrinking, random.vector(2, 1), centreOf(scene.grid));
  const std::string source = saved(noiseImage({scene.moving}));
  for (const auto& link : {RandomTransforms::Pointer(affine), splineOver(scene.grid, 97, 2, random)}) {
    scene.chain.links.push_back({link});
    const Arguments flags{"-tp", transformFile(scene), "-in", source};
    const Image expected = originalResult(flags);
    EXPECT_EQ(std::ranges::count(expected.values<float>(), 0), 0);
    expectSameImage(ourResult(flags, backend()), expected, tolerance);
  }
}

WARPIX_ON_BOTH_BACKENDS(Tiling);

class Streaming : public WarpTest {
 protected:
  const Scene scene = largeScene(2);
  const Environment native = on(BackendKind::Native);
};

TEST_F(Streaming, EveryFormatThatStreamsGivesTheSameImage) {
  // NIfTI rounds the geometry, so each source is judged by a run of its own.
  for (const auto& [input, format] : {std::pair{"a.nii", "mha"}, {"a.nii.gz", "mhd"}, {"a.nrrd", "nii"}}) {
    SCOPED_TRACE(input);
    const Arguments flags{"-tp", transformFile(scene, {{"ResultImageFormat", format}}), "-in",
                          saved(noiseImage({scene.moving}), input)};
    expectSameImage(ourResult(flags, native + hostCap), ourResult(flags, native), tolerance, onEdgeOf(scene));
  }
}

TEST_F(Streaming, ChannelsAndFramesStream) {
  Geometry series = scene.moving;
  series.size[series.dimension++] = 2;
  const Arguments flags{transformFile(scene), "--image", saved(noiseImage({series, PixelType::Float32, 2}))};
  const Excuse onEdge = [&](int64_t value) {
    return onEdgeOf(scene, 2)(value % (2 * scene.grid.voxelCount()));
  };
  expectSameImage(transformed(flags, native + hostCap), transformed(flags, native), tolerance, onEdge);
}

TEST_F(Streaming, OtherFormatsGiveTheRightImageOrSayWhatToUse) {
  const Image source = noiseImage({scene.moving});
  const Image expected = ourResult({"-tp", transformFile(scene), "-in", saved(source)}, native);
  for (const auto& [input, format] : {std::pair{"a.mha", "nii.gz"}, {"a.mha", "nrrd"}, {"a.h5", "mha"}}) {
    SCOPED_TRACE(fmt::format("{} to {}", input, format));
    const Arguments flags{"-tp", transformFile(scene, {{"ResultImageFormat", format}}), "-in",
                          saved(source, input)};
    const Outcome outcome = ours("transformix", flags, native + hostCap, format);
    if (outcome.status == 0) {
      expectSameImage(readImage(outcome.folder / fmt::format("result.{}", format)), expected, tolerance,
                      onEdgeOf(scene));
    } else {
      EXPECT_THAT(outcome.console, AllOf(HasSubstr("mha"), HasSubstr("memory")));
      EXPECT_THAT(outcome.fileNames(), Each(AllOf(Not(StartsWith("result")), Not(StartsWith(".")))));
    }
  }
}

}  // namespace
}  // namespace warpix::testing
