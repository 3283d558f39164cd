#include "Common/Image/PixelConversion.h"

#include <gmock/gmock.h>

#include <algorithm>

#include "Common/Base/Error.h"

namespace warpix {
namespace {

Image onePixel(const std::vector<uint8_t>& channels, bool isColour) {
  Image image({{.dimension = 2}, PixelType::UInt8, static_cast<int>(channels.size()), isColour});
  std::ranges::copy(channels, image.values<uint8_t>().begin());
  return image;
}

float greyOf(const std::vector<uint8_t>& channels) {
  return scalarImageOf(onePixel(channels, true), "a.png").values<float>()[0];
}

TEST(Luminance, WeighsColoursAndMultipliesByAlpha) {
  EXPECT_FLOAT_EQ(greyOf({100, 10, 200}), 21.25F + 7.154F + 14.42F);
  EXPECT_FLOAT_EQ(greyOf({50, 50, 50, 255}), 50 * 255);
  EXPECT_FLOAT_EQ(greyOf({7, 3}), 21);
}

TEST(Luminance, SharesAScalarImageAndRefusesVectors) {
  const Image scalar = onePixel({1}, false);
  EXPECT_EQ(scalarImageOf(scalar, "a.mha").storage(), scalar.storage());
  EXPECT_THAT(
      [] {
        scalarImageOf(onePixel({1, 2}, false), "field.mha");
      },
      ::testing::ThrowsMessage<Error>(::testing::HasSubstr("field.mha has 2 channels")));
}

}  // namespace
}  // namespace warpix
