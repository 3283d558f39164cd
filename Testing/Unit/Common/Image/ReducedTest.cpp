#include "Common/Image/Reduced.h"

#include <gtest/gtest.h>

#include <cmath>

#include "Common/Image/Regions.h"
#include "Common/Image/Space.h"

namespace warpix::testing {
namespace {

// Each channel is a linear function of the world, which a mean over a box takes at the box's centre.
double rampAt(const Geometry& grid, int64_t voxel, int channel) {
  return indexToWorld(grid)(toVector(voxelOf(grid.whole(), voxel))).dot(Vector(0.5, channel, -2, 0));
}

Image ramps(const Geometry& grid, int channels) {
  Image image({grid, PixelType::Float64, channels});
  const std::span<double> values = image.values<double>();
  for (int64_t at = 0; at < std::ssize(values); ++at)
    values[at] = rampAt(grid, at / channels, static_cast<int>(at % channels));
  return image;
}

TEST(Reduced, MeansLieAtTheCentresOfTheirBoxes) {
  Geometry grid{3, {2101, 43, 9, 1, 1}, {1, 2, 7, 1, 1}, {-5, 3, 8}};
  grid.direction = {{{0, -1}, {1, 0}, {0, 0, 1}, {0, 0, 0, 1}, {0, 0, 0, 0, 1}}};
  const Source reduced = reducedTo(Source(ramps(grid, 2)), 4);
  ASSERT_EQ(reduced.info().geometry.size, (Index{525, 21, 9, 1, 1}));
  const Image part = reduced.read({{3, 1, 2}, {520, 19, 6, 1, 1}});
  const std::span<float> values = part.values<float>();
  for (int64_t at = 0; at < std::ssize(values); ++at)
    ASSERT_NEAR(values[at], rampAt(part.geometry(), at / 2, static_cast<int>(at % 2)), 1e-3);
}

TEST(Reduced, OnlyABoxOfGapsIsAGap) {
  const Image image(ImageInfo{{2, {8, 8, 1, 1, 1}}});
  std::ranges::fill(image.values<float>(), 3);
  for (const int at : {0, 1, 8, 9, 2}) image.values<float>()[at] = NAN;
  const Image means = reducedTo(Source(image), 2).read({{}, {2, 1, 1, 1, 1}});
  EXPECT_TRUE(std::isnan(means.values<float>()[0]));
  EXPECT_EQ(means.values<float>()[1], 3);
}

TEST(Reduced, ALevelMovesWithItsImage) {
  const Geometry full{2, {32, 32, 1, 1, 1}}, coarse{2, {8, 8, 1, 1, 1}, {4, 4, 1, 1, 1}, {1.5, 1.5}};
  const Image level = ramps(coarse, 1);
  const Source moved =
      Source({ramps(full, 1), level}, "").withGeometry({2, full.size, {0.5, 0.5, 1, 1, 1}, {10, 0}});
  const Source reduced = reducedTo(moved, 2);
  EXPECT_EQ(reduced.info().geometry, (Geometry{2, coarse.size, {2, 2, 1, 1, 1}, {10.75, 0.75}}));
  EXPECT_TRUE(haveSamePixels(reduced.read(coarse.whole()), level));
  EXPECT_EQ(reducedTo(moved, 1).info().geometry.size[0], 16);
}

}  // namespace
}  // namespace warpix::testing
