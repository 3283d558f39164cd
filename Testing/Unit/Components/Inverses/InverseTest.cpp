#include "Components/Inverses/Inverse.h"

#include "Components/Inverses/SmoothChain.h"
#include "Components/Transforms/GridTransforms.h"
#include "Components/Transforms/LinearTransforms.h"
#include "Testing/Support/RandomTransforms.h"
#include "Testing/Unit/Components/Transforms/TransformTesting.h"

namespace warpix::testing {
namespace {

using Status = InverseChain::Status;

// Nodes 10 mm apart from 0 to 110, displaced along x by a function of their column.
template <class Shift>
TransformChain shiftedColumns(int order, const Shift& shiftOfColumn,
                              DisplacementGrid::Border border = DisplacementGrid::Border::ValidRegion) {
  DisplacementGrid grid{
      {.dimension = 2, .size = {12, 12, 1, 1, 1}, .spacing = {10, 10, 1, 1, 1}}, order, border};
  for (int node = 0; node < 144; ++node) grid.values.insert(grid.values.end(), {shiftOfColumn(node % 12), 0});
  return {{{std::make_shared<BSplineTransform>("BSplineTransform", grid)}}};
}

// Fields are interpolated linearly: the search in a stepped one covers neighbouring voxels only.
TransformChain amplified(TransformChain chain, double factor) {
  for (TransformChain::Link& link : chain.links) {
    if (link.transform->grid() == nullptr) continue;
    DisplacementGrid grid = *link.transform->grid();
    grid.order = std::max(grid.order, 1);
    for (double& value : grid.values) value *= factor;
    link.transform = std::make_shared<BSplineTransform>("BSplineTransform", grid);
  }
  return chain;
}

bool staysWithinGrids(const TransformChain& chain, const Vector& point) {
  return SmoothChain(chain).gridsMissedBy(point) == 0;
}

TEST(Inverse, LinearChainsHaveAClosedForm) {
  RandomTransforms random(1);
  const Geometry scene = random.geometry(3);
  const TransformChain chain{
      {{random.affine(scene)}, {random.euler(scene), Combination::Add}, {random.affine(scene)}}};
  const InverseChain inverse(chain, 3);
  const Vector point = random.pointIn(scene);
  EXPECT_TRUE(isNear(inverse.affine().value_or(AffineMap{})(chain.map(point)), point));
  EXPECT_TRUE(isNear(inverse.map(chain.map(point)).point, point));
  EXPECT_FALSE(inverse.foldedTargets());
  EXPECT_TRUE(isNear(InverseChain({}, 3).map(point).point, point));
}

TEST(Inverse, RefusesASingularMatrix) {
  const Matrix flat = Vector(1, 0, 1, 1).asDiagonal();
  const TransformChain chain{{{std::make_shared<AffineTransform>(3, flat, Vector::Zero(), Vector::Zero())}}};
  EXPECT_THAT(errorOf([&] { return InverseChain(chain, 3); }), ::testing::HasSubstr("singular"));
}

// The start is a known solution, so any other answer must be reported as one of several.
TEST(Inverse, ReturnsTheStartOrReportsAFold) {
  for (const double strength : {1.0, 4.0}) {
    std::array<int, 3> counts{};
    int unreported = 0;
    for (uint32_t seed = 0; seed < 30; ++seed) {
      RandomTransforms random(seed);
      const int dimension = 2 + static_cast<int>(seed % 2);
      const Geometry scene = random.geometry(dimension);
      const TransformChain chain = amplified(random.chain(scene, 1 + static_cast<int>(seed % 3)), strength);
      const InverseChain inverse(chain, dimension);
      for (int count = 0; count < 100; ++count) {
        const Vector start = random.pointIn(scene, 0.1);
        const Vector target = chain.map(start);
        const auto [point, status] = inverse.map(target);
        ++counts.at(static_cast<size_t>(status));
        if (status == Status::Unsolved) continue;
        ASSERT_TRUE(isNear(chain.map(point), target, 1e-5)) << "seed " << seed;
        ASSERT_TRUE(status == Status::Solved || inverse.mayFoldAt(target)) << "seed " << seed;
        if (status == Status::Solved && !isNear(point, start, 1e-4) && staysWithinGrids(chain, start))
          ++unreported;
      }
    }
    EXPECT_EQ(unreported, 0) << "strength " << strength;
    EXPECT_EQ(counts[2], 0) << "strength " << strength;
    EXPECT_GT(counts[0], 2000);
    EXPECT_EQ(counts[1] > 0, strength > 1);
  }
}

TEST(Inverse, ReportsEveryTargetWithThreeSolutions) {
  const TransformChain chain = shiftedColumns(3, [](int column) { return column == 5 ? 30.0 : 0.0; });
  const InverseChain inverse(chain, 2);
  int folded = 0;
  for (int step = 0; step < 280; ++step) {
    const Vector target(20.1 + step / 4.0, 55, 0, 0);
    int crossings = 0;
    const auto isBeyond = [&](int at) { return chain.map({at / 20.0, 55, 0, 0})[0] > target[0]; };
    for (int at = 200; at < 1990; ++at) crossings += isBeyond(at) != isBeyond(at + 1) ? 1 : 0;
    EXPECT_EQ(inverse.map(target).status, crossings == 3 ? Status::Folded : Status::Solved) << target[0];
    folded += crossings == 3 ? 1 : 0;
  }
  EXPECT_GT(folded, 10);
  EXPECT_FALSE(inverse.mayFoldAt({30, 55, 0, 0}));
}

TEST(Inverse, AGuessChoosesTheSheetOfAFold) {
  const TransformChain chain = shiftedColumns(1, [](int column) { return column == 5 ? 30.0 : 0.0; });
  const InverseChain inverse(chain, 2);
  EXPECT_TRUE(isNear(inverse.map({70, 55, 0, 0}, {45, 55, 0, 0}).point, {47.5, 55, 0, 0}, 1e-6));
  EXPECT_TRUE(isNear(inverse.map({70, 55, 0, 0}, {75, 55, 0, 0}).point, {70, 55, 0, 0}, 1e-6));
}

// The valid region, from 10 to 100, moves to between 14 and 104.
TEST(Inverse, HandlesTheJumpAtABorder) {
  const InverseChain inverse(shiftedColumns(3, [](int) { return 4.0; }), 2);
  EXPECT_FALSE(inverse.foldedTargets());
  EXPECT_EQ(inverse.map({12, 55, 0, 0}).status, Status::Unsolved);
  for (const auto& [target, start] : {std::pair(8, 8), {15, 11}, {102, 98}, {105, 105}}) {
    const auto [point, status] = inverse.map(Vector(target, 55, 0, 0));
    EXPECT_EQ(status, Status::Solved);
    EXPECT_TRUE(isNear(point, Vector(start, 55, 0, 0), 1e-6));
  }
}

// The voxel from 45 to 55 moves to between 47 and 57.
TEST(Inverse, SteppedFieldsLeaveGapsAndOverlaps) {
  const InverseChain inverse(
      shiftedColumns(
          0, [](int column) { return column == 5 ? 2.0 : 0.0; }, DisplacementGrid::Border::Clamp),
      2);
  EXPECT_EQ(inverse.map({46, 50, 0, 0}).status, Status::Unsolved);
  EXPECT_TRUE(isNear(inverse.map({48, 50, 0, 0}).point, {46, 50, 0, 0}));
  EXPECT_EQ(inverse.map({56, 50, 0, 0}).status, Status::Folded);
}

}  // namespace
}  // namespace warpix::testing
