#include "Components/Samplers/SampleGrid.h"

#include <gtest/gtest.h>

namespace warpix {
namespace {

TEST(SampleGrid, IsCentredInItsRegion) {
  const SampleGrid grid = regularGrid({{10, 20}, {12, 7, 1, 1, 1}}, {4, 3});
  EXPECT_EQ(grid.pointCount(), 9);
  EXPECT_EQ(grid.indexOf(0), (Index{11, 20}));
  EXPECT_EQ(grid.indexOf(5), (Index{19, 23}));
}

TEST(SampleGrid, CountedGridsUseOneRoundedStep) {
  const Region region{.size = {115, 157, 129, 1, 1}};
  EXPECT_EQ(countedGrid(region, 3, 10000).step, (Index{6, 6, 6, 1, 1}));
  EXPECT_EQ(countedGrid(region, 3, 1'000'000'000).pointCount(), region.voxelCount());
}

}  // namespace
}  // namespace warpix
