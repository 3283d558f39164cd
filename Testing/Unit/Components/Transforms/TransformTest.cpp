#include <numbers>

#include "Components/Transforms/GridTransforms.h"
#include "Components/Transforms/LinearTransforms.h"
#include "Testing/Support/RandomTransforms.h"
#include "Testing/Unit/Components/Transforms/TransformTesting.h"

namespace warpix::testing {
namespace {

using ::testing::ElementsAre;

constexpr double quarterTurn = std::numbers::pi / 2;
const Vector zero = Vector::Zero();

TEST(LinearTransforms, EulerTurnsAboutItsCentre) {
  const EulerTransform turn(2, {quarterTurn, 0, 0, 0}, {1, 2, 0, 0}, {10, 20, 0, 0});
  EXPECT_TRUE(isNear(turn.map({13, 20, 0, 0}), {11, 25, 0, 0}));
  EXPECT_THAT(turn.parameters(), ElementsAre(quarterTurn, 1, 2));
}

TEST(LinearTransforms, EulerTurnsAboutYFirstUnlessComputeZYX) {
  const Vector angles(quarterTurn, quarterTurn, 0, 0);
  EXPECT_TRUE(isNear(EulerTransform(3, angles, zero, zero).map({1, 0, 0, 0}), {0, 1, 0, 0}));
  EXPECT_TRUE(isNear(EulerTransform(3, angles, zero, zero, true).map({1, 0, 0, 0}), {0, 0, -1, 0}));
  EXPECT_THROW(EulerTransform(4, angles, zero, zero), Error);
}

TEST(LinearTransforms, AffineParametersRunRowByRow) {
  Matrix matrix = Matrix::Identity();
  matrix(0, 1) = 2;
  const AffineTransform shear(2, matrix, {5, 6, 0, 0}, {0, 1, 0, 0});
  EXPECT_THAT(shear.parameters(), ElementsAre(1, 2, 0, 1, 5, 6));
  EXPECT_TRUE(isNear(shear.map({0, 3, 0, 0}), {9, 9, 0, 0}));
}

TEST(GridTransforms, SplinesReproduceLinearMapsInEveryDimension) {
  RandomTransforms random(1);
  for (int dimension = 2; dimension <= 4; ++dimension) {
    for (int order = 1; order <= 3; ++order) {
      DisplacementGrid grid{random.geometry(dimension, 5, 6), order};
      const auto linear = random.affine(grid.geometry);
      for (int64_t node = 0; node < grid.geometry.voxelCount(); ++node) {
        Index index{};
        for (int64_t axis = 0, rest = node; axis < dimension; rest /= grid.geometry.size[axis++]) {
          index[axis] = rest % grid.geometry.size[axis];
        }
        const Vector place = indexToWorld(grid.geometry)(toVector(index));
        const Vector shift = linear->map(place) - place;
        grid.values.insert(grid.values.end(), shift.data(), shift.data() + dimension);
      }
      const BSplineTransform spline("BSplineTransform", grid);
      const Vector point = random.pointIn(grid.geometry, -0.26);
      EXPECT_TRUE(isNear(spline.map(point), linear->map(point))) << dimension << "-D, order " << order;
      EXPECT_LT((spline.spatialJacobian(point) - linear->spatialJacobian(point)).norm(), 1e-9);
    }
  }
}

TEST(GridTransforms, SplinesAreTheIdentityOutsideTheValidRegion) {
  for (int order = 1; order <= 3; ++order) {
    const BSplineTransform shift("BSplineTransform", {{.dimension = 2, .size = {6, 6, 1, 1, 1}},
                                                      order,
                                                      DisplacementGrid::Border::ValidRegion,
                                                      std::vector<double>(72, 1)});
    const auto moved = [&](double x) { return shift.map({x, 2.5, 0, 0}).y() - 2.5; };
    const double margin = (order - 1) / 2.0;
    EXPECT_EQ(moved(margin - 1e-9), 0);
    EXPECT_NEAR(moved(margin), 1, 1e-12);
    EXPECT_NEAR(moved(5 - margin - 1e-9), 1, 1e-12);
    EXPECT_EQ(moved(5 - margin), 0);
    EXPECT_EQ(moved(1e300), 0);
    EXPECT_EQ(moved(std::nan("")), 0);
  }
}

TEST(GridTransforms, FieldsRepeatTheirEdgeForHalfAVoxel) {
  const Image image({{.dimension = 2, .size = {2, 1, 1, 1, 1}}, PixelType::Int16, 2});
  std::ranges::copy(std::vector<int16_t>{0, 10, 0, 30}, image.values<int16_t>().begin());
  const auto moved = [&](int order) {
    const DeformationFieldTransform field("field.mha", image, order);
    std::vector<double> shifts;
    for (const double x : {-0.6, -0.5, 0.25, 0.5, 1.4, 1.5}) shifts.push_back(field.map({x, 0, 0, 0}).y());
    return shifts;
  };
  EXPECT_THAT(moved(0), ElementsAre(0, 10, 10, 30, 30, 0));
  EXPECT_THAT(moved(1), ::testing::Pointwise(::testing::DoubleNear(1e-12), {0, 10, 15, 20, 30, 0}));
}

TEST(TransformChain, ComposesAndAdds) {
  const TransformChain first = TransformChain{}.then(
      std::make_shared<TranslationTransform>(2, Vector(1, 0, 0, 0)), Combination::Compose);
  const auto turn = std::make_shared<EulerTransform>(2, Vector(quarterTurn, 0, 0, 0), zero, zero);
  const Vector point(2, 0, 0, 0);
  EXPECT_EQ(TransformChain{}.map(point), point);
  EXPECT_TRUE(isNear(first.then(turn, Combination::Compose).map(point), {0, 3, 0, 0}));
  EXPECT_TRUE(isNear(first.then(turn, Combination::Add).map(point), {1, 2, 0, 0}));
}

TEST(TransformChain, CollapsesOnlyWhenEveryLinkIsLinear) {
  RandomTransforms random(2);
  const Geometry scene = random.geometry(3);
  const TransformChain chain{{{random.euler(scene), Combination::Add},
                              {random.affine(scene), Combination::Compose},
                              {random.affine(scene), Combination::Add},
                              {random.euler(scene), Combination::Compose}}};
  const Vector point = random.pointIn(scene);
  EXPECT_TRUE(isNear(chain.affine().value()(point), chain.map(point)));
  EXPECT_FALSE(chain.then(random.bspline(scene, 3), Combination::Compose).affine());
}

TEST(TransformChain, JacobiansMatchFiniteDifferences) {
  constexpr double step = 1e-6;
  for (int seed = 0; seed < 90; ++seed) {
    RandomTransforms random(seed);
    const Geometry scene = random.geometry(2 + seed % 3);
    const TransformChain chain = random.chain(scene, 1 + seed % 4);
    for (int trial = 0; trial < 3; ++trial) {
      const Vector point = random.pointIn(scene, 0.1);
      const Matrix jacobian = chain.spatialJacobian(point);
      for (int axis = 0; axis < spaceAxes; ++axis) {
        const Vector delta = step * Vector::Unit(axis);
        const Vector slope = (chain.map(point + delta) - chain.map(point - delta)) / (2 * step);
        ASSERT_TRUE(isNear(jacobian.col(axis), slope, 1e-5)) << "seed " << seed;
      }
    }
  }
}

TEST(TransformChain, CombinationDefaultsToCompose) {
  EXPECT_EQ(combinationOf(keysOf("")), Combination::Compose);
  EXPECT_EQ(combinationOf(keysOf(R"((HowToCombineTransforms "Add"))")), Combination::Add);
}

}  // namespace
}  // namespace warpix::testing
