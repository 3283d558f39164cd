#include "Common/Image/Space.h"

#include <gtest/gtest.h>

namespace warpix {
namespace {

Geometry turnedPlane() {
  Geometry geometry{.dimension = 2, .size = {5, 9, 1, 1, 1}, .spacing = {2, 3, 1, 1, 1}, .origin = {10, 20}};
  geometry.direction[0] = {0, -1};
  geometry.direction[1] = {1, 0};
  return geometry;
}

TEST(Space, ColumnsOfTheDirectionAreImageAxes) {
  EXPECT_EQ(indexToWorld(turnedPlane())({1, 2, 0, 0}), Vector(4, 22, 0, 0));
  EXPECT_TRUE(worldToIndex(turnedPlane())({4, 22, 0, 0}).isApprox(Vector(1, 2, 0, 0)));
  EXPECT_EQ(centreOf(turnedPlane()), Vector(-2, 24, 0, 0));
}

TEST(Space, CroppingKeepsVoxelsInPlace) {
  const Geometry part = turnedPlane().cropped({{1, 2}, {2, 2, 1, 1, 1}});
  EXPECT_EQ(indexToWorld(part)(Vector::Zero()), Vector(4, 22, 0, 0));
  EXPECT_EQ(part.sizeText(), "2x2");
}

}  // namespace
}  // namespace warpix
