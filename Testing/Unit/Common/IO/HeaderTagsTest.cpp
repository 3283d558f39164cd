#include "Common/IO/Units.h"
#include "Common/Image/GridTags.h"
#include "Testing/Unit/Common/IO/ImageTesting.h"

namespace warpix::testing::io {
namespace {

using ::testing::DoubleNear;
using ::testing::Optional;

using HeaderTags = ImageFile;

const std::string nrrdStart = "NRRD0004\ntype: uchar\ndimension: 3\nsizes: 2 2 1\nencoding: raw\n";
const std::string inMicrons =
    "space: LPS\nspace directions: (25,0,0) (0,25,0) (0,0,50)\nspace origin: (500,0,0)\n"
    "space units: \"um\" \"um\" \"um\"\n";

TEST(Units, AreKnownInEverySpelling) {
  for (const char* name : {"um", " Microns", "\xB5m", "\xC2\xB5m", "\xCE\xBCm", "\\u00B5m", "micrometre"})
    EXPECT_THAT(millimetresPer(name), Optional(1e-3)) << name;
  for (const char* name : {"\xC5", "\xC3\x85ngstr\xC3\xB6ms"})
    EXPECT_THAT(millimetresPer(name), Optional(1e-7));
  EXPECT_THAT(secondsPer("msecs"), Optional(1e-3));
  for (const char* name : {"", "pixel", "ms", "min"}) EXPECT_FALSE(millimetresPer(name)) << name;
  EXPECT_FALSE(secondsPer("m"));
}

TEST_F(HeaderTags, SayWhereAFileIsSilent) {
  const auto stated = [](const std::filesystem::path& path) {
    const Geometry grid = readImageInfo(path).geometry;
    return std::pair(tagsOf(grid).statesVoxelSize, tagsOf(grid).statesAxes);
  };
  EXPECT_EQ(stated(metaImage("")), std::pair(false, false));
  EXPECT_EQ(stated(metaImage("ElementSpacing = 1 1")), std::pair(true, false));
  EXPECT_EQ(stated(metaImage("ElementSize = 1 2\nOrientation = 1 0 0 1")), std::pair(true, true));
  EXPECT_EQ(stated(saved("a.nrrd", nrrdStart + "\nabcd")), std::pair(false, false));
  EXPECT_EQ(stated(saved("a.nrrd", nrrdStart + "spacings: 1 1 1\n\nabcd")), std::pair(true, false));
  EXPECT_EQ(stated(saved("a.nrrd", nrrdStart + inMicrons + "\nabcd")), std::pair(true, true));
  EXPECT_EQ(stated(saved("a.nii", NiftiBytes({2}, 2, false).put<char>(352, {1, 2}).bytes())),
            std::pair(true, false));
  for (const auto& [name, hasSize] :
       {std::pair{"a.png", true}, {"a.vtk", true}, {"a.jpg", false}, {"a.bmp", false}}) {
    writeImage(noise({tilted(2), PixelType::UInt8}), folder / name);
    EXPECT_EQ(stated(folder / name), std::pair(hasSize, false)) << name;
  }
}

TEST_F(HeaderTags, AGridInItkNumbersKeepsThemAndClaimsNoFalseUnit) {
  const Image read = readImage(saved("in.nrrd", nrrdStart + inMicrons + "\nabcd"));
  const Image image = read.withGeometry(itkFormOf(read.geometry()));
  ASSERT_EQ(image.geometry().spacing[0], 25);
  for (const char* name : {"a.nrrd", "a.mha"}) {
    const Geometry back = roundTrip(image, name).geometry();
    expectSamePlace(back, read.geometry());
    expectSamePlace(itkFormOf(back), image.geometry());
  }
  expectSamePlace(roundTrip(image, "a.nii").geometry(), image.geometry());
  constexpr size_t units = 123;
  EXPECT_EQ(readText(folder / "a.nii")[units], 0);
  EXPECT_FALSE(writeImage(image, folder / "a.mrc"));
  expectSamePlace(itkFormOf(readImageInfo(folder / "a.mrc").geometry), image.geometry());
}

TEST_F(HeaderTags, NiftiCodesOfZeroYieldToAGridThatNeedsAMatrix) {
  const Geometry grid = withTags(tilted(3), {.forms = NiftiForms{0, 0}});
  expectSamePlace(roundTrip(noise({grid}), "a.nii").geometry(), grid);
}

TEST_F(HeaderTags, MinutesBecomeSecondsInNifti) {
  Geometry grid = tilted(4);
  grid.spacing[3] = 120;
  const Geometry back = roundTrip(noise({withTags(grid, {.time = TimeAxis{3, 60}})}), "a.nii").geometry();
  EXPECT_EQ(back.spacing[3], 120);
  EXPECT_THAT(tagsOf(back).time.value_or(TimeAxis{}).secondsPerUnit, Optional(DoubleNear(1, 0)));
}

}  // namespace
}  // namespace warpix::testing::io
