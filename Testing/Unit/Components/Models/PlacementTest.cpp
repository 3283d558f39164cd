#include "Common/Base/Parallel.h"
#include "Components/Interpolators/SplinePoles.h"
#include "Components/Models/BSplineGrid.h"
#include "Components/Models/Scales.h"
#include "Components/Transforms/GridTransforms.h"
#include "Jobs/Common/JobLog.h"
#include "Testing/Support/RandomTransforms.h"
#include "Testing/Support/ScratchFolder.h"
#include "Testing/Unit/Components/Transforms/TransformTesting.h"

namespace warpix::testing {
namespace {

using ::testing::AllOf;
using ::testing::DoubleNear;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

const std::string byGravity =
    R"((AutomaticTransformInitialization "true") (AutomaticTransformInitializationMethod "CenterOfGravity"))";

Image zeros(const Geometry& geometry) {
  Image image({.geometry = geometry});
  std::ranges::fill(image.values<float>(), 0);
  return image;
}

StageInputs squares() {
  const Geometry square{.dimension = 2, .size = {10, 10, 1, 1, 1}};
  return {zeros(square), zeros(square)};
}

Pose poseOf(LinearKind kind, const std::string& entries, const StageInputs& inputs) {
  Log silent;
  return initialPose(kind, keysOf(entries), inputs, silent);
}

TEST(InitialPose, GravityLeavesOutNonFiniteVoxels) {
  const StageInputs inputs = squares();
  inputs.fixed.values<float>()[23] = 1;
  inputs.fixed.values<float>()[0] = std::nanf("");
  inputs.moving.values<float>()[75] = 4;
  const Pose pose = poseOf(LinearKind::Euler, byGravity, inputs);
  EXPECT_EQ(pose.centre, Vector(3, 2, 0, 0));
  EXPECT_EQ(pose.translation, Vector(2, 5, 0, 0));
}

TEST(InitialPose, GravityDoesNotDependOnThreads) {
  RandomTransforms random(1);
  const Image noise = zeros(random.geometry(3, 50, 50));
  for (float& value : noise.values<float>()) value = static_cast<float>(random.uniform(0, 1));
  Pose alone;
  withThreadLimit(1, [&] { alone = poseOf(LinearKind::Euler, byGravity, {noise, noise}); });
  EXPECT_EQ(poseOf(LinearKind::Euler, byGravity, {noise, noise}).centre, alone.centre);
}

TEST(InitialPose, AMaskOnAnotherGridKeepsItsPlace) {
  StageInputs inputs = squares();
  const Image mask =
      zeros({.dimension = 2, .size = {4, 4, 1, 1, 1}, .spacing = {2, 2, 1, 1, 1}, .origin = {1, 1}});
  mask.values<float>()[7] = 1;
  inputs.fixedMask = Mask(mask);
  EXPECT_EQ(poseOf(LinearKind::Affine, "", inputs).centre, Vector(7, 3, 0, 0));
}

TEST(InitialPose, WhatCannotBePlacedIsRefused) {
  StageInputs inputs = squares();
  const auto refusal = [&](const std::string& entries) {
    return errorOf([&] { poseOf(LinearKind::Affine, entries, inputs); });
  };
  EXPECT_THAT(refusal(byGravity), HasSubstr("fixed image: its voxels sum to 0"));
  EXPECT_THAT(refusal(byGravity + R"( (CenterOfGravityUsesLowerThreshold "true"))"),
              HasSubstr("no voxel reaches"));
  EXPECT_THAT(refusal(R"((AutomaticTransformInitializationMethod "GeometryTop"))"), HasSubstr("needs 3-D"));
  inputs.movingMask = Mask(inputs.moving);
  EXPECT_THAT(refusal(""), HasSubstr("moving mask is empty"));
}

TEST(InitialPose, DoubtfulKeysWarn) {
  const ScratchFolder folder;
  {
    JobLog log;
    log.openFile(folder / "log");
    for (const char* entries : {R"((AutomaticTransformInitializationMethod "Origins"))",
                                "(CenterOfRotation 3)", "(CenterOfRotation 3 10)"}) {
      initialPose(LinearKind::Euler, keysOf(entries), squares(), log);
    }
  }
  EXPECT_THAT(readText(folder / "log"),
              AllOf(HasSubstr("\"GeometricalCenter\" is used"), HasSubstr("needs 2 values"),
                    HasSubstr("outside the fixed image")));
}

TEST(Scales, FollowTheKey) {
  const auto scales = [](LinearKind kind, const std::string& entries) {
    return parameterScales(kind, keysOf(entries), squares(), {});
  };
  EXPECT_THAT(scales(LinearKind::Translation, "(Scales 5)"), ElementsAre(1, 1));
  EXPECT_THAT(scales(LinearKind::Euler, ""), ElementsAre(100000, 1, 1));
  EXPECT_THAT(scales(LinearKind::Euler, "(Scales 5 6 7)"), ElementsAre(5, 6, 7));
  EXPECT_THAT(scales(LinearKind::Affine, "(Scales 5)"), ElementsAre(5, 5, 5, 5, 1, 1));
  EXPECT_THAT(errorOf([&] { scales(LinearKind::Affine, "(Scales 5 6)"); }), HasSubstr("needs 1, or 6"));
  EXPECT_THAT(errorOf([&] { scales(LinearKind::Affine, "(Scales 0)"); }), HasSubstr("must be positive"));
}

TEST(Scales, StayPositiveAcrossASingleSlice) {
  const StageInputs line{zeros({.dimension = 2, .size = {5, 1, 1, 1, 1}})};
  EXPECT_THAT(parameterScales(LinearKind::Affine, keysOf(R"((AutomaticScalesEstimation "true"))"), line,
                              {.centre = {2, 0, 0, 0}}),
              ElementsAre(2, 2, 2, 2, 1, 1));
}

TEST(BSplineGrid, BadKeysAreRefused) {
  const auto refusal = [](const std::string& entries) {
    return errorOf([&] { bsplineGridsPerLevel(keysOf(entries), squares(), 4, 3); });
  };
  EXPECT_THAT(refusal("(GridSpacingSchedule 4 2 1)"), HasSubstr("4 resolutions of a 2-D image need 4 or 8"));
  EXPECT_THAT(refusal("(GridSpacingSchedule 4 2 1 0)"), HasSubstr("must be positive"));
  EXPECT_THAT(refusal("(FinalGridSpacingInVoxels 4 -1)"), HasSubstr("must be positive"));
  EXPECT_THAT(refusal("(FinalGridSpacingInVoxels 4) (FinalGridSpacingInPhysicalUnits 4)"),
              HasSubstr("remove one"));
  EXPECT_THAT(refusal("(FinalGridSpacingInVoxels 0.0001)"),
              AllOf(HasSubstr("p.txt:1: (FinalGridSpacingInVoxels"), HasSubstr("wider spacing")));
}

TEST(BSplineGrid, ACollapsedImageIsRefused) {
  StageInputs inputs = squares();
  const Matrix flat = Vector(1, 0, 1, 1).asDiagonal();
  inputs.initial.links.push_back(
      {std::make_shared<AffineTransform>(2, flat, Vector::Zero(), Vector::Zero())});
  EXPECT_THAT(errorOf([&] { bsplineGridsPerLevel(keysOf(""), inputs, 1, 3); }), HasSubstr("scales axis 1"));
}

TEST(BSplineGrid, CoversATiltedSingleSlice) {
  RandomTransforms random(3);
  Geometry slice = random.geometry(3);
  slice.size[2] = 1;
  StageInputs inputs{zeros(slice)};
  inputs.initial.links.push_back({random.euler(slice)});
  DisplacementGrid grid{bsplineGridsPerLevel(keysOf(""), inputs, 1, 3).at(0)};
  grid.values.assign(3 * grid.geometry.voxelCount(), 1);
  const BSplineTransform shift("BSplineTransform", grid);
  for (int trial = 0; trial < 50; ++trial) {
    const Vector point = inputs.initial.map(random.pointIn(slice));
    EXPECT_TRUE(isNear(shift.map(point) - point, {1, 1, 1, 0}));
  }
}

TEST(BSplineGrid, RefinementInterpolatesAtTheNewNodes) {
  RandomTransforms random(4);
  const auto coarse = random.bspline(random.geometry(3), 3);
  Geometry next = coarse->grid()->geometry.cropped({{1, 1, 1}, {7, 6, 5, 1, 1}});
  for (int axis = 0; axis < 3; ++axis) next.spacing[axis] *= 0.4;
  const BSplineTransform fine("BSplineTransform", refineGrid(*coarse->grid(), next));
  for (const Vector& index : {Vector(2, 2, 2, 0), Vector(4, 3, 2, 0)}) {
    const Vector node = indexToWorld(next)(index);
    EXPECT_GT((coarse->map(node) - node).norm(), 0.01);
    EXPECT_TRUE(isNear(fine.map(node), coarse->map(node)));
  }
}

TEST(SplinePoles, MatchTheLiterature) {
  EXPECT_THAT(splinePoles(1), ElementsAre());
  EXPECT_THAT(splinePoles(2), ElementsAre(DoubleNear(std::sqrt(8.0) - 3, 1e-15)));
  EXPECT_THAT(splinePoles(3), ElementsAre(DoubleNear(std::sqrt(3.0) - 2, 1e-15)));
  EXPECT_THAT(splinePoles(4),
              ElementsAre(DoubleNear(-0.3613412259, 1e-10), DoubleNear(-0.0137254293, 1e-10)));
  EXPECT_THAT(splinePoles(5),
              ElementsAre(DoubleNear(-0.4305753471, 1e-10), DoubleNear(-0.0430962882, 1e-10)));
  EXPECT_THROW(splinePoles(6), Error);
}

}  // namespace
}  // namespace warpix::testing
