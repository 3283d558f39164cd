// The parts of the robust start, on miniatures with a known map between them.

#include "Components/Starts/Descriptors.h"
#include "Components/Starts/Refinement.h"
#include "Components/Starts/Rotations.h"
#include "Components/Transforms/AffineForms.h"
#include "OpenCL/OpenCLSetup.h"
#include "Testing/Support/RandomTransforms.h"
#include "Testing/Support/ReferenceImage.h"
#include "Testing/Support/TestBackends.h"
#include "Toolkit/Access.h"

namespace warpix::testing {
namespace {

// The second is larger, has its contrast reversed, and shows the first's point x at map(x).
MiniaturePair pairUnder(const AffineMap& map, int dimension, int64_t side) {
  RandomTransforms random(dimension);
  std::vector<Vector> waves;
  waves.reserve(9);
  for (int i = 0; i < 9; ++i) waves.push_back(random.vector(dimension, 0.6));
  const auto view = [&](int64_t length, const AffineMap& toTexture, double sign) {
    const Geometry grid{.dimension = dimension, .size = {length, length, dimension == 3 ? length : 1, 1, 1}};
    const ReferenceImage image(grid, [&](const Vector& index) {
      double sum = 0;
      for (const Vector& wave : waves) sum += std::sin(wave.dot(toTexture(index)) + 50 * wave[0]);
      return sign * sum / 2;
    });
    return Miniature{grid, {image.values.begin(), image.values.end()}};
  };
  return {view(side, {}, 1), view(side + 8, map.inverse(), -1)};
}

AffineMap about(const Vector& from, const Matrix& linear, const Vector& to) {
  return {linear, to - linear * from};
}

Vector middleOf(int64_t side, int dimension) {
  return Vector(1, 1, dimension - 2, 0) * static_cast<double>(side - 1) / 2;
}

class Starts : public OnBothBackends {
 protected:
  static void expectMatch(Backend& backend, int dimension) {
    const Vector place = middleOf(16, dimension), partner = middleOf(24, dimension) + Vector(3, -3, 0, 0);
    const Matrix rotation = turn(0, 1, 2) * (dimension == 3 ? turn(1, 2, 1) : Matrix::Identity().eval());
    const std::vector<Vector> found =
        nearestPlaces(backend, pairUnder(about(place, rotation, partner), dimension, 16), {{place}},
                      {{Matrix::Identity(), rotation}});
    ASSERT_EQ(found.size(), 2U);
    EXPECT_LT((found[1] - partner).norm(), 0.5);
  }

  static void expectRefined(Backend& backend, int dimension, LinearKind kind, const Matrix& linear) {
    const Vector from = middleOf(16, dimension), to = middleOf(24, dimension);
    const AffineMap truth = about(from, linear, to + Vector(0.9, -0.7, 0, 0));
    const Candidates found =
        refined(backend, pairUnder(truth, dimension, 16), kind,
                {{about(from, Matrix::Identity(), to), "near"}, {about(from, turn(0, 1, 2), to), "wrong"}});
    EXPECT_LT((found[0].map(from) - truth(from)).norm(), 0.05);
    EXPECT_LT((found[0].map.linear - linear).norm(), 0.02);
    EXPECT_GT(found[0].score, 0.9);
    EXPECT_LT(found[1].score, 0.7);
  }
};
WARPIX_ON_BOTH_BACKENDS(Starts);

TEST_P(Starts, DescriptorsFindATurnedPlace) {
  for (const int dimension : {2, 3}) expectMatch(backend(), dimension);
}

TEST_P(Starts, RefinementReachesANearPoseAndScoresAWrongOneLow) {
  for (const int dimension : {2, 3}) {
    expectRefined(backend(), dimension, LinearKind::Translation, Matrix::Identity());
    expectRefined(backend(), dimension, LinearKind::Euler, turn(0, 1, 0.1));
    expectRefined(backend(), dimension, LinearKind::Affine,
                  turn(0, 1, -0.1) * Vector(1.03, 1, 1, 1).asDiagonal());
  }
}

// The oclgrind test runs this too, and reads the log.
TEST_P(Starts, EveryKernelOnSmallImages) {
  if (const char* folder = std::getenv("WARPIX_TEST_LOG_FOLDER")) CreateOpenCLLogger("starts", folder);
  const Device device(GetParam() == BackendKind::Native ? "native" : openclDeviceChoice());
  expectMatch(backendOf(device), 2);
  expectRefined(backendOf(device), 2, LinearKind::Euler, turn(0, 1, 0.1));
}

TEST(Rotations, SpreadLeavesNoWideGap) {
  const std::vector<Matrix> rotations = uniformRotations(600, 3);
  RandomTransforms random(1);
  for (int i = 0; i < 50; ++i) {
    const Vector angles = random.vector(3, 3.14);
    const Matrix sought = turn(0, 1, angles[0]) * turn(1, 2, angles[1]) * turn(2, 0, angles[2]);
    double cosine = -1;
    for (const Matrix& rotation : rotations)
      cosine = std::max(cosine, rotation.cwiseProduct(sought).sum() / 2 - 1);
    EXPECT_GT(cosine, std::cos(0.45));
  }
}

}  // namespace
}  // namespace warpix::testing
