#include <fstream>

#include "Common/IO/ImageStream.h"
#include "Common/Image/Regions.h"
#include "Common/Image/Source.h"
#include "Testing/Support/Environment.h"
#include "Testing/Unit/Common/IO/ImageTesting.h"

namespace warpix::testing::io {
namespace {

namespace fs = std::filesystem;
using namespace std::string_literals;
using enum PixelType;
using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::ThrowsMessage;

using ImageParts = ImageFile;

// The last is large enough to be decoded and inflated in several pieces.
std::vector<ImageInfo> kindsOfImage() {
  return {{tilted(2), UInt8, 3, true},
          {tilted(3), Int16},
          {tilted(4), Float64, 2},
          {tilted(5), UInt64},
          {{.dimension = 3, .size = {1100, 171, 3, 1, 1}}, Float32, 3}};
}

// Half of the axes are taken whole, so that rows merge in every way.
Region randomRegion(const Index& size, std::mt19937& random) {
  Region region{{}, size};
  for (int axis = 0; axis < maxAxes; ++axis) {
    if (random() % 2 == 0) continue;
    region.start[axis] = static_cast<int64_t>(random() % size[axis]);
    region.size[axis] = static_cast<int64_t>(1 + random() % (size[axis] - region.start[axis]));
  }
  return region;
}

void expectPartsOf(const Image& image, const Source& source) {
  std::mt19937 random(1);
  for (int trial = 0; trial < 12; ++trial) {
    const Region region = randomRegion(image.geometry().size, random);
    const Image part = source.read(region);
    EXPECT_TRUE(haveSamePixels(part, crop(image, region)));
    EXPECT_EQ(part.geometry(), source.info().geometry.cropped(region));
  }
}

TEST_F(ImageParts, EachLevelGivesItsOwn) {
  const std::vector levels{noise({{.dimension = 2, .size = {40, 30, 1, 1, 1}}}),
                           noise({{.dimension = 2, .size = {20, 15, 1, 1, 1}, .spacing = {2, 2, 1, 1, 1}}})};
  const Source source(levels, "a pyramid");
  ASSERT_EQ(source.levelCount(), 2);
  expectPartsOf(levels[0], source);
  expectPartsOf(levels[1], source.atLevel(1));
  EXPECT_EQ(source.atLevel(1).info().geometry, levels[1].geometry());
  EXPECT_THROW(source.atLevel(2), std::out_of_range);
}

TEST_F(ImageParts, PartsOfAFileAreThoseOfItsImage) {
  for (const ImageInfo& info : kindsOfImage()) {
    const Image image = noise(info);
    for (const std::string name :
         {"a.mha", "z.mha", "a.mhd", "a.nii", "z.nii.gz", "a.hdr", "b.nhdr", "z.nrrd"}) {
      SCOPED_TRACE(name + " " + info.geometry.sizeText());
      writeImage(image, folder / name, name.starts_with('z'));
      const Source source = openImage(folder / name);
      EXPECT_TRUE(source.readsParts() && !source.isInMemory());
      expectPartsOf(image, source);
    }
  }
}

TEST_F(ImageParts, OtherFormatsAreLoadedOnce) {
  const Image image = noise({tilted(3), Int16});
  writeImage(image, folder / "a.vtk");
  const Source source = openImage(folder / "a.vtk");
  EXPECT_FALSE(source.readsParts());
  const Source loaded = source.withGeometry(image.geometry()).loaded();
  EXPECT_TRUE(loaded.isInMemory());
  EXPECT_EQ(loaded.info().geometry, image.geometry());
  fs::remove(folder / "a.vtk");
  expectPartsOf(image, source);
  expectPartsOf(image, loaded);
}

TEST_F(ImageParts, PartsOfNiftiAreSwappedScaledAndInterleaved) {
  NiftiBytes nifti({3, 1, 1, 1, 2}, 4, true);
  nifti.put<int16_t>(68, {1007}).put<float>(112, {0.5, 10}).put<int16_t>(352, {2, 4, 6, 300, 302, 304});
  const Source source = openImage(saved("a.nii", nifti.bytes()));
  EXPECT_THAT(valuesOf(source.read({{1}, {2, 1, 1, 1, 1}})), ElementsAre(12, 161, 13, 162));
}

TEST_F(ImageParts, NrrdPixelsAreFoundInEveryLayout) {
  const std::string head = "NRRD0004\ntype: short\ndimension: 2\nsizes: 2 2\n";
  const std::string big = "endian: big\nencoding: raw\n", pixels = "\0\1\0\2\0\3\1\0"s;
  saved("a b.raw", pixels);
  const std::vector<std::string> layouts{big + "\n" + pixels, big + "data file: a b.raw\n",
                                         big + "byte skip: 1\n\nx" + pixels,
                                         "encoding: ascii\n\n1 2 3 256\n"s};
  for (const std::string& rest : layouts) {
    const Source source = openImage(saved("a.nrrd", head + rest));
    EXPECT_THAT(valuesOf(source.read({{1}, {1, 2, 1, 1, 1}})), ElementsAre(2, 256)) << rest;
  }
  const Source planar = openImage(saved("a.nrrd", head + "kinds: domain vector\n" + big + "\n" + pixels));
  EXPECT_THAT(valuesOf(planar.read({{1}})), ElementsAre(2, 256));
}

TEST_F(ImageParts, NoPartOfAShortOrDamagedFileIsRead) {
  const auto expectDamaged = [](const fs::path& path) {
    EXPECT_THAT([&] { openImage(path).read({}); },
                ThrowsMessage<Error>(AllOf(HasSubstr(path), HasSubstr("damaged"))));
  };
  for (const std::string name : {"a.mha", "z.mha", "a.nii", "z.nii.gz", "a.nrrd", "z.nrrd"}) {
    writeImage(noise({tilted(3), Float64}), folder / name, name.starts_with('z'));
    std::string bytes = readText(folder / name);
    expectDamaged(saved(name, bytes.substr(0, bytes.size() - 1)));
    bytes.back() ^= 1;
    if (name.starts_with('z')) expectDamaged(saved(name, bytes));
  }
}

TEST_F(ImageParts, CompressedFilesAreUnpackedInTheTemporaryFolder) {
  const fs::path path = folder / "a.nii.gz";
  writeImage(noise({tilted(3), Int16}), path);
  const Source source = openImage(path);
  ScopedEnvironment environment;
  environment.set("TMPDIR", folder / "absent");
  EXPECT_THAT([&] { source.read({}); },
              ThrowsMessage<Error>(AllOf(HasSubstr("absent"), HasSubstr("TMPDIR"))));
  environment.set("TMPDIR", folder.path());
  source.read({});
  EXPECT_THAT(files(), ElementsAre("a.nii.gz"));
}

TEST_F(ImageParts, PartsInAnyOrderMakeTheSameFile) {
  const ScratchFolder other;
  std::mt19937 random(1);
  for (const ImageInfo& info : kindsOfImage()) {
    const Image image = noise(info), expected(info);
    for (const std::string name : {"a.mha", "a.mhd", "a.nii", "a.hdr"}) {
      std::ranges::fill(expected.bytes(), std::byte{});
      ImageStream stream(info, folder / name);
      for (int trial = 0; trial < 6; ++trial) {
        Region region = randomRegion(info.geometry.size, random);
        const Index target = std::exchange(region.start, {});
        stream.write(crop(image, region), target);
        paste(crop(image, region), target, expected);
      }
      stream.commit();
      writeImage(expected, other / name);
    }
    ASSERT_EQ(files().size(), 6);
    for (const std::string& name : files())
      EXPECT_TRUE(readText(folder / name) == readText(other / name)) << name;
  }
}

TEST_F(ImageParts, AnUnfinishedStreamLeavesNothing) {
  const Image image = noise({tilted(3), Int16});
  ImageStream(image.info(), folder / "a.mhd").write(image, {});
  {
    ImageStream stream(image.info(), folder / "a.nii");
    EXPECT_THAT(
        [&] {
          const FileSizeLimit limit(1000);
          stream.write(image, {});
        },
        ThrowsMessage<Error>(AllOf(HasSubstr("a.nii"), HasSubstr("room"))));
  }
  EXPECT_THAT(files(), IsEmpty());
}

TEST_F(ImageParts, NotEveryFormatIsStreamed) {
  EXPECT_TRUE(ImageStream::supports("a.MHD", false) && ImageStream::supports("a.nii", true));
  EXPECT_FALSE(ImageStream::supports("a.mha", true) || ImageStream::supports("a.nii.gz", false));
  EXPECT_THAT([&] { ImageStream({tilted(3)}, folder / "a.vtk"); }, ThrowsMessage<Error>(HasSubstr(".mha")));
  const ImageInfo wide{{.dimension = 2, .size = {40000, 2, 1, 1, 1}}};
  EXPECT_THAT([&] { ImageStream(wide, folder / "a.nii"); }, ThrowsMessage<Error>(HasSubstr("32767")));
}

// The file has holes, and takes next to no room.
TEST_F(ImageParts, PartsAreFoundBeyondFourGigabytes) {
  NiftiBytes nifti({2048, 2048, 1100}, 2, false);
  std::fstream(saved("a.nii", nifti.bytes())).seekp(352 + 2048LL * 2048 * 1100 - 3) << "\1\2\3";
  const Image corner = openImage(folder / "a.nii").read({{2046, 2046, 1099}, {2, 2, 1, 1, 1}});
  EXPECT_THAT(valuesOf(corner), ElementsAre(0, 0, 2, 3));
}

}  // namespace
}  // namespace warpix::testing::io
