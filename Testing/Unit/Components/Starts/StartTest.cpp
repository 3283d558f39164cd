// The parts of the robust start, on miniatures with a known map between them.

#include <gmock/gmock.h>

#include <random>

#include "Components/Inverses/BoxGrid.h"
#include "Components/Starts/NearestPlaces.h"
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

// With a length of at most 160.
Descriptors randomDescriptors(int64_t count, uint32_t seed) {
  Descriptors rows{{}, count, 2};
  rows.memory = nativeBackend().allocate(rows.bytes());
  std::mt19937 random(seed);
  std::generate_n(rows.firstWordOf(0), count * rows.words, [&] { return random() & 0x3F3F3F1F; });
  return rows;
}

int productOf(const Descriptors& one, int64_t first, const Descriptors& other, int64_t second) {
  const auto *own = reinterpret_cast<const uint8_t*>(one.firstWordOf(first)),
             *theirs = reinterpret_cast<const uint8_t*>(other.firstWordOf(second));
  int sum = 0;
  for (int word = 0; word < one.words; ++word) {
    for (int at = word * 4 * math::PanelWidth, end = at + 4; at < end; ++at) sum += own[at] * theirs[at];
  }
  return sum;
}

class Starts : public OnBothBackends {
 protected:
  static void expectMatch(Backend& backend, int dimension) {
    const Vector place = middleOf(17, dimension), partner = middleOf(24, dimension) + Vector(3, -3, 0, 0);
    const Matrix rotation = turn(0, 1, 2) * (dimension == 3 ? turn(1, 2, 1) : Matrix::Identity().eval());
    const std::vector<math::float4> found =
        nearestPlaces(backend, pairUnder(about(place, rotation, partner), dimension, 16),
                      std::vector(1, math::truncated(toFloat4(place))), {{Matrix::Identity(), rotation}});
    ASSERT_EQ(found.size(), 2U);
    EXPECT_LT((toVector(found[1]) - partner).norm(), 0.5);
  }

  // Rotated axes leave the miniature's corners outside the sheared image.
  static void expectMiniatureOfRamp(Backend& backend) {
    Geometry grid{.dimension = 2, .size = {30, 20, 1, 1, 1}};
    grid.direction[0][1] = 0.6;
    grid.direction[1][1] = 0.8;
    const ReferenceImage ramp(grid, [](const Vector& index) { return index[0] + 3 * index[1]; });
    Volume level{grid, backend.upload(std::vector<float>(ramp.values.begin(), ramp.values.end()))};
    const Miniature small =
        Subject(backend, grid, {}, [&](const ScheduledLevel&) { return level; }).miniature(2);
    std::vector<float> expected;
    forEachIndex({}, {small.grid.size[0] - 1, small.grid.size[1] - 1}, [&](const Index& voxel) {
      const Vector at = worldToIndex(grid)(indexToWorld(small.grid)(toVector(voxel)));
      const bool isInside = at[0] >= -0.5 && at[0] < 29.5 && at[1] >= -0.5 && at[1] < 19.5;
      expected.push_back(
          isInside ? static_cast<float>(std::clamp(at[0], 0.0, 29.0) + 3 * std::clamp(at[1], 0.0, 19.0))
                   : NAN);
    });
    EXPECT_THAT(small.values, ::testing::Pointwise(::testing::NanSensitiveFloatNear(1e-4F),
                                                   Miniature::of(small.grid, expected).values));
  }

  static void expectRefined(Backend& backend, int dimension, LinearKind kind, const Matrix& linear) {
    const Vector from = middleOf(16, dimension), to = middleOf(24, dimension);
    const AffineMap truth = about(from, linear, to + Vector(0.9, -0.7, 0, 0));
    const Candidates found =
        refined({backend, pairUnder(truth, dimension, 16)}, kind,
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

TEST_P(Starts, TheNearestDescriptorIsTheFirstWithTheGreatestProduct) {
  for (const auto& [soughtCount, knownCount] :
       {std::pair(80, 208), std::pair(16, math::KeyedCandidates + 30000)}) {
    const Descriptors sought = randomDescriptors(soughtCount, 1), known = randomDescriptors(knownCount, 2);
    // The last panel repeats the first, for ties.
    std::copy_n(known.firstWordOf(0), known.words * math::PanelWidth,
                known.firstWordOf(knownCount - math::PanelWidth));
    std::vector<int> expected(soughtCount);
    for (int i = 0; i < soughtCount; ++i) {
      for (int candidate = 0, best = 0; candidate < knownCount; ++candidate) {
        if (const int own = productOf(sought, i, known, candidate); own > best)
          std::tie(best, expected[i]) = std::pair(own, candidate);
      }
    }
    const auto stored = [](const Descriptors& own) {
      return Descriptors{backend().upload(nativeBackend().download<std::byte>(own.memory, own.bytes())),
                         own.count, own.words};
    };
    EXPECT_EQ(nearestDescriptors(backend(), 2, stored(sought), stored(known)), expected);
  }
}

TEST_P(Starts, PatchesScoreTheFourthPowerOfTheirCorrelation) {
  MiniaturePair pair = pairUnder(AffineMap::shift(Vector(5, 4, 3, 0)), 3, 24);
  for (size_t at = 0; at < pair.second.values.size(); at += 37) pair.second.values[at] = NAN;
  for (size_t at = 0; at < pair.first.values.size(); at += 11) pair.first.values[at] = NAN;
  // Halfway between voxels, and partly outside.
  const Index shift{10, 4, 3};
  double expected = 0;
  forEachIndex({}, {5, 5, 5}, [&](const Index& patch) {
    std::vector<double> both;
    forEachIndex({}, {3, 3, 3}, [&](Index at) {
      for (int axis = 0; axis < 3; ++axis) at[axis] += 4 * patch[axis];
      const double own = pair.first.values[offsetIn(pair.first.grid.size, at)];
      if (at[0] + shift[0] >= 31) return;
      double other = 0;
      forEachIndex({}, {1, 1, 1}, [&](const Index& tap) {
        const int64_t from = offsetIn(pair.second.grid.size, at) + offsetIn(pair.second.grid.size, shift);
        other += pair.second.values[from + offsetIn(pair.second.grid.size, tap)] / 8;
      });
      if (!std::isnan(own + other)) both.insert(both.end(), {own, other});
    });
    const int64_t count = std::ssize(both) / 2;
    if (count < 32) return;
    Eigen::Matrix2Xd values = Eigen::Map<Eigen::Matrix2Xd>(both.data(), 2, count);
    values.colwise() -= values.rowwise().mean().eval();
    const Eigen::Matrix2d moments =
        values.lazyProduct(values.transpose()) / count + 0.0025 * Eigen::Matrix2d::Identity();
    expected += static_cast<double>(count) / 64 * std::pow(moments(0, 1), 4) /
                std::pow(moments(0, 0) * moments(1, 1), 2);
  });
  const PatchedPair patched(backend(), pair);
  ASSERT_EQ(patched.patchCount(), 216);
  const PatchTotals totals =
      patched.fit({{AffineMap{}, AffineMap::shift(toVector(shift) + Vector(0.5, 0.5, 0.5, 0))}})[1];
  EXPECT_NEAR(totals(math::pairNumber(3, 3), math::FitScore), expected, 1e-3 * expected);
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
  expectMiniatureOfRamp(backendOf(device));
}

TEST(Descriptors, AreTheSameOnBothBackEndsButForRounding) {
  for (const int dimension : {2, 3}) {
    const Miniature image = pairUnder({}, dimension, 14).first;
    const auto bytesOn = [&](Backend& backend) {
      const int z = dimension - 2;
      const Descriptors own = describe(backend, image, {math::int4{7, 6, 8 * z}, math::int4{1, 13, 2 * z}},
                                       uniformRotations(7, dimension));
      std::vector<int8_t> bytes = backend.download<int8_t>(own.memory, own.bytes());
      return Eigen::Map<Eigen::VectorX<int8_t>>(bytes.data(), std::ssize(bytes)).cast<double>().eval();
    };
    const Eigen::VectorXd native = bytesOn(nativeBackend());
    EXPECT_NEAR(native.norm() / std::sqrt(7 * Descriptors::multiple), 235, 10);
    EXPECT_LT((bytesOn(openclBackend()) - native).norm(), 0.01 * native.norm());
  }
}

TEST(Rotations, TheNearestUndoesAnyStretch) {
  const Matrix rotation = turn(0, 1, 2) * turn(1, 2, 1), axes = turn(2, 0, 0.7);
  for (const double least : {1.0, 0.1, 1e-4, 1e-9, 0.0, -0.1}) {
    const Matrix stretch = axes * Vector(3, 1, least, 1).asDiagonal() * axes.transpose();
    EXPECT_LT((nearestRotation(rotation * stretch, 3) - rotation).norm(), 1e-10) << least;
  }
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
