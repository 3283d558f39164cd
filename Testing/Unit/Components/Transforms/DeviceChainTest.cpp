#include "Components/Transforms/DeviceChain.h"

#include "Common/Compute/Frames.h"
#include "Testing/Support/RandomTransforms.h"
#include "Testing/Unit/Components/Transforms/TransformTesting.h"

namespace warpix::testing {
namespace {

class DeviceChains : public ::testing::Test {
 protected:
  // Calls check(index) at random points of random chains, except where float may land beyond a jump.
  void forRandomPoints(bool withFields, const std::function<void(const Vector&)>& check) {
    int checked = 0;
    for (int seed = 0; seed < 100 && !HasFailure(); ++seed) {
      SCOPED_TRACE(seed);
      RandomTransforms random(seed);
      const Geometry scene = random.geometry(2 + seed % 2);
      // The scene, or a small tile of it.
      grid_ = seed % 4 < 2 ? scene : scene.cropped({{4, 5, seed % 2 * 3}, {4, 3, 1 + seed % 2 * 2, 1, 1}});
      chain_.emplace(random.chain(scene, seed % 6, withFields));
      placed_ = chain_->place(indexToWorld(grid_));
      for (int i = 0; i < 20; ++i) {
        const math::float4 index = toFloat4(worldToIndex(grid_)(random.pointIn(grid_)));
        bool nearJump = false;
        shift_ = math::chainShift(placed_.links.data(), linkCount(), chain_->nodes().data(), grid_.dimension,
                                  index, 1e-3F, &nearJump);
        if (nearJump) continue;
        check(toVector(index));
        ++checked;
      }
    }
    EXPECT_GT(checked, 1900);
  }

  int linkCount() const { return static_cast<int>(placed_.links.size()); }

  Geometry grid_;
  std::optional<DeviceChain> chain_;
  PlacedChain placed_;
  math::float4 shift_{};
};

TEST_F(DeviceChains, MapLikeTheExactChain) {
  forRandomPoints(true, [&](const Vector& index) {
    EXPECT_TRUE(isNear(placed_.unshifted(index) + toVector(shift_),
                       chain_->exact().map(indexToWorld(grid_)(index)), 1e-5));
  });
}

TEST_F(DeviceChains, KeepWithinTheirBounds) {
  const auto holds = [&](const math::Box& box, math::float4 at) {
    return math::isInsideBy(&box, grid_.dimension, at, -1e-4F);
  };
  forRandomPoints(true, [&](const Vector& index) {
    const math::Box indices{{}, toFloat4(Vector(toVector(grid_.size) - Vector::Ones()))};
    const math::Box shifts = chain_->reachOf(placed_, indices).shifts;
    EXPECT_TRUE(holds(shifts, shift_));
    // A link's nodes stay below 2.4 mm.
    EXPECT_LE(math::largestLane(shifts.high - shifts.low), 8 * linkCount());
    const math::Frame frame = frameOf(worldToIndex(grid_), placed_.unshifted);
    const Vector mapped = worldToIndex(grid_)(chain_->exact().map(indexToWorld(grid_)(index)));
    EXPECT_TRUE(holds(locateBounds(frame, indices, shifts), toFloat4(mapped)));
  });
}

TEST_F(DeviceChains, DifferentiateLikeTheExactChain) {
  constexpr double step = 1e-6;
  forRandomPoints(false, [&](const Vector& index) {
    const Matrix perWorld = worldToIndex(grid_).linear, linear = placed_.unshifted.linear * perWorld;
    const math::Matrix3 narrow = toMatrix3(perWorld);
    math::ChainProbe probe{};
    const math::Jet jet = math::chainJet(placed_.links.data(), linkCount(), chain_->nodes().data(), &narrow,
                                         grid_.dimension, toFloat4(index), &probe);
    const Vector point = indexToWorld(grid_)(index);
    const auto jacobianAt = [&](const Vector& offset) {
      return chain_->exact().spatialJacobian(point + offset);
    };
    for (int a = 0; a < grid_.dimension; ++a) {
      EXPECT_TRUE(isNear(linear.col(a) + toVector(jet.first[a]), jacobianAt(Vector::Zero()).col(a), 1e-5));
      const Matrix bend =
          (jacobianAt(step * Vector::Unit(a)) - jacobianAt(-step * Vector::Unit(a))) / (2 * step);
      for (int b = a; b < grid_.dimension; ++b)
        EXPECT_TRUE(isNear(toVector(jet.second[math::pairIndex(a, b)]), bend.col(b), 1e-5));
    }
  });
}

}  // namespace
}  // namespace warpix::testing
