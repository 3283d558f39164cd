#include <cmath>
#include <future>

#include "Common/IO/FieldFile.h"
#include "Testing/Unit/Common/IO/ImageTesting.h"

namespace warpix::testing::io {
namespace {

namespace fs = std::filesystem;
using namespace std::string_literals;
using enum PixelType;
using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::ThrowsMessage;
using ::testing::UnorderedElementsAre;

constexpr std::array faithfulEndings{".mha",    ".mhd",  ".nii",  ".nii.gz", ".hdr",
                                     ".img.gz", ".nrrd", ".nhdr", ".h5"};
constexpr std::array otherEndings{".tif", ".png", ".jpg", ".bmp", ".gipl", ".gipl.gz", ".vtk",
                                  ".mrc", ".mnc", ".dcm", ".jp2", ".lsm",  ".pic",     ".ome.tif"};

std::vector<ImageInfo> kindsOfImage() {
  std::vector<ImageInfo> kinds{{tilted(2), UInt8, 3, true}, {tilted(2), UInt8, 4, true},
                               {tilted(3), UInt8, 3, true}, {tilted(2), Float32, 2},
                               {tilted(3), Float32, 3},     {tilted(3), Float64, 9},
                               {tilted(4), Int16},          {tilted(5), UInt8}};
  for (int type = 0; type <= static_cast<int>(Float64); ++type) {
    for (const int dimension : {2, 3}) kinds.push_back({tilted(dimension), static_cast<PixelType>(type)});
  }
  return kinds;
}

std::string label(const std::string& name, const ImageInfo& info) {
  return fmt::format("{}: {} of {} {}", name, info.geometry.sizeText(), info.channels,
                     nameOf(info.pixelType));
}

bool isWritable(const ImageInfo& info, const std::string& name) try {
  checkWritable(info, name);
  return true;
} catch (const Error&) {
  return false;
}

TEST_F(ImageFile, FaithfulFormatsKeepEverything) {
  bool compress = false;
  for (const ImageInfo& info : kindsOfImage()) {
    const Image image = noise(info);
    for (const char* ending : faithfulEndings) {
      SCOPED_TRACE(label(ending, info));
      const std::string name = "an image in "s + (ending + 1) + ending;  // .mhd and .nhdr would share a .raw
      const Image back = roundTrip(image, name, compress = !compress);
      EXPECT_TRUE(haveSamePixels(back, image));
      EXPECT_EQ(back.info().isColour, info.isColour);
      expectSamePlace(back.geometry(), info.geometry);
      EXPECT_EQ(readImageInfo(folder / name).geometry, back.geometry());
    }
  }
}

TEST_F(ImageFile, OtherFormatsHoldWhatTheCheckPasses) {
  for (const std::string ending : otherEndings) {
    int written = 0;
    for (const ImageInfo& info : kindsOfImage()) {
      if (!isWritable(info, "a" + ending)) continue;
      SCOPED_TRACE(label(ending, info));
      const Image image = noise(info);
      const Image back = roundTrip(image, "a" + ending);
      EXPECT_EQ(back.geometry().size, info.geometry.size);
      const bool isExact = ending != ".jpg" && (ending != ".bmp" || info.isColour);
      EXPECT_TRUE(!isExact || haveSamePixels(back, image));
      ++written;
    }
    EXPECT_GT(written, 0) << ending;
  }
}

TEST_F(ImageFile, LargeImagesLoadSideBySide) {
  const Image image = noise({{.dimension = 3, .size = {257, 255, 70, 1, 1}}, Int16});
  std::vector<std::future<Image>> backs;
  for (const char* name : {"a.nii.gz", "b.mha", "c.nii", "d.nrrd"}) {
    backs.push_back(std::async(std::launch::async, [&, name] { return roundTrip(image, name); }));
  }
  for (auto& back : backs) EXPECT_TRUE(haveSamePixels(back.get(), image));
}

TEST_F(ImageFile, MetaImageHeaderIsAsItkWritesIt) {
  writeImage(noise({tilted(3), Float32, 3}), folder / "result.0.mhd");
  EXPECT_EQ(readText(folder / "result.0.mhd"),
            "ObjectType = Image\nNDims = 3\nBinaryData = True\nBinaryDataByteOrderMSB = False\n"
            "CompressedData = False\nTransformMatrix = 0.59999999999999998 0 0.80000000000000004 "
            "0.80000000000000004 0 -0.59999999999999998 0 1 0\nOffset = 10.25 3.25 -3.75\n"
            "CenterOfRotation = 0 0 0\nAnatomicalOrientation = IRA\nElementSpacing = 0.5 1.5 2.5\n"
            "DimSize = 37 34 3\nElementNumberOfChannels = 3\nElementType = MET_FLOAT\n"
            "ElementDataFile = result.0.raw\n");
  EXPECT_THAT(files(), UnorderedElementsAre("result.0.mhd", "result.0.raw"));
}

TEST_F(ImageFile, NegativeSpacingFlipsTheColumn) {
  const Geometry geometry =
      readImage(metaImage("TransformMatrix = 0 1 -1 0\nElementSpacing = -2 3\nOffset = 5 6")).geometry();
  Geometry expected{.dimension = 2, .size = {2, 2, 1, 1, 1}, .spacing = {2, 3, 1, 1, 1}, .origin = {5, 6}};
  expected.direction[0] = {0, -1};
  expected.direction[1] = {-1, 0};
  EXPECT_EQ(geometry, expected);
}

TEST_F(ImageFile, MetaImagePixelsAreFoundInEveryLayout) {
  saved("padded.raw", "xyz\1\2\3\4");
  saved("row0.raw", "\1\2");
  saved("row1.raw", "\3\4");
  // A stored deflate block with more bytes than the image needs, in a zlib stream.
  saved("long.zraw", "\x78\x01\x01\x05\x00\xFA\xFF\1\2\3\4\5\x00\x28\x00\x10"s);
  const std::vector<std::pair<std::string, std::string>> layouts{{"", "LOCAL\r\n\1\2\3\4"},
                                                                 {"HeaderSize = 3", "padded.raw\n"},
                                                                 {"HeaderSize = -1", "padded.raw\n"},
                                                                 {"", "LIST\nrow0.raw\nrow1.raw\n"},
                                                                 {"", "row%d.raw 0 1 1\n"},
                                                                 {"BinaryData = False", "LOCAL\n1 2\n3 4\n"},
                                                                 {"CompressedData = True", "long.zraw\n"}};
  for (const auto& [lines, data] : layouts) {
    EXPECT_THAT(valuesOf(readImage(metaImage(lines, data))), ElementsAre(1, 2, 3, 4)) << lines << data;
  }
  const auto bigEndian = saved("b.mha",
                               "NDims = 1\nDimSize = 2\nElementByteOrderMSB = True\nElementType = "
                               "MET_SHORT\nElementDataFile = LOCAL\n\1\2\xFF\xFE");
  EXPECT_THAT(valuesOf(readImage(bigEndian)), ElementsAre(258, -2));
}

TEST_F(ImageFile, NiftiIsTurnedToLpsAndScaled) {
  for (const bool isBigEndian : {false, true}) {
    NiftiBytes nifti({2, 1, 2}, 4, isBigEndian);
    nifti.put<float>(112, {0.5, 10}).put<int16_t>(254, {1}).put<int16_t>(352, {-2, 0, 300, 5});
    nifti.put<float>(280, {2, 0, 0, 7, 0, 3, 0, 8, 0, 0, 4, 9});
    const Image image = readImage(saved("a.nii", nifti.bytes()));
    EXPECT_EQ(image.pixelType(), Float32);
    EXPECT_THAT(valuesOf(image), ElementsAre(9, 10, 160, 12.5));
    expectSamePlace(image.geometry(),
                    {.spacing = {2, 3, 4, 1, 1},
                     .origin = {-7, -8, 9},
                     .direction = {{{-1}, {0, -1}, {0, 0, 1}, {0, 0, 0, 1}, {0, 0, 0, 0, 1}}}});
  }
}

TEST_F(ImageFile, NiftiVectorsAreInterleavedAndNonFiniteValuesCleared) {
  NiftiBytes nifti({2, 1, 1, 1, 3}, 16, false);
  nifti.put<int16_t>(68, {1007}).put<float>(112, {2, 0}).put<float>(352, {1, 2, 3, NAN, 5, 6});
  EXPECT_THAT(valuesOf(readImage(saved("a.nii", nifti.bytes()))), ElementsAre(2, 6, 10, 4, 0, 12));
}

// ITK 5.4 reads intent 1006 with these signs.
TEST_F(ImageFile, NiftiFieldsAreVectorsWhateverTheirIntent) {
  for (const int16_t dimension : {2, 3}) {
    NiftiBytes nifti({1, 2, static_cast<int16_t>(dimension - 1), 1, dimension}, 16, false);
    nifti.put<int16_t>(254, {1}).put<float>(280, {0, 3, 0, 7, 2, 0, 0, 8, 0, 0, 4, 9});
    nifti.put<float>(352, {1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12});
    const Image plain = readImage(saved("a.nii", nifti.put<int16_t>(68, {1007}).bytes()));
    ASSERT_EQ(plain.geometry().dimension, dimension);
    for (const int16_t intent : {0, 1006, 1007}) {
      const Source source = openDisplacementField(saved("a.nii", nifti.put<int16_t>(68, {intent}).bytes()));
      const Image field = source.read(source.info().geometry.whole());
      std::vector<double> expected = valuesOf(plain);
      for (size_t at = 0; at < expected.size(); ++at)
        expected[at] *= intent == 1006 && at % dimension < 2 ? -1 : 1;
      EXPECT_EQ(valuesOf(field), expected) << intent;
      EXPECT_EQ(field.geometry(), plain.geometry()) << intent;
      EXPECT_EQ(field.info().channels, dimension);
    }
  }
}

TEST_F(ImageFile, CompressedPiecesJoinWhateverTheirBlocks) {
  const Image image = noise({{.dimension = 2, .size = {1 << 19, 41, 1, 1, 1}}, UInt8});
  const std::span<uint8_t> values = image.values<uint8_t>();
  for (size_t at = 0; at < values.size(); ++at) values[at] &= 0xFF >> (at / 900000 % 9);
  EXPECT_TRUE(haveSamePixels(roundTrip(image, "a.mha", true), image));
  EXPECT_LT(fs::file_size(folder / "a.mha"), values.size() * 2 / 3);
}

TEST_F(ImageFile, NiftiTensorsComeInItkOrder) {
  NiftiBytes nifti({1, 1, 1, 1, 6}, 16, false);
  nifti.put<int16_t>(68, {1005}).put<float>(352, {11, 12, 22, 13, 23, 33});
  EXPECT_THAT(valuesOf(readImage(saved("a.nii", nifti.bytes()))), ElementsAre(11, 12, 13, 22, 23, 33));
}

TEST_F(ImageFile, ACompressedNiftiIsNotMistakenForItsNeighbour) {
  const Image image = noise({tilted(3), Int16});
  writeImage(noise({tilted(3), Float32}), folder / "a.nii");
  EXPECT_TRUE(haveSamePixels(roundTrip(image, "a.nii.gz"), image));
}

TEST_F(ImageFile, PixelsThatLookLikeUnreadMemoryAreKept) {
  const Image image({tilted(2), UInt8});
  std::ranges::fill(image.values<uint8_t>(), 0xA5);
  EXPECT_TRUE(haveSamePixels(roundTrip(image, "a.vtk"), image));
}

TEST_F(ImageFile, AFileThatIsCutShortIsRefused) {
  std::vector<std::string> endings{".mha", ".nii", ".nii.gz", ".nrrd", ".h5"};
  endings.insert(endings.end(), otherEndings.begin(), otherEndings.end());
  for (const std::string& ending : endings) {
    const std::string name = "a" + ending;
    const ImageInfo volume{tilted(3), UInt8};
    const Image image = noise(isWritable(volume, name) ? volume : ImageInfo{tilted(2), UInt8});
    for (const bool compress : {false, true}) {
      writeImage(image, folder / name, compress);
      const std::string whole = readText(folder / name);
      for (const size_t length :
           {size_t{0}, size_t{10}, whole.size() / 3, whole.size() / 2, whole.size() * 3 / 4}) {
        SCOPED_TRACE(fmt::format("{} at {}", name, length));
        expectRefusal(saved(name, whole.substr(0, length)), "again");
      }
    }
  }
}

TEST_F(ImageFile, MissingPixelsAreRefused) {
  expectRefusal(metaImage("", "LOCAL\n\1\2\3"), "cut short");
  expectRefusal(metaImage("BinaryData = False", "LOCAL\n1 2 3\n"), "3 numbers");
  expectRefusal(metaImage("", "absent.raw\n"), "absent.raw: No such file");
  saved("row0.raw", "\1");
  saved("row1.raw", "\3\4");
  expectRefusal(metaImage("", "LIST\nrow0.raw\nrow1.raw\n"), "damaged");
  expectRefusal(
      saved("a.vtk",
            "# vtk DataFile Version 3.0\nt\nASCII\nDATASET STRUCTURED_POINTS\nDIMENSIONS 2 2 1\n"
            "SPACING 1 1 1\nORIGIN 0 0 0\nPOINT_DATA 4\nSCALARS s float 1\nLOOKUP_TABLE default\n1 2 3\n"),
      "3 numbers");
  expectRefusal(
      saved("huge.mha",
            "NDims = 3\nDimSize = 99999 99999 99999\nElementType = MET_UCHAR\nElementDataFile = LOCAL\n1"),
      "cut short");
}

TEST_F(ImageFile, DamagedCompressedPixelsAreRefused) {
  writeImage(noise({tilted(3), Int16}), folder / "a.mha", true);
  std::string bytes = readText(folder / "a.mha");
  bytes[bytes.size() / 2] ^= 1;
  expectRefusal(saved("a.mha", bytes), "damaged");
}

TEST_F(ImageFile, UnfitFilesAreExplained) {
  expectRefusal(folder / "absent.mha", "No such file");
  expectRefusal(folder.path(), "a folder");
  expectRefusal(saved("notes.txt", "(Transform \"EulerTransform\")\n"), "no known image format");
  expectRefusal(saved("notes.nii", std::string(400, 'x')), "no valid NIfTI");
  expectRefusal(metaImage("ElementSpacing = 1 0"), "spacing of axis 2 is 0");
  expectRefusal(metaImage("TransformMatrix = 1 1 2 2"), "singular");
}

TEST_F(ImageFile, TheCheckSaysWhatAFormatCannotHold) {
  const auto expectUnfit = [](const ImageInfo& info, const std::string& name, const std::string& cause) {
    EXPECT_THAT([&] { checkWritable(info, name); },
                ThrowsMessage<Error>(AllOf(HasSubstr(name), HasSubstr(cause))));
  };
  expectUnfit({tilted(2)}, "a.xyz", ".mha .nii");
  expectUnfit({tilted(2), Int16}, "a.png", "unsigned char, unsigned short");
  expectUnfit({tilted(3), UInt8}, "a.png", "3-D");
  expectUnfit({tilted(3), Float32, 3}, "a.gipl", "3 channels");
  expectUnfit({{.dimension = 2, .size = {40000, 2, 1, 1, 1}}}, "a.nii", "32767");
  expectUnfit({tilted(2)}, "100%d.mhd", "plainer name");
  ImageInfo sheared{tilted(3)};
  sheared.geometry.direction[0][2] = 0.3;
  expectUnfit(sheared, "a.nii.gz", "right angles");
}

TEST_F(ImageFile, AFullDiskLeavesEarlierFilesAsTheyWere) {
  const Image image = noise({tilted(2), UInt8, 3, true});
  for (const char* ending : {".mha", ".mhd", ".nii", ".nii.gz", ".hdr", ".nrrd", ".jpg", ".dcm", ".h5"}) {
    const fs::path path = saved("a"s + ending, "earlier");
    for (const rlim_t room : {100, 1000}) {
      EXPECT_THAT(
          [&] {
            const FileSizeLimit limit(room);
            writeImage(image, path);
          },
          ThrowsMessage<Error>(AllOf(HasSubstr(path), HasSubstr("room"))));
    }
    EXPECT_EQ(readText(path), "earlier");
    EXPECT_THAT(files(), ElementsAre(path.filename()));
    fs::remove(path);
  }
}

}  // namespace
}  // namespace warpix::testing::io
