#include <tiffio.h>

#include "Common/Base/Parallel.h"
#include "Common/IO/ImageStream.h"
#include "Common/IO/Levels.h"
#include "Common/Image/GridTags.h"
#include "Testing/Support/Environment.h"
#include "Testing/Unit/Common/IO/ImageTesting.h"

namespace warpix::testing::io {
namespace {

namespace fs = std::filesystem;
using enum PixelType;
using ::testing::DoubleNear;
using ::testing::ElementsAre;
using ::testing::FieldsAre;

using TiffParts = ImageFile;

Geometry gridOf(int dimension, const Index& size) { return {.dimension = dimension, .size = size}; }

// A page of bytes for each image, by libtiff alone, at two pixels a centimetre.
void writeTiles(const fs::path& path, const std::vector<Image>& pages, int orientation = 1) {
  constexpr int side = 16;
  TIFF* tiff = TIFFOpen(path.c_str(), "w");
  for (const Image& page : pages) {
    const int width = static_cast<int>(page.geometry().size[0]),
              height = static_cast<int>(page.geometry().size[1]);
    for (const auto& [tag, value] : {std::pair(TIFFTAG_IMAGEWIDTH, width),
                                     {TIFFTAG_IMAGELENGTH, height},
                                     {TIFFTAG_BITSPERSAMPLE, 8},
                                     {TIFFTAG_PHOTOMETRIC, PHOTOMETRIC_MINISBLACK},
                                     {TIFFTAG_COMPRESSION, COMPRESSION_LZW},
                                     {TIFFTAG_ORIENTATION, orientation},
                                     {TIFFTAG_RESOLUTIONUNIT, RESUNIT_CENTIMETER},
                                     {TIFFTAG_TILEWIDTH, side},
                                     {TIFFTAG_TILELENGTH, side}})
      TIFFSetField(tiff, tag, value);
    for (const int tag : {TIFFTAG_XRESOLUTION, TIFFTAG_YRESOLUTION}) TIFFSetField(tiff, tag, 2.0);
    for (int top = 0; top < height; top += side) {
      for (int left = 0; left < width; left += side) {
        const Image tile = noise({gridOf(2, {side, side, 1, 1, 1}), UInt8});
        paste(
            crop(page, {{left, top}, {std::min(side, width - left), std::min(side, height - top), 1, 1, 1}}),
            {}, tile);
        TIFFWriteTile(tiff, tile.bytes().data(), left, top, 0, 0);
      }
    }
    TIFFWriteDirectory(tiff);
  }
  TIFFClose(tiff);
}

void expectRegionsOf(const Image& whole, const Source& source) {
  parallelFor(60, 1, [&](int64_t begin, int64_t end) {
    for (int64_t seed = begin; seed < end; ++seed) {
      std::mt19937 random(seed);
      Region region;
      for (int axis = 0; axis < whole.geometry().dimension; ++axis) {
        region.start[axis] = static_cast<int64_t>(random() % whole.geometry().size[axis]);
        region.size[axis] =
            1 + static_cast<int64_t>(random() % (whole.geometry().size[axis] - region.start[axis]));
      }
      EXPECT_TRUE(haveSamePixels(source.read(region), crop(whole, region))) << seed;
    }
  });
}

TEST_F(TiffParts, RegionsOfStripsComeFromSeveralThreads) {
  for (const ImageInfo& info :
       {ImageInfo{gridOf(4, {37, 34, 3, 2, 1}), Int16, 2}, ImageInfo{gridOf(3, {1500, 70, 2, 1, 1}), Float32},
        ImageInfo{gridOf(2, {37, 34, 1, 1, 1}), UInt8, 3, true}}) {
    for (const bool compress : {false, true}) {
      writeImage(noise(info), folder / "a.tif", compress);
      expectRegionsOf(noise(info), openImage(folder / "a.tif"));
    }
  }
}

TEST_F(TiffParts, RegionsOfTilesAgreeWithTheWholeInEveryOrientation) {
  for (int orientation = 1; orientation <= 8; ++orientation) {
    writeTiles(folder / "a.tif", {noise({gridOf(2, {70, 45, 1, 1, 1}), UInt8})}, orientation);
    expectRegionsOf(readImage(folder / "a.tif"), openImage(folder / "a.tif"));
  }
}

TEST_F(TiffParts, ALevelCoversTheSameGround) {
  const Image quarter = noise({gridOf(2, {20, 12, 1, 1, 1}), UInt8});
  writeTiles(folder / "a.tif", {noise({gridOf(2, {80, 48, 1, 1, 1}), UInt8}), quarter});
  const Source slide = openImage(folder / "a.tif");
  ASSERT_EQ(slide.levelCount(), 2);
  const Source level = slide.atLevel(1);
  expectRegionsOf(quarter, level);
  EXPECT_THAT(level.info().geometry.spacing, ElementsAre(20, 20, 1, 1, 1));
  EXPECT_THAT(level.info().geometry.origin, ElementsAre(7.5, 7.5, 0, 0, 0));
}

TEST_F(TiffParts, ALevelWithARoundedSizeKeepsItsWholeFactor) {
  std::vector<Image> pages;
  for (const auto& [width, height] : {std::pair(163, 101), {82, 51}, {20, 12}, {12, 7}})
    pages.push_back(noise({gridOf(2, {width, height, 1, 1, 1}), UInt8}));
  writeTiles(folder / "a.tif", pages);
  const std::vector<ImageInfo> levels = openImage(folder / "a.tif").levelInfos();
  ASSERT_EQ(levels.size(), 4);
  EXPECT_THAT(levels[1].geometry.spacing, ElementsAre(10, 10, 1, 1, 1));
  EXPECT_THAT(levels[2].geometry.spacing, ElementsAre(40, 40, 1, 1, 1));
  EXPECT_THAT(levels[2].geometry.origin, ElementsAre(17.5, 17.5, 0, 0, 0));
  EXPECT_NEAR(levels[3].geometry.spacing[0] * 12, 40 * 20, 1e-9);
}

TEST_F(TiffParts, PartsInAnyOrderMakeTheSameFile) {
  std::mt19937 random(1);
  for (const ImageInfo& info : {ImageInfo{gridOf(4, {1100, 300, 2, 2, 1}), Int16, 2},
                                ImageInfo{gridOf(2, {601, 1050, 1, 1, 1}), UInt8, 3, true}}) {
    const Image image = noise(info), expected(info);
    for (const auto& [name, compresses] :
         {std::pair("a.tif", false), {"a.tif", true}, {"a.ome.tif", false}, {"a.ome.tif", true}}) {
      std::ranges::fill(expected.bytes(), std::byte{});
      ImageStream stream(info, folder / name, {.compresses = compresses});
      for (int trial = 0; trial < 12; ++trial) {
        Region region;
        Index target{};
        for (int axis = 0; axis < info.geometry.dimension; ++axis) {
          region.size[axis] = 1 + static_cast<int64_t>(random() % info.geometry.size[axis]);
          target[axis] = static_cast<int64_t>(random() % (info.geometry.size[axis] - region.size[axis] + 1));
        }
        stream.write(crop(image, region), target);
        paste(crop(image, region), target, expected);
      }
      stream.commit();
      EXPECT_TRUE(haveSamePixels(readImage(folder / name), expected)) << name;
      const std::string fromParts = readText(folder / name);
      writeImage(expected, folder / name, compresses);
      EXPECT_TRUE(fromParts == readText(folder / name)) << name << compresses;
    }
  }
}

// No tile is whole before the second half of the columns, by when more waits than the memory takes.
TEST_F(TiffParts, ThinPartsComeFromSeveralThreads) {
  const Image image = noise({gridOf(3, {1024, 2048, 5, 1, 1}), Float64});
  ImageStream stream(image.info(), folder / "a.ome.tif");
  for (const int64_t half : {0, 1}) {
    parallelFor(32, 1, [&](int64_t begin, int64_t end) {
      for (int64_t at = begin; at < end; ++at) {
        const Region columns{{32 * at + 16 * half}, {16, 2048, 5, 1, 1}};
        stream.write(crop(image, columns), columns.start);
      }
    });
  }
  stream.commit();
  EXPECT_TRUE(haveSamePixels(readImage(folder / "a.ome.tif"), image));
}

TEST(PyramidLevels, SlicesAreHalvedOnceTheyAreAsThinAsPixels) {
  Geometry grid = gridOf(3, {1025, 600, 9, 1, 1});
  grid.spacing[2] = 2;
  const std::vector<PyramidLevel> levels = pyramidLevelsOf({grid}, true);
  ASSERT_EQ(levels.size(), 4);
  EXPECT_THAT(levels[1].info.geometry.size, ElementsAre(513, 300, 9, 1, 1));
  EXPECT_THAT(levels[2].info.geometry.size, ElementsAre(257, 150, 5, 1, 1));
  EXPECT_THAT(levels[2].info.geometry.origin, ElementsAre(1.5, 1.5, 1, 0, 0));
}

TEST(PyramidLevels, ABoxGivesItsMeanOrItsCommonestLabel) {
  const Image image({gridOf(3, {3, 2, 2, 1, 1}), Int16});
  std::ranges::copy(std::array<int16_t, 12>{-90, 4, 10, 4, 2, 20, 2, 4, 20, 1, 0, 50},
                    image.values<int16_t>().begin());
  EXPECT_THAT(valuesOf(halved(image, {2, 2, 2, 1, 1}, false)), ElementsAre(-9, 25));
  EXPECT_THAT(valuesOf(halved(image, {2, 2, 2, 1, 1}, true)), ElementsAre(4, 20));
}

TEST_F(TiffParts, PlanesThatTheMemoryCannotKeepAreNotDecodedAgainAndAgain) {
  ScopedEnvironment environment;
  environment.set("WARPIX_HOST_MEMORY", "1M");
  const Image volume = noise({gridOf(3, {200, 150, 6, 1, 1}), UInt16});
  writeImage(volume, folder / "a.tif", true);
  const Source source = openImage(folder / "a.tif");
  for (int64_t x = 0; x < 30; x += 10) source.read({{x}, {10, 10, 6, 1, 1}});
  fs::remove(folder / "a.tif");
  const Region block{{70, 90}, {61, 50, 6, 1, 1}};
  EXPECT_TRUE(haveSamePixels(source.read(block), crop(volume, block)));
}

TEST_F(TiffParts, AStripIsDecodedOnceAndOnlyOnDemand) {
  const Image image = noise({gridOf(3, {37, 34, 2, 1, 1}), UInt8});
  writeImage(image, folder / "a.tif", true);
  const Source source = openImage(folder / "a.tif");
  source.read({});
  fs::remove(folder / "a.tif");
  const Region sameStrip{{5, 20}, {9, 9, 1, 1, 1}};
  EXPECT_TRUE(haveSamePixels(source.read(sameStrip), crop(image, sameStrip)));
  EXPECT_THROW(source.read({{0, 0, 1}}), Error);
}

TEST_F(TiffParts, AFoldersPlanesAreReadOnDemand) {
  const Image plane = noise({gridOf(2, {37, 34, 1, 1, 1}), UInt16});
  for (const char* name : {"1.png", "2.png"}) writeImage(plane, folder / name);
  const Source source = openImage(folder.path());
  fs::remove(folder / "1.png");
  EXPECT_EQ(valuesOf(source.read({{0, 0, 1}, plane.geometry().size})), valuesOf(plane));
}

TEST_F(TiffParts, TheCallerChoosesBetweenIndicesAndColours) {
  const std::array<uint16_t, 2> red{0, 60000}, green{0, 300}, blue{0, 0};
  TIFF* tiff = TIFFOpen((folder / "a.tif").c_str(), "w");
  TIFFSetField(tiff, TIFFTAG_IMAGEWIDTH, 2);
  TIFFSetField(tiff, TIFFTAG_IMAGELENGTH, 1);
  TIFFSetField(tiff, TIFFTAG_BITSPERSAMPLE, 1);
  TIFFSetField(tiff, TIFFTAG_PHOTOMETRIC, PHOTOMETRIC_PALETTE);
  TIFFSetField(tiff, TIFFTAG_COLORMAP, red.data(), green.data(), blue.data());
  uint8_t row = 0b1000'0000;
  TIFFWriteScanline(tiff, &row, 0, 0);
  TIFFClose(tiff);
  EXPECT_THAT(valuesOf(readImage(folder / "a.tif", {.labels = true})), ElementsAre(1, 0));
  EXPECT_THAT(valuesOf(readImage(folder / "a.tif", {.labels = false})), ElementsAre(60000, 300, 0, 0, 0, 0));
}

TEST_F(TiffParts, TagsTellHowItkStackedAHyperstack) {
  Geometry grid = gridOf(3, {5, 4, 2, 1, 1});
  grid.spacing = {0.5, 0.25, 3, 1, 1};
  writeImage(noise({grid, UInt8, 2}), folder / "a.tif");
  const GridTags tags = tagsOf(readImageInfo(folder / "a.tif").geometry);
  EXPECT_THAT(tags.itk.value().spacing, ElementsAre(0.5, 0.25, 1, 1, 1));
  EXPECT_THAT(tags.itk52.value().size, ElementsAre(5, 4, 4, 1, 1));
  EXPECT_THAT(tags.itk52Slices,
              ElementsAre(FieldsAre(0, 0), FieldsAre(0, 1), FieldsAre(1, 0), FieldsAre(1, 1)));
}

// ITK 5.2 mirrors the stored columns of orientation 6, whose first row is the picture's right edge.
TEST_F(TiffParts, TagsTellWhereItkPutATurnedPicture) {
  writeTiles(folder / "a.tif", {noise({gridOf(2, {70, 45, 1, 1, 1}), UInt8})}, ORIENTATION_RIGHTTOP);
  const Geometry old = tagsOf(readImageInfo(folder / "a.tif").geometry).itk52.value();
  const int64_t column = 10, row = 3;
  EXPECT_THAT(old.cropped({{44 - row, column}}).origin,
              ElementsAre(DoubleNear(5 * (69 - column), 1e-9), DoubleNear(5 * row, 1e-9), 0, 0, 0));
}

}  // namespace
}  // namespace warpix::testing::io
