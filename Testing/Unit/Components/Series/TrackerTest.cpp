// The tracker and the statistics along a stack, on values with a known answer.

#include "Components/Series/Tracker.h"

#include <gmock/gmock.h>

#include <random>

#include "Common/Base/Log.h"
#include "Components/Series/PoseGraph.h"
#include "Components/Series/Trend.h"
#include "Components/Starts/Candidate.h"
#include "Components/Transforms/AffineForms.h"
#include "OpenCL/OpenCLSetup.h"
#include "Testing/Support/RandomTransforms.h"
#include "Testing/Support/ReferenceImage.h"
#include "Testing/Support/TestBackends.h"
#include "Toolkit/Access.h"

namespace warpix::testing {
namespace {

// Shows the reference's point x at pose(x), with its contrast multiplied.
ComparedFrame frameUnder(const AffineMap& pose, const Geometry& grid, double contrast = 1) {
  RandomTransforms random(grid.dimension);
  std::vector<Vector> waves(9);
  std::ranges::generate(waves, [&] { return random.vector(grid.dimension, 0.4); });
  const AffineMap toTexture = pose.inverse().after(indexToWorld(grid));
  const ReferenceImage image(grid, [&](const Vector& index) {
    double sum = 0;
    for (const Vector& wave : waves) sum += std::sin(wave.dot(toTexture(index)) + 50 * wave[0]);
    return 3000 + contrast * sum;
  });
  return comparedFormOf(Source(image.toImage()), {});
}

void expectTracked(Backend& backend, const Geometry& grid, LinearKind kind, const Matrix& linear,
                   double tolerance) {
  const Vector centre = centreOf(grid), shift(0.9, -1.2, grid.dimension == 3 ? 0.6 : 0, 0);
  const std::array poses{AffineMap{linear, centre + shift - linear * centre}, AffineMap::shift(-shift / 3)};
  const ComparedFrame reference = frameUnder({}, grid), first = frameUnder(poses[0], grid, -40),
                      second = frameUnder(poses[1], grid, 5);
  // The last has a reference of its own in the same launches.
  std::vector<FrameLink> links{{&reference, &first}, {&reference, &second}, {&second, &reference}};
  Log silent;
  Tracker(backend, grid, std::nullopt).track(links, kind, silent);
  const std::array expected{poses[0], poses[1], poses[1].inverse()};
  for (size_t i = 0; i < links.size(); ++i) {
    EXPECT_LT(distanceBetween(links[i].pose, expected[i], grid), tolerance) << "link " << i;
    EXPECT_GT(links[i].score, 0.6) << "link " << i;
  }
}

class Tracks : public OnBothBackends {};

TEST_P(Tracks, FindEachKindOfPoseUnderAnyContrast) {
  const Geometry plane{2, {70, 61, 1, 1, 1}, {1, 1.2, 1, 1, 1}, {-30, 8}};
  const Geometry mirrored{3,
                          {30, 27, 22, 1, 1},
                          {1, 1.2, 1.6, 1, 1},
                          {},
                          {{{0, 1}, {1}, {0, 0, 1}, {0, 0, 0, 1}, {0, 0, 0, 0, 1}}}};
  for (const Geometry& grid : {plane, mirrored}) {
    const Matrix rotation = turn(0, 1, 0.05) * turn(1, grid.dimension == 3 ? 2 : 0, 0.03);
    const Matrix larger = Vector(1.02, 1.02, grid.dimension == 3 ? 1.02 : 1, 1).asDiagonal();
    expectTracked(backend(), grid, LinearKind::Translation, Matrix::Identity(), 0.03);
    expectTracked(backend(), grid, LinearKind::Euler, rotation, 0.03);
    expectTracked(backend(), grid, LinearKind::Similarity, rotation * larger, 0.03);
    expectTracked(backend(), grid, LinearKind::Affine, rotation * Vector(1.03, 0.98, 1, 1).asDiagonal(),
                  0.05);
  }
}

// For OclgrindTest.cpp.
TEST_P(Tracks, EveryKernelOnSmallImages) {
  if (const char* folder = std::getenv("WARPIX_TEST_LOG_FOLDER")) CreateOpenCLLogger("tracks", folder);
  const Device device(GetParam() == BackendKind::Native ? "native" : openclDeviceChoice());
  const Geometry grid{2, {22, 17, 1, 1, 1}};
  const AffineMap pose = AffineMap::shift(Vector(0.9, -1.2, 0, 0));
  const ComparedFrame reference = frameUnder({}, grid), frame = frameUnder(pose, grid);
  std::vector<FrameLink> links{{&reference, &frame}};
  Log silent;
  Tracker(backendOf(device), grid, std::nullopt).track(links, LinearKind::Translation, silent);
  // The simulator judges the accesses alone: it gets other values from this kernel than devices do.
  if (std::getenv("WARPIX_TEST_LOG_FOLDER") != nullptr) return;
  EXPECT_LT(distanceBetween(links[0].pose, pose, grid), 0.1);
}

WARPIX_ON_BOTH_BACKENDS(Tracks);

TEST(PoseGraph, ALongBondTakesOutWhatShortOnesHavePiledUp) {
  const Geometry grid{2, {50, 50, 1, 1, 1}};
  std::vector<Bond> bonds{{0, 4, {}, 0.5}};
  std::vector<AffineMap> poses(6);
  for (int i = 1; i < 5; ++i) {
    bonds.push_back({i - 1, i, AffineMap::shift(Vector(0.1, 0, 0, 0)), 0.5});
    poses[i] = bonds.back().map.after(poses[i - 1]);
  }
  poses[5] = AffineMap::shift(Vector(0, 7, 0, 0));
  balancePoses(poses, bonds, 0, LinearKind::Euler, grid);
  // Five equal bonds share a misfit of 0.4.
  for (int i = 0; i < 5; ++i) EXPECT_NEAR(poses[i].offset[0], 0.02 * i, 1e-9);
  EXPECT_EQ(poses[5].offset[1], 7);
}

TEST(Trend, KeepsWhatIsSmoothAcrossLostFrames) {
  FrameNumbers frames = numbersWhere(40, [](size_t i) { return i % 7 != 3; });
  std::mt19937 random(1);
  std::normal_distribution<float> noise;
  std::vector<Eigen::VectorXf> smooth, values;
  for (const int64_t frame : frames) {
    smooth.emplace_back(Eigen::VectorXf::LinSpaced(200, -1, 1) * 0.3F * static_cast<float>(frame));
    values.emplace_back(smooth.back().unaryExpr([&](float own) { return own + noise(random); }));
  }
  const std::vector<Eigen::VectorXf> trend = trendOf(frames, values);
  for (size_t i = 0; i < frames.size(); ++i)
    EXPECT_LT((trend[i] - smooth[i]).norm() / std::sqrt(200.0), 0.45);
}

}  // namespace
}  // namespace warpix::testing
