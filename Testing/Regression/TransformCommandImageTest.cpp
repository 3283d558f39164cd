// "warpix transform" on colour, vector and series images, backwards, and on many images.

#include <cmath>
#include <utility>

#include "Common/IO/ImageFile.h"
#include "Common/Image/Regions.h"
#include "Components/Transforms/GridTransforms.h"
#include "Testing/Regression/WarpTest.h"

namespace warpix::testing {
namespace {

std::vector<double> channelOf(const Image& image, int channel) {
  const std::vector<double> all = voxelsOf(image);
  std::vector<double> values;
  for (size_t at = channel; at < all.size(); at += image.info().channels) values.push_back(all[at]);
  return values;
}

class Layers : public WarpOnBothBackends {
 protected:
  // The original transformix takes each channel of each frame as an image of its own.
  void expectLayerByLayer(const Scene& scene, const ImageInfo& info, const std::string& name) const {
    const Image source = noiseImage(info, 50, 200);
    const Image result = transformed(
        {transformFile(scene, resultType(info.pixelType)), "--image", saved(source, name)}, backend());
    ASSERT_EQ(result.pixelType(), info.pixelType);
    ASSERT_EQ(result.info().channels, info.channels);
    const int dimension = scene.grid.dimension;
    Geometry expectedGrid = scene.grid;
    expectedGrid.dimension = info.geometry.dimension;
    expectedGrid.size[dimension] = info.geometry.size[dimension];
    expectedGrid.spacing[dimension] = info.geometry.spacing[dimension];
    expectedGrid.origin[dimension] = info.geometry.origin[dimension];
    expectSameGrid(result.geometry(), expectedGrid);

    const std::string file = transformFile(scene);
    for (Index start{}; start[dimension] < info.geometry.size[dimension]; ++start[dimension]) {
      for (int channel = 0; channel < info.channels; ++channel) {
        const Image layer =
            imageOf({scene.moving}, channelOf(crop(source, {start, scene.moving.size}), channel));
        std::vector<double> expected =
            voxelsOf(originalResult({"-tp", file, "-in", saved(layer, "layer.mha")}));
        if (info.pixelType == PixelType::UInt8) {
          for (double& value : expected) value = std::clamp(value, 0.0, 255.0);
        }
        EXPECT_TRUE(agree(channelOf(crop(result, {start, scene.grid.size}), channel), expected,
                          (isInteger(info.pixelType) ? 0.5 : 0) + 0.015))
            << "in frame " << start[dimension] << ", channel " << channel;
      }
    }
  }

  RandomTransforms random{400};
};

Geometry seriesOf(Geometry frame, int64_t count) {
  frame.size[frame.dimension] = count;
  frame.spacing[frame.dimension] = 2.5;
  frame.origin[frame.dimension++] = 40;
  return frame;
}

TEST_P(Layers, Colour) {
  const Scene scene = randomScene(random, 2, "E3");
  expectLayerByLayer(scene, {scene.moving, PixelType::UInt8, 3, true}, "colour.nrrd");
}

TEST_P(Layers, Vectors) {
  const Scene scene = randomScene(random, 3, "E3");
  expectLayerByLayer(scene, {scene.moving, PixelType::Float32, 5}, "vectors.mha");
}

TEST_P(Layers, Series) {
  const Scene scene = randomScene(random, 3, "E3");
  expectLayerByLayer(scene, {seriesOf(scene.moving, 3), PixelType::Int16}, "series.mha");
}

TEST_P(Layers, SeriesOfVectors) {
  const Scene scene = randomScene(random, 3, "E3");
  expectLayerByLayer(scene, {seriesOf(scene.moving, 2), PixelType::Float32, 2}, "series.mha");
}

WARPIX_ON_BOTH_BACKENDS(Layers);

// Moves a point along one axis by a parabola of another coordinate, which is undone in closed form.
struct Bend {
  int moved = 0;
  int along = 1;
  double strength = 0;
  Vector centre;

  Vector undone(Vector point) const {
    point[moved] -= strength * std::pow(point[along] - centre[along], 2);
    return point;
  }

  // A cubic spline with coefficients t^2 - h^2 / 3 at spacing h is the parabola t^2.
  std::shared_ptr<const TransformBase> transform(int dimension) const {
    constexpr double spacing = 40;
    DisplacementGrid grid{{.dimension = dimension}};
    std::fill_n(grid.geometry.size.begin(), dimension, 11);
    std::fill_n(grid.geometry.spacing.begin(), dimension, spacing);
    grid.geometry = centredOn(grid.geometry, centre);
    grid.values.resize(grid.geometry.voxelCount() * dimension);
    for (int64_t node = 0; node < grid.geometry.voxelCount(); ++node) {
      const double distance = spacing * (indexOf(node, grid.geometry)[along] - 5);
      grid.values[node * dimension + moved] = strength * (distance * distance - spacing * spacing / 3);
    }
    return std::make_shared<BSplineTransform>("BSplineTransform", std::move(grid));
  }
};

class InverseImages : public WarpOnBothBackends {
 protected:
  // The source holds each voxel's own position, so that the result shows where the inverse looked.
  void expectInverse(const Scene& scene, const std::function<Vector(const Vector&)>& inverse) const {
    const int dimension = scene.grid.dimension;
    const Vector centre = centreOf(scene.grid);
    std::vector<double> positions;
    for (int64_t voxel = 0; voxel < scene.grid.voxelCount(); ++voxel) {
      const Vector position = indexToWorld(scene.grid)(indexOf(voxel, scene.grid)) - centre;
      positions.insert(positions.end(), position.data(), position.data() + dimension);
    }
    const Image result =
        transformed({transformFile(scene, finalLinear), "--inverse", "--image",
                     saved(imageOf({scene.grid, PixelType::Float32, dimension}, positions), "fixed.mha"),
                     "--like", saved(noiseImage({scene.moving}))},
                    backend());
    expectSameGrid(result.geometry(), scene.moving);

    // Beyond the outer voxel centres the positions stop growing.
    std::vector<double> expected;
    for (int64_t voxel = 0; voxel < scene.moving.voxelCount(); ++voxel) {
      Vector index =
          worldToIndex(scene.grid)(inverse(indexToWorld(scene.moving)(indexOf(voxel, scene.moving))));
      bool isInside = true;
      for (int axis = 0; axis < dimension; ++axis) {
        const double held = std::clamp(index[axis], 0.0, static_cast<double>(scene.grid.size[axis] - 1));
        isInside = std::abs(held - std::exchange(index[axis], held)) < 0.5 && isInside;
      }
      const Vector position = indexToWorld(scene.grid)(index) - centre;
      for (int axis = 0; axis < dimension; ++axis) expected.push_back(isInside ? position[axis] : 0);
    }
    EXPECT_LT(std::ranges::count(expected, 0), std::ssize(expected) * 2 / 3);
    EXPECT_TRUE(agree(voxelsOf(result), expected, 1e-4));
  }

  RandomTransforms random{410};
};

TEST_P(InverseImages, OfLinearTransforms) {
  const Scene scene = randomScene(random, 3, "E+AT");
  expectInverse(scene, scene.chain.affine().value().inverse());
}

TEST_P(InverseImages, OfSplines) {
  for (const int dimension : {3, 2}) {
    if (dimension == 2 && GetParam() == BackendKind::OpenCL) continue;
    Scene scene = randomScene(random, dimension, "A");
    const AffineMap unskewed = scene.chain.affine().value().inverse();
    const double strength = dimension == 2 ? 0.006 : 0.02;
    const Bend first{0, 1, strength, centreOf(scene.grid)}, second{dimension - 1, 0, -strength, first.centre};
    scene.chain.links.insert(scene.chain.links.end(),
                             {{first.transform(dimension)}, {second.transform(dimension)}});
    expectInverse(scene, [&](const Vector& point) { return unskewed(first.undone(second.undone(point))); });
  }
}

WARPIX_ON_BOTH_BACKENDS(InverseImages);

using ManyImages = WarpOnBothBackends;

TEST_P(ManyImages, ShareOneDeviceStart) {
  RandomTransforms random(420);
  const Scene scene = randomScene(random, 3, "E3");
  const std::string file = transformFile(scene);
  const Arguments names{"a.mha", "b.nrrd", "c.mhd"};
  Arguments command{ourProgram("warpix"), "transform", file, "-o", path("all"), "--image"};
  for (const std::string& name : names)
    command.push_back(saved(noiseImage({centredOn(random.geometry(3), centreOf(scene.grid))}), name));
  const Outcome outcome = execute(command, "all", backend());
  ASSERT_TRUE(succeeded(outcome));
  const std::string start = "Running on " + deviceName(GetParam());
  EXPECT_THAT(outcome.console, ::testing::HasSubstr(start));
  EXPECT_EQ(outcome.console.find(start), outcome.console.rfind(start)) << outcome.console;
  for (const std::string& name : names)
    expectSameImage(readImage(outcome.folder / name), originalResult({"-tp", file, "-in", path(name)}), 0.1);
}

WARPIX_ON_BOTH_BACKENDS(ManyImages);

}  // namespace
}  // namespace warpix::testing
