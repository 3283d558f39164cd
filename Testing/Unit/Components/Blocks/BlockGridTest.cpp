#include "Components/Blocks/BlockGrid.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <random>

#include "Common/Image/Regions.h"

namespace warpix::testing {
namespace {

struct Cut {
  Geometry voxels;
  double cellSize;
  int64_t mostVoxels;
};

Cut randomCut(uint32_t seed) {
  std::mt19937 random(seed);
  Cut cut{{.dimension = 2 + static_cast<int>(seed % 2)}, static_cast<double>(2 << random() % 3), 120'000};
  for (int axis = 0; axis < cut.voxels.dimension; ++axis) {
    cut.voxels.size[axis] = 1 + static_cast<int64_t>(random() % (cut.voxels.dimension == 2 ? 900 : 130));
    cut.voxels.spacing[axis] = 1 + static_cast<double>(random() % 3);
  }
  return cut;
}

TEST(BlockGrid, EachNodeHasOneCoreAndWeightsThatAddUpToOne) {
  for (uint32_t seed = 0; seed < 30; ++seed) {
    const Cut cut = randomCut(seed);
    SCOPED_TRACE(cut.voxels.sizeText());
    const BlockGrid grid(cut.voxels, cut.cellSize, cut.mostVoxels);
    const Index& size = grid.nodes().size;
    std::vector<int> cores(product(size));
    std::vector<float> weights(cores.size());
    const auto numberOf = [&](const Index& node) {
      return node[0] + size[0] * (node[1] + size[1] * node[2]);
    };
    for (int64_t block = 0; block < grid.count(); ++block) {
      forEachIndex(grid.coreOf(block),
                   [&](int64_t /*number*/, const Index& node) { ++cores[numberOf(node)]; });
      const Region own = grid.nodesOf(block);
      forEachIndex(own, [&](int64_t /*number*/, const Index& node) {
        float weight = 1;
        for (int axis = 0; axis < cut.voxels.dimension; ++axis)
          weight *= grid.weightOf(own, axis, node[axis]);
        weights[numberOf(node)] += weight;
      });
    }
    EXPECT_EQ(std::ranges::count(cores, 1), std::ssize(cores));
    EXPECT_NEAR(std::ranges::min(weights), 1, 1e-6);
    EXPECT_NEAR(std::ranges::max(weights), 1, 1e-6);
  }
}

TEST(BlockGrid, BlocksKeepToTheirSizeAndAreFoundFromTheirNodes) {
  for (uint32_t seed = 0; seed < 30; ++seed) {
    const Cut cut = randomCut(seed);
    SCOPED_TRACE(cut.voxels.sizeText());
    const BlockGrid grid(cut.voxels, cut.cellSize, cut.mostVoxels);
    for (int64_t block = 0; block < grid.count(); ++block) {
      EXPECT_LE(grid.voxelsOf(block).voxelCount(), cut.mostVoxels);
      const Region own = grid.nodesOf(block);
      for (const int64_t corner : {int64_t{0}, own.voxelCount() - 1})
        EXPECT_EQ(std::ranges::count(grid.blocksNear({voxelOf(own, corner)}), block), 1);
    }
  }
}

TEST(BlockGrid, AHundredGigavoxelsTakeLittleOverlap) {
  const Geometry voxels{.dimension = 3, .size = {10'000, 5'000, 2'000, 1, 1}};
  const BlockGrid grid(voxels, 8, 12'000'000);
  int64_t read = 0;
  for (int64_t block = 0; block < grid.count(); ++block) read += grid.voxelsOf(block).voxelCount();
  EXPECT_LT(static_cast<double>(read) / static_cast<double>(voxels.voxelCount()), 1.65);
}

}  // namespace
}  // namespace warpix::testing
