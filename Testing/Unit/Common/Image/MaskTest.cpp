#include "Common/Image/Mask.h"

#include <gmock/gmock.h>

#include "Components/Samplers/SampleGrid.h"
#include "Testing/Support/RandomTransforms.h"

namespace warpix {
namespace {

using ::testing::ElementsAre;

Image imageOf(const Geometry& geometry, const std::vector<float>& values, int colours = 1) {
  Image image({.geometry = geometry, .channels = colours, .isColour = colours > 1});
  std::ranges::copy(values, image.values<float>().begin());
  return image;
}

std::vector<uint8_t> voxelsOf(const Mask& mask) {
  const auto voxels = mask.image().values<uint8_t>();
  return {voxels.begin(), voxels.end()};
}

TEST(Mask, AnyNonZeroNumberIsInside) {
  const Geometry row{.dimension = 2, .size = {5, 1, 1, 1, 1}};
  EXPECT_THAT(voxelsOf(Mask(imageOf(row, {0, 0.25, -3, 256, std::nanf("")}))), ElementsAre(0, 1, 1, 1, 0));
  const Geometry pair{.dimension = 2, .size = {2, 1, 1, 1, 1}};
  EXPECT_THAT(voxelsOf(Mask(imageOf(pair, {0, 0, 0, 255, 0, 0, 9, 255}, 4))), ElementsAre(0, 1));
}

TEST(Mask, ContainsThePointsNearestToItsVoxels) {
  const Geometry grid{
      .dimension = 2, .size = {2, 2, 1, 1, 1}, .spacing = {2, 4, 1, 1, 1}, .origin = {10, 20}};
  const Mask mask(imageOf(grid, {0, 1, 1, 0}));
  EXPECT_TRUE(mask.contains({11, 18, 0, 0}));
  EXPECT_TRUE(mask.contains({9, 25.9, 0, 0}));
  EXPECT_FALSE(mask.contains({10.9, 20, 0, 0}));
  EXPECT_FALSE(mask.contains({13, 20, 0, 0}));
  EXPECT_FALSE(mask.contains({12, 17.9, 0, 0}));
  EXPECT_FALSE(mask.contains({std::nan(""), 20, 0, 0}));
}

TEST(Mask, BoundingBoxes) {
  const Geometry grid{.dimension = 3, .size = {60, 50, 100, 1, 1}};
  std::vector<float> values(grid.voxelCount());
  EXPECT_FALSE(Mask(imageOf(grid, values)).boundingBox());
  values[7 + 60 * (40 + 50 * 3)] = values[20 + 60 * (5 + 50 * 99)] = 1;
  const Mask mask(imageOf(grid, values));
  EXPECT_EQ(mask.boundingBox(), (Region{{7, 5, 3}, {14, 36, 97, 1, 1}}));
  Geometry coarse{.dimension = 3, .size = {15, 12, 25, 1, 1}, .spacing = {4, 4, 4, 1, 1}};
  EXPECT_EQ(mask.boundingBoxOn(coarse), (Region{{1, 1, 0}, {6, 11, 25, 1, 1}}));
  coarse.origin[0] = 30;
  EXPECT_FALSE(mask.boundingBoxOn(coarse));
}

TEST(Mask, ErosionClearsABoxAroundEachOutsideVoxel) {
  testing::RandomTransforms random(1);
  for (int trial = 0; trial < 30; ++trial) {
    const int dimension = 2 + trial % 3;
    Geometry grid = random.geometry(dimension, 1, 9);
    if (trial % 5 == 0) grid.size[0] = 300 / (dimension - 1);
    Index halfWidths{};
    for (int axis = 0; axis < dimension; ++axis) halfWidths[axis] = random.integer(0, 4);
    if (trial % 7 == 0) halfWidths[trial % 2] = 1000;

    const SampleGrid voxels{.count = grid.size};
    std::vector<float> values(grid.voxelCount(), 1);
    std::vector<uint8_t> expected(values.size(), 1);
    for (int holes = random.integer(0, 5); holes > 0; --holes) {
      const int hole = random.integer(0, static_cast<int>(values.size()) - 1);
      values[hole] = 0;
      const Index centre = voxels.indexOf(hole);
      for (int64_t at = 0; at < voxels.pointCount(); ++at) {
        const Index index = voxels.indexOf(at);
        bool isReached = true;
        for (int axis = 0; axis < dimension; ++axis)
          isReached &= std::abs(index[axis] - centre[axis]) <= halfWidths[axis];
        if (isReached) expected[at] = 0;
      }
    }
    EXPECT_EQ(voxelsOf(Mask(imageOf(grid, values)).eroded(halfWidths)), expected) << "trial " << trial;
  }
}

}  // namespace
}  // namespace warpix
