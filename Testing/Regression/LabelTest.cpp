// Label maps, and whole numbers that a float cannot hold.

#include <set>

#include "Testing/Regression/WarpTest.h"

namespace warpix::testing {
namespace {

class Labels : public WarpOnBothBackends {
 protected:
  Image warped(const Scene& scene, const Image& labels) const {
    return transformed({transformFile(scene), "--image", saved(labels), "--labels"}, backend());
  }

  Image nearest(const Scene& scene, const Image& image) const {
    const std::string file = transformFile(scene, finalNearest + resultType(image.pixelType()));
    return ourResult({"-tp", file, "-in", saved(image)}, backend());
  }

  // Neighbouring values that are one and the same as floats, or as doubles.
  template <class T>
  void expectExact(PixelType type, const std::array<T, 4>& labels) const {
    SCOPED_TRACE(nameOf(type));
    RandomTransforms random(300);
    const Scene scene = randomScene(random, 3, "A3");
    std::vector<int> ranks(scene.moving.voxelCount());
    std::vector<T> values;
    values.reserve(ranks.size());
    for (int& rank : ranks) values.push_back(labels[(rank = random.integer(1, 4)) - 1]);
    const Image source = imageOf({scene.moving, type}, values);
    const Image ranked = warped(scene, imageOf({scene.moving, PixelType::UInt8}, ranks));
    const Image smooth = warped(scene, source), blocky = nearest(scene, source);
    ASSERT_EQ(smooth.pixelType(), type);
    ASSERT_EQ(blocky.pixelType(), type);

    int wrongSmooth = 0, wrongBlocky = 0;
    for (int64_t voxel = 0; voxel < scene.grid.voxelCount(); ++voxel) {
      const auto at = scene.nearestSourceVoxel(voxel);
      wrongBlocky += blocky.values<T>()[voxel] != (at ? values[*at] : 0);
      wrongSmooth += smooth.values<T>()[voxel] != (at ? labels.at(ranked.values<uint8_t>()[voxel] - 1) : 0);
    }
    EXPECT_EQ(wrongSmooth, 0);
    EXPECT_EQ(wrongBlocky, 0);
  }
};

// Blocks of three voxels each way, with labels far enough apart that any blend of two is a new one.
std::vector<int> blocksOn(const Geometry& geometry) {
  constexpr std::array labels{3, 20, 77, 250, 1000};
  std::vector<int> values;
  for (int64_t voxel = 0; voxel < geometry.voxelCount(); ++voxel) {
    const Vector index = indexOf(voxel, geometry);
    const auto block = [&](int axis) { return static_cast<size_t>(index[axis] / 3); };
    values.push_back(labels[(block(0) + 2 * block(1) + 3 * block(2)) % labels.size()]);
  }
  return values;
}

TEST_P(Labels, NoneIsInvented) {
  RandomTransforms random(301);
  for (const int dimension : {3, 2}) {
    if (dimension == 2 && GetParam() == BackendKind::OpenCL) continue;
    const Scene scene = randomScene(random, dimension, "E3");
    const std::vector<int> source = blocksOn(scene.moving);
    for (const PixelType type : {PixelType::Int16, PixelType::Float32}) {
      const Image result = warped(scene, imageOf({scene.moving, type}, source));
      EXPECT_EQ(result.pixelType(), type);
      const std::vector<double> values = voxelsOf(result);
      EXPECT_THAT(std::set(values.begin(), values.end()), ::testing::ElementsAre(0, 3, 20, 77, 250, 1000));
      int64_t asNearest = 0;
      for (int64_t voxel = 0; voxel < std::ssize(values); ++voxel) {
        const auto at = scene.nearestSourceVoxel(voxel);
        ASSERT_EQ(values[voxel] != 0, at.has_value());
        asNearest += values[voxel] == (at ? source[*at] : 0);
      }
      EXPECT_GT(asNearest, std::ssize(values) * 9 / 10);
    }
  }
}

TEST_P(Labels, LargeValuesStayExact) {
  constexpr int32_t beyondFloat = (1 << 24) + 1;
  constexpr int64_t beyondDouble = (int64_t{1} << 53) + 1;
  expectExact<int32_t>(PixelType::Int32, {-beyondFloat, beyondFloat, beyondFloat + 2, INT32_MAX});
  expectExact<uint32_t>(PixelType::UInt32, {beyondFloat, 0x7FC00001, UINT32_MAX - 1, UINT32_MAX});
  expectExact<int64_t>(PixelType::Int64, {INT64_MIN + 1, beyondDouble, beyondDouble + 2, INT64_MAX});
  expectExact<uint64_t>(PixelType::UInt64,
                        {beyondDouble, beyondDouble + (int64_t{1} << 32), UINT64_MAX - 1, UINT64_MAX});
}

TEST_P(Labels, BordersAreTruerThanNearestNeighbours) {
  RandomTransforms random(302);
  Scene scene{{.dimension = 3, .size = {48, 48, 48, 1, 1}, .spacing = {0.7, 0.7, 0.7, 1, 1}},
              {.dimension = 3, .size = {22, 20, 18, 1, 1}, .spacing = {1.9, 2, 2.3, 1, 1}}};
  scene.moving = centredOn(scene.moving, centreOf(scene.grid));
  scene.chain.links = {{random.euler(scene.grid)}, {random.bspline(scene.grid, 3)}};
  // A ball in a shell.
  const auto labelAt = [&, place = indexToWorld(scene.moving),
                        centre = centreOf(scene.moving)](const Vector& index) {
    const double radius = (place(index) - centre).norm();
    return radius < 13 ? (radius < 7 ? 9 : 200) : 0;
  };
  std::vector<int> source, truth;
  for (int64_t voxel = 0; voxel < scene.moving.voxelCount(); ++voxel)
    source.push_back(labelAt(indexOf(voxel, scene.moving)));
  for (int64_t voxel = 0; voxel < scene.grid.voxelCount(); ++voxel)
    truth.push_back(labelAt(scene.sourceIndex(voxel)));

  const auto wrongVoxels = [&](const Image& result) {
    int count = 0;
    for (size_t voxel = 0; voxel < truth.size(); ++voxel)
      count += result.values<uint8_t>()[voxel] != truth[voxel];
    return count;
  };
  const Image labels = imageOf({scene.moving, PixelType::UInt8}, source);
  const int smooth = wrongVoxels(warped(scene, labels)), blocky = wrongVoxels(nearest(scene, labels));
  RecordProperty("wrong_voxels", std::to_string(smooth) + " against " + std::to_string(blocky));
  EXPECT_LT(smooth, 0.8 * blocky);
}

WARPIX_ON_BOTH_BACKENDS(Labels);

}  // namespace
}  // namespace warpix::testing
