#include "Common/Image/Noise.h"

#include <gmock/gmock.h>

#include <random>

#include "Testing/Support/ReferenceImage.h"

namespace warpix::testing {
namespace {

constexpr double tolerance = 0.04;

// A slope along every axis under Gaussian noise of deviation 1, in the part before `end` along x.
Image noisySlope(const Geometry& grid, double slope, double end = INFINITY) {
  std::mt19937 random(grid.dimension);
  std::normal_distribution noise;
  return ReferenceImage(
             grid,
             [&](const Vector& index) { return index[0] < end ? slope * index.sum() + noise(random) : 0; })
      .toImage();
}

TEST(NoiseShare, IsThatOfTheDifferencesBetweenNeighbours) {
  for (const Geometry& grid :
       {Geometry{2, {200, 150, 1, 1, 1}}, Geometry{3, {40, 30, 50, 1, 1}}, Geometry{3, {90, 2, 120, 1, 1}}}) {
    EXPECT_NEAR(noiseShareOf(noisySlope(grid, 0)), 1, tolerance);
    // Two voxels of noise differ by 2 / sqrt(pi) on average.
    EXPECT_NEAR(noiseShareOf(noisySlope(grid, 5)), 1.128 / 5, tolerance / 4);
  }
}

TEST(NoiseShare, LeavesOutAConstantMargin) {
  const Geometry grid{2, {400, 150, 1, 1, 1}};
  EXPECT_NEAR(noiseShareOf(noisySlope(grid, 0, 150)), 1, 2 * tolerance);
  EXPECT_EQ(noiseShareOf(noisySlope(grid, 0, 0)), 0);
  EXPECT_EQ(noiseShareOf(noisySlope({2, {2, 2, 1, 1, 1}}, 1)), 0);
}

}  // namespace
}  // namespace warpix::testing
