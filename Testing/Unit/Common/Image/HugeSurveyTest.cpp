#include <gtest/gtest.h>

#include <atomic>

#include "Common/Image/Background.h"
#include "Common/Image/Regions.h"

namespace warpix::testing {
namespace {

// A frame one voxel wide, of 200 and 100 in two channels, around zeros. It counts what is read of it.
class Framed final : public ImageSource {
 public:
  explicit Framed(const Geometry& grid) : info_{grid, PixelType::UInt8, 2} {}

  const ImageInfo& info(int /*level*/) const override { return info_; }
  Image read(const Region& region, int /*level*/) const override {
    const Geometry& grid = info_.geometry;
    Image part({grid.cropped(region), PixelType::UInt8, 2});
    for (int64_t number = 0; number < region.voxelCount(); ++number) {
      const Index voxel = voxelOf(region, number);
      bool isFrame = false;
      for (int axis = 0; axis < grid.dimension; ++axis) isFrame |= voxel[axis] % (grid.size[axis] - 1) == 0;
      part.values<uint8_t>()[2 * number] = isFrame ? 200 : 0;
      part.values<uint8_t>()[2 * number + 1] = isFrame ? 100 : 0;
    }
    voxelsRead += region.voxelCount();
    return part;
  }

  mutable std::atomic<int64_t> voxelsRead = 0;

 private:
  ImageInfo info_;
};

TEST(Background, OfAHugeImageComesFromAFewPatchesThatReachItsBorders) {
  for (const Geometry& grid : {Geometry{2, {30001, 20003, 1, 1, 1}}, Geometry{3, {1001, 900, 777, 1, 1}},
                               Geometry{3, {20001, 9000, 7, 1, 1}}}) {
    const auto pixels = std::make_shared<Framed>(grid);
    EXPECT_EQ(backgroundOf(Source(pixels, "huge"), grid.dimension), (std::vector<double>{200, 100}));
    EXPECT_LT(pixels->voxelsRead, 20'000);
  }
}

}  // namespace
}  // namespace warpix::testing
