// Devices, and the images and matrices on them.

#include <limits>
#include <numeric>
#include <random>

#include "Common/Image/PixelType.h"
#include "OpenCL/DeviceInfo.h"
#include "OpenCL/OpenCLSetup.h"
#include "Testing/Support/Environment.h"
#include "Testing/Support/ScratchFolder.h"
#include "Testing/Support/TestDevices.h"
#include "warpix/Arithmetic.h"
#include "warpix/DeviceMatrix.h"

namespace warpix::testing {
namespace {

using ::testing::Each;
using ::testing::ElementsAre;

template <class T>
std::vector<T> copyOf(const DeviceImage& image) {
  return {image.values<T>().begin(), image.values<T>().end()};
}

TEST(DeviceNames, AreMetOrRefused) {
  EXPECT_TRUE(Device("native").isNative());
  EXPECT_FALSE(Device(Device::choices().front()).isNative());
  EXPECT_EQ(Device::choices().back(), "native");
  EXPECT_THAT([] { Device("gpu:99"); }, refusesWith("Cannot use the device \"gpu:99\""));
  EXPECT_THAT([] { Device("cuda"); }, refusesWith("auto, native, gpu"));
  ScopedEnvironment environment;
  environment.set("WARPIX_DEVICE", "opencl-cpu:99");
  EXPECT_THAT([] { Device(); }, refusesWith("WARPIX_DEVICE=opencl-cpu:99"));
  EXPECT_TRUE(Device("native").isNative());
}

TEST(DeviceNames, LeadToTheCpuWithoutADriver) {
  if (!isInFreshProcess(
          {{"OCL_ICD_VENDORS", "/nonexistent"}, {"WARPIX_DEVICE", ""}, {"WARPIX_REQUIRE_DEVICE", ""}}))
    return;
  EXPECT_TRUE(Device().isNative());
  EXPECT_THAT(Device::choices(), ElementsAre("native"));
  ScopedEnvironment environment;
  environment.set("WARPIX_REQUIRE_DEVICE", "1");
  EXPECT_THAT([] { Device(); }, refusesWith("WARPIX_REQUIRE_DEVICE=1 forbids"));
}

class DeviceImages : public OnBothDevices {
 protected:
  void expectTransfers(int64_t uploads, int64_t downloads) const {
    EXPECT_EQ(device_.transfers().uploads, device_.isNative() ? 0 : uploads);
    EXPECT_EQ(device_.transfers().downloads, device_.isNative() ? 0 : downloads);
  }
};
WARPIX_ON_BOTH_BACKENDS(DeviceImages);

TEST_P(DeviceImages, CopyOnlyWhenTheOtherSideAsks) {
  DeviceImage image(device_, {7, 5, 3});
  const DeviceImage zeros(device_, {7, 5, 3});
  image.fill(3);
  EXPECT_EQ(image.isCurrentOnDevice(), device_.isNative());
  expectTransfers(0, 0);

  const DeviceImage result = multiply(add(image, zeros), image);
  EXPECT_EQ(result.isCurrentOnHost(), device_.isNative());
  EXPECT_EQ(image.pixel({6, 4, 2}), 3);
  expectTransfers(1, 0);

  EXPECT_EQ(result.pixel({6, 4, 2}), 9);
  EXPECT_THAT(copyOf<float>(result), Each(9));
  EXPECT_TRUE(result.isCurrentOnHost() && result.isCurrentOnDevice());
  expectTransfers(1, 1);

  image.setPixel({1, 2, 1}, 5);
  DeviceImage difference = subtract(result, image);
  EXPECT_EQ(difference.values<float>()[35 + 14 + 1], 4);
  expectTransfers(2, 2);

  // Filling does not need the old pixels.
  difference = add(image, image);
  difference.fill(-1);
  EXPECT_THAT(copyOf<float>(difference), Each(-1));
  expectTransfers(2, 2);
  EXPECT_EQ(device_.transfers().uploadedBytes, device_.isNative() ? 0 : 2 * 105 * 4);
}

TEST_P(DeviceImages, GoToAndFromFiles) {
  const ScratchFolder folder;
  DeviceImage image(
      device_,
      {{.dimension = 2, .size = {3, 2, 1, 1, 1}, .spacing = {0.5, 2, 1, 1, 1}}, PixelType::Int16, 2});
  std::iota(image.writableValues<int16_t>().begin(), image.writableValues<int16_t>().end(), -4);
  add(image, image).write(folder / "twice.mha");
  const DeviceImage back = DeviceImage::read(device_, folder / "twice.mha");
  EXPECT_EQ(back.geometry(), image.geometry());
  EXPECT_EQ(back.pixel({2, 1}, 1), 14);
}

// Long double holds every 64-bit integer, and so is exact wherever the result fits.
TEST_P(DeviceImages, ArithmeticSaturatesInEveryType) {
  for (int type = 0; type <= static_cast<int>(PixelType::Float64); ++type) {
    visitPixelType(static_cast<PixelType>(type), [&]<class T>(T) {
      using Limits = std::numeric_limits<T>;
      const T least = Limits::is_integer ? Limits::min() : T(-100),
              most = Limits::is_integer ? Limits::max() : T(99.5);
      const std::vector<T> edges{least, T(least / 2), T(0), T(1), T(3), T(most / 3), most};
      DeviceImage a(device_, {7, 7}, pixelTypeOf<T>()), b(device_, {7, 7}, pixelTypeOf<T>());
      for (int i = 0; i < 49; ++i)
        a.writableValues<T>()[i] = edges[i % 7], b.writableValues<T>()[i] = edges[i / 7];
      const auto expect = [&](const DeviceImage& result, auto exactly) {
        for (int i = 0; i < 49; ++i) {
          const long double exact =
              std::clamp<long double>(exactly(edges[i % 7], edges[i / 7]), Limits::lowest(), Limits::max());
          const auto error = static_cast<double>(std::abs(result.values<T>()[i] - exact));
          EXPECT_LE(error, Limits::epsilon() * std::abs(exact))
              << warpix::nameOf(pixelTypeOf<T>()) << ' ' << i;
        }
      };
      expect(add(a, b), std::plus<long double>());
      expect(subtract(a, b), std::minus<long double>());
      expect(multiply(a, b), std::multiplies<long double>());
    });
  }
}

// The oclgrind test runs this too, and reads the log.
TEST(ArithmeticKernel, StopsAtTheLastPixel) {
  if (const char* folder = std::getenv("WARPIX_TEST_LOG_FOLDER")) CreateOpenCLLogger("arithmetic", folder);
  DeviceImage image(Device(openclDeviceChoice()), {131});
  image.fill(3);
  EXPECT_THAT(copyOf<float>(multiply(image, image)), Each(9));
}

TEST(DeviceWithoutDoubles, StillAddsThem) {
  if (!isInFreshProcess({{"WARPIX_HIDE_FEATURES", "fp64"}})) return;
  const Device device(openclDeviceChoice());
  DeviceImage image(device, {3}, PixelType::Float64);
  image.fill(1 + 1e-12);
  const DeviceImage sum = add(image, image);
  EXPECT_EQ(sum.pixel({2}), 2 + 2e-12);
  EXPECT_EQ(sum.device(), device);
  EXPECT_EQ(device.transfers().uploads, 0);
}

TEST_P(DeviceImages, RefuseWrongShapesAndTypes) {
  DeviceImage image(device_, {4, 3}, PixelType::UInt8);
  EXPECT_THAT([&] { DeviceImage(device_, {1, 2, 3, 4, 5, 6}); }, refusesWith("1 to 5 axes, not 6"));
  EXPECT_THAT([&] { DeviceImage(device_, {4, 0}); }, refusesWith("cannot have 0 pixels"));
  EXPECT_THAT([&] { DeviceImage(device_, {1L << 40, 1L << 40}); }, refusesWith("fits in no memory"));
  EXPECT_THAT([&] { image.values<float>(); }, refusesWith("unsigned char, and were asked for as float"));
  EXPECT_THAT([&] { image.pixel({4, 0}); }, refusesWith("(4, 0) lies outside an image of 4x3"));
  EXPECT_THAT([&] { image.pixel({0, 0}, 1); }, refusesWith("no channel 1"));
  EXPECT_THAT([&] { image.fill(256); }, refusesWith("cannot hold 256"));
  EXPECT_THAT([&] { add(image, {device_, {3, 4}, PixelType::UInt8}); }, refusesWith("with 3x4 pixels"));
  EXPECT_THAT([&] { multiply(image, {device_, {4, 3}}); }, refusesWith("pixels of float"));
  EXPECT_THAT([&] { add(image, {Device("native"), image.info()}); }, refusesWith("moveTo()"));
}

using DeviceMatrices = OnBothDevices;
WARPIX_ON_BOTH_BACKENDS(DeviceMatrices);

int64_t offsetIn(const MatrixShape& shape, const MatrixPlace& place, const MatrixShape& box, int64_t item) {
  const int64_t column = item % box.columns, row = item / box.columns % box.rows,
                slice = item / box.columns / box.rows;
  return ((place.slice + slice) * shape.rows + place.row + row) * shape.columns + place.column + column;
}

TEST_P(DeviceMatrices, CopyRectanglesBothWays) {
  std::mt19937 random(6);
  const auto upTo = [&](int64_t most) { return std::uniform_int_distribution<int64_t>(0, most)(random); };
  for (int trial = 0; trial < 40; ++trial) {
    const MatrixShape shape{1 + upTo(8), 1 + upTo(70), 1 + upTo(trial % 3)};
    DeviceMatrix matrix(device_, shape, PixelType::Int16,
                        trial % 2 == 0 ? MatrixLayout::Packed : MatrixLayout::Pitched);
    std::vector<int16_t> model(shape.count());
    for (const bool writes : {true, true, false}) {
      const MatrixShape box{upTo(shape.rows), upTo(shape.columns), 1 + upTo(shape.slices - 1)};
      const RectangleCopy copy{
          box,
          {upTo(shape.rows - box.rows), upTo(shape.columns - box.columns), upTo(shape.slices - box.slices)},
          {upTo(2), upTo(3), upTo(1)},
          {box.rows + 2, box.columns + 3, box.slices + 1}};
      std::vector<int16_t> host(copy.hostShape.count());
      for (int16_t& value : host) value = static_cast<int16_t>(1 + upTo(30000));
      std::vector<int16_t> expected = host;
      for (int64_t item = 0; item < box.count(); ++item) {
        int16_t& inHost = expected[offsetIn(copy.hostShape, copy.inHost, box, item)];
        int16_t& inMatrix = model[offsetIn(shape, copy.inMatrix, box, item)];
        writes ? inMatrix = inHost : inHost = inMatrix;
      }
      writes ? matrix.write<int16_t>(host, copy) : matrix.read<int16_t>(host, copy);
      ASSERT_EQ(host, expected);
      ASSERT_EQ(matrix.read<int16_t>(), model);
    }
    matrix.zero();
    EXPECT_THAT(matrix.read<int16_t>(), Each(0));
  }
}

TEST_P(DeviceMatrices, ArePitchedToTheAlignment) {
  const auto floats = static_cast<int64_t>(device_.isNative() ? 16 : openclDevice().alignment / 4);
  EXPECT_GE(floats, 16);
  EXPECT_EQ(DeviceMatrix(device_, {3, floats + 1}, PixelType::Float32, MatrixLayout::Pitched).pitch(),
            2 * floats);
  EXPECT_EQ(DeviceMatrix(device_, {3, floats}, PixelType::Float32, MatrixLayout::Pitched).pitch(), floats);
  EXPECT_EQ(DeviceMatrix(device_, {3, floats + 1}).pitch(), floats + 1);
}

TEST_P(DeviceMatrices, MayBeEmpty) {
  for (const MatrixShape shape : {MatrixShape{0, 0}, {0, 5}, {5, 0}, {2, 2, 0}}) {
    DeviceMatrix matrix(device_, shape, PixelType::Float32, MatrixLayout::Pitched);
    matrix.write(std::vector<float>());
    matrix.zero();
    EXPECT_TRUE(matrix.read<float>().empty());
    matrix.moveTo(Device("native"));
    EXPECT_EQ(matrix.shape(), shape);
  }
  EXPECT_EQ(device_.transfers().uploads + device_.transfers().downloads, 0);
}

TEST_P(DeviceMatrices, RefuseWrongShapesAndTypes) {
  DeviceMatrix matrix(device_, {2, 3});
  std::vector<float> four(4);
  EXPECT_THAT([&] { DeviceMatrix(device_, {-1, 3}); }, refusesWith("-1 rows"));
  EXPECT_THAT([&] { matrix.read<int>(); }, refusesWith("holds float, and the host's values are int"));
  EXPECT_THAT([&] { matrix.write(four); }, refusesWith("has 4 values, where 2 rows and 3 columns need 6"));
  EXPECT_THAT([&] { matrix.write<float>(four, {{2, 2}, {0, 2}}); }, refusesWith("does not fit in a matrix"));
  EXPECT_THAT([&] { matrix.read<float>(four, {{2, 2}, {}, {1, 0}}); }, refusesWith("the host's array"));
}

}  // namespace
}  // namespace warpix::testing
