#include "Jobs/TransformFiles/TransformFile.h"

#include <fstream>

#include "Common/IO/ImageFile.h"
#include "Common/IO/TextFile.h"
#include "Components/Transforms/GridKeys.h"
#include "Components/Transforms/LinearTransforms.h"
#include "Testing/Support/RandomTransforms.h"
#include "Testing/Support/ScratchFolder.h"
#include "Testing/Unit/Components/Transforms/TransformTesting.h"

namespace warpix::testing {
namespace {

namespace fs = std::filesystem;
using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

class TransformFile : public ::testing::Test {
 protected:
  fs::path write(const fs::path& name, const std::string& entries) const {
    fs::create_directories((folder / name).parent_path());
    writeTextFile(folder / name, oneEntryPerLine(entries));
    return folder / name;
  }

  fs::path writeShift(const fs::path& name, int x, const fs::path& predecessor = "NoInitialTransform") const {
    return write(name, fmt::format(R"((Transform "TranslationTransform") (FixedImageDimension 2) )"
                                   R"((TransformParameters {} 0) (InitialTransformParametersFileName "{}"))",
                                   x, predecessor.string()));
  }

  static double shiftOf(const StoredTransform& stored) { return stored.chain.map(Vector::Zero()).x(); }
  static std::string refusalOf(const fs::path& path) {
    return errorOf([&] { readTransformFile(path); });
  }

  ScratchFolder folder;
};

TEST_F(TransformFile, WhatIsWrittenReadsBack) {
  for (int seed = 0; seed < 24; ++seed) {
    RandomTransforms random(seed);
    const Geometry scene = random.geometry(2 + seed % 3);
    const TransformChain chain = random.chain(scene, 1 + seed % 4);
    const fs::path path = writeChain(chain, scene, folder.path());
    const StoredTransform stored = readTransformFile(path);
    EXPECT_THAT(readText(path), ::testing::StartsWith("(Transform \""));
    EXPECT_THAT(stored.warnings, IsEmpty());
    EXPECT_EQ(stored.grid().value().header, scene);
    ASSERT_EQ(stored.chain.links.size(), chain.links.size());
    EXPECT_EQ(stored.chain.links.back().transform->parameters(), chain.links.back().transform->parameters());
    const Vector point = random.pointIn(scene);
    EXPECT_TRUE(isNear(stored.chain.map(point), chain.map(point))) << "seed " << seed;
  }
}

TEST_F(TransformFile, TheNewerSpellingOfThePredecessorWins) {
  writeShift("old.txt", 10);
  writeShift("new.txt", 20);
  const fs::path path =
      write("t.txt", R"((Transform "TranslationTransform") (Size 4 4) (TransformParameters 1 0) )"
                     R"((InitialTransformParametersFileName "old.txt") )"
                     R"((InitialTransformParameterFileName "new.txt"))");
  EXPECT_EQ(shiftOf(readTransformFile(path)), 21);
}

TEST_F(TransformFile, ChainsMayBeLong) {
  fs::path last = writeShift("0.txt", 1);
  for (int link = 1; link < 1000; ++link) last = writeShift(fmt::format("{}.txt", link), 1, last);
  EXPECT_EQ(shiftOf(readTransformFile(last)), 1000);
}

TEST_F(TransformFile, AChainBeyondTheLimitIsRefused) {
  for (int link = 0; link <= 10000; ++link) {
    std::ofstream(folder / fmt::format("{}.txt", link))
        << "(Transform \"TranslationTransform\")\n(Size 4 4)\n(TransformParameters 1 0)\n"
        << fmt::format("(InitialTransformParametersFileName \"{}.txt\")", link + 1);
  }
  EXPECT_THAT(refusalOf(folder / "0.txt"), HasSubstr("more than 10000 files"));
}

TEST_F(TransformFile, CyclesAndGapsAreRefused) {
  EXPECT_THAT(refusalOf(writeShift("self.txt", 1, "./self.txt")), HasSubstr("never ends"));
  writeShift("a.txt", 1, "b.txt");
  EXPECT_THAT(refusalOf(writeShift("b.txt", 1, "a.txt")),
              AllOf(HasSubstr("a.txt:4"), HasSubstr("never ends")));
  EXPECT_THAT(refusalOf(writeShift("c.txt", 1, "gone.txt")),
              AllOf(HasSubstr("c.txt:4"), HasSubstr("not found")));
}

TEST_F(TransformFile, AMovedFolderStillReads) {
  writeShift("moved/TransformParameters.0.txt", 10);
  for (const char* name :
       {"/no/such/TransformParameters.0.txt", R"(C:\scans\out\TransformParameters.0.txt)"}) {
    const StoredTransform stored = readTransformFile(writeShift("moved/TransformParameters.1.txt", 1, name));
    EXPECT_EQ(shiftOf(stored), 11);
    EXPECT_THAT(stored.warnings, ElementsAre(HasSubstr("used in its place")));
  }
  EXPECT_EQ(shiftOf(readTransformFile(writeShift("t.txt", 2, R"(moved\TransformParameters.0.txt)"))), 12);
}

TEST_F(TransformFile, ACopiedFolderKeepsItsChainOnceTheOriginalHasChanged) {
  const fs::path first = writeShift("out/TransformParameters.0.txt", 100);
  writeShift("out/TransformParameters.2.txt", 1, writeShift("out/TransformParameters.1.txt", 10, first));
  fs::copy(folder / "out", folder / "copy");
  const fs::path copy = folder / "copy/TransformParameters.2.txt";
  EXPECT_THAT(readTransformFile(copy).warnings, IsEmpty());

  writeShift(first, 200);
  fs::last_write_time(first, fs::last_write_time(copy) + std::chrono::hours(1));
  const StoredTransform stored = readTransformFile(copy);
  EXPECT_EQ(shiftOf(stored), 111);
  EXPECT_THAT(stored.warnings,
              ElementsAre(AllOf(HasSubstr("another run"), HasSubstr("copy/TransformParameters.0.txt"))));

  // A name that was written after the file that it names may be the user's choice.
  fs::last_write_time(first, fs::last_write_time(copy) - std::chrono::hours(1));
  const StoredTransform chosen = readTransformFile(copy);
  EXPECT_EQ(shiftOf(chosen), 211);
  EXPECT_THAT(chosen.warnings, ElementsAre(HasSubstr("as elastix would")));
}

TEST_F(TransformFile, ARelativeNameDoesNotReachAnotherSubjectsFolder) {
  writeShift("bob/out/TransformParameters.0.txt", 200);
  writeShift("ann/out/TransformParameters.0.txt", 100);
  writeShift("ann/out/TransformParameters.1.txt", 1, "./out/TransformParameters.0.txt");
  const fs::path before = fs::current_path();
  fs::current_path(folder / "bob");
  EXPECT_EQ(shiftOf(readTransformFile("../ann/out/TransformParameters.1.txt")), 101);
  fs::current_path(before);
}

TEST_F(TransformFile, AMovedStudyKeepsTheInitialTransformsOfItsRuns) {
  writeShift("study/ann/rigid/TransformParameters.0.txt", 100);
  writeShift("study/rigid/TransformParameters.0.txt", 200);
  for (const char* name :
       {R"(D:\old\ann\rigid\TransformParameters.0.txt)", "ann/rigid/TransformParameters.0.txt"}) {
    const StoredTransform stored =
        readTransformFile(writeShift("study/ann/fine/TransformParameters.0.txt", 1, name));
    EXPECT_EQ(shiftOf(stored), 101);
    EXPECT_THAT(stored.warnings, ElementsAre(HasSubstr("used in its place")));
  }
}

TEST_F(TransformFile, AChainMayMixTomlAndText) {
  writeShift("TransformParameters.0.txt", 10);
  const fs::path path = write(
      "TransformParameters.1.toml",
      "FixedImageDimension = 2\nInitialTransformParameterFileName = \"TransformParameters.0.txt\"\n"
      "Transform = \"TranslationTransform\"\nTransformParameters = [0.5, 0]\nUseDirectionCosines = true");
  EXPECT_EQ(shiftOf(readTransformFile(writeShift("last.txt", 1, path))), 11.5);
}

TEST_F(TransformFile, AnotherRunsFileIsNotConfusedWithItsNamesake) {
  const fs::path initial = writeShift("earlier/TransformParameters.1.txt", 100);
  const fs::path stage = writeShift("out/TransformParameters.0.txt", 1, initial);
  writeShift("out/TransformParameters.1.txt", 10);
  EXPECT_EQ(shiftOf(readTransformFile(stage)), 101);
  EXPECT_THAT(readTransformFile(stage).warnings, IsEmpty());
  fs::remove(initial);
  EXPECT_THAT(refusalOf(stage), HasSubstr("not found"));
}

TEST_F(TransformFile, PredecessorsAreNamedSoThatElastixCanParseThem) {
  const auto nameFor = [&](const fs::path& predecessor) {
    const TransformFileHeader header{
        .fixedGrid = {.dimension = 2}, .initialFileName = predecessor, .folder = folder / "R&D/out"};
    return transformFileKeys(TranslationTransform(2, Vector::Zero()), header)
        .require<std::string>("InitialTransformParametersFileName");
  };
  EXPECT_EQ(nameFor(""), "NoInitialTransform");
  EXPECT_EQ(nameFor("./out//t.txt"), "./out/t.txt");
  EXPECT_EQ(nameFor(folder / "R&D/out/t.txt"), "t.txt");
  EXPECT_EQ(nameFor(folder / "R&D/start.txt"), "../start.txt");
}

TEST_F(TransformFile, BinaryParametersAreRead) {
  const std::array values{1.5, -2.0};
  const std::string bytes(reinterpret_cast<const char*>(values.data()), sizeof values);
  writeTextFile(folder / "TransformParameters.0.txt.dat", bytes);
  const fs::path path =
      write("TransformParameters.0.txt",
            R"((Transform "TranslationTransform") (FixedImageDimension 2) (NumberOfParameters 2) )"
            R"((UseBinaryFormatForTransformationParameters "true") )"
            R"((TransformParameters "moved/TransformParameters.0.txt.dat"))");
  EXPECT_EQ(readTransformFile(path).chain.map(Vector::Zero()), Vector(1.5, -2, 0, 0));
  writeTextFile(folder / "TransformParameters.0.txt.dat", bytes.substr(1));
  EXPECT_THAT(refusalOf(path), HasSubstr("has 15 bytes"));
}

TEST_F(TransformFile, AnOldCentreIsAnIndex) {
  const fs::path path = write("t.txt", R"((Transform "AffineTransform") (TransformParameters 2 0 0 2 0 0) )"
                                       "(CenterOfRotation 1 2) (Size 4 4) (Spacing 2 3) (Origin 10 10)");
  EXPECT_EQ(readTransformFile(path).chain.map(Vector::Zero()), Vector(-12, -16, 0, 0));
}

TEST_F(TransformFile, ARegistrationImposesItsDimensionAndDirections) {
  Geometry mirrored{.dimension = 2, .size = {4, 4, 1, 1, 1}};
  mirrored.direction[0][0] = -1;
  const Image field({.geometry = mirrored, .channels = 2});
  std::ranges::fill(field.values<float>(), 1);
  writeImage(field, folder / "field.mha");
  const fs::path path =
      write("t.txt", R"((Transform "DeformationFieldTransform") (DeformationFieldFileName "field.mha"))");
  const Vector point(2, 0, 0, 0);
  EXPECT_EQ(readTransformFile(path, {.dimension = 2}).chain.map(point), point);
  EXPECT_EQ(readTransformFile(path, {2, false}).chain.map(point), Vector(3, 1, 0, 0));
  EXPECT_THAT(errorOf([&] { readTransformFile(path, {.dimension = 3}); }),
              HasSubstr("3-D image of 3-vectors"));
  EXPECT_THAT(errorOf([&] { readTransformFile(writeShift("2d.txt", 1), {.dimension = 3}); }),
              HasSubstr("(FixedImageDimension 2) does not fit"));
}

TEST_F(TransformFile, BadFilesAreRefusedByKey) {
  const std::string shift = R"((Transform "TranslationTransform") (FixedImageDimension 2) )";
  const std::string spline =
      R"((Transform "BSplineTransform") (FixedImageDimension 2) (TransformParameters 0 0) )";
  const std::vector<std::pair<std::string, std::string>> cases{
      {R"((Transform "AfineTransform") (Size 4 4))", "Did you mean AffineTransform"},
      {R"((Transform "Warp") (Size 4 4))", "It reads TranslationTransform, EulerTransform"},
      {R"((Transform "AffineTransform"))", "(FixedImageDimension) is missing"},
      {R"((Transform "AffineTransform") (FixedImageDimension 7))", "2, 3 or 4 dimensions"},
      {R"((Transform "EulerTransform") (FixedImageDimension 4))", "needs 2 or 3 dimensions"},
      {R"((Transform "EulerTransform") (Size 4 4) (TransformParameters 0 0 0))",
       "(CenterOfRotationPoint) is missing"},
      {shift + "(TransformParameters 1 2 3)", "has 3 values, but a 2-D TranslationTransform needs 2"},
      {shift + "(TransformParameters 1 2) (NumberOfParameters 3)", "(NumberOfParameters 3) does not fit"},
      {shift + "(TransformParameters 1 NaN)", "nan as value 2"},
      {shift + "(TransformParameters 1 -1e200)", "as value 2, and the limit is"},
      {spline + "(GridSize 1 1) (GridSpacing 1 1e-300)", "must be at least"},
      {shift + "(TransformParameters 1 2) (MovingImageDimension 3)", "(MovingImageDimension 3) does not fit"},
      {spline, "(GridSize) is missing"},
      {spline + "(GridSize 4)", "needs 2 values"},
      {spline + "(GridSize 4 0)", "at least 1"},
      {spline + "(GridSize 1000000 1000000)", "needs 2000000000000"},
      {spline + "(GridSize 1e18 1e18)", "points in all"},
      {spline + "(GridSize 1 1) (GridSpacing 1 0)", "(GridSpacing 1 0) must be positive"},
      {spline + "(GridSize 1 1) (GridDirection 1 0 0)", "a 2-D grid needs 4"},
      {spline + "(GridSize 1 1) (GridDirection 1 0 1 0)", "is singular"},
      {spline + "(GridSize 1 1) (BSplineTransformSplineOrder 4)", "must be 1, 2 or 3"},
      {spline + R"((GridSize 1 1) (UseCyclicTransform "true"))", "needs a series"},
      {R"((Transform "EulerStackTransform") (Size 4 4))", "needs a series"},
      {R"((Transform "TranslationStackTransform") (Size 4 4 4) (NumberOfSubTransforms 0))",
       "number of frames"},
      {R"((Transform "TranslationStackTransform") (Size 4 4 4) (NumberOfSubTransforms 2) (TransformParameters 1))",
       "of 2 frames needs 4"},
      {R"((Transform "DeformationFieldTransform") (Size 4 4) (DeformationFieldInterpolationOrder 3))",
       "0 (nearest)"},
  };
  for (const auto& [entries, message] : cases) {
    EXPECT_THAT(refusalOf(write("bad.txt", entries)), AllOf(HasSubstr("bad.txt"), HasSubstr(message)));
  }
}

TEST(OutputGrid, DirectionIsColumnMajorAndIndexMovesTheOrigin) {
  const Geometry grid =
      readGridKeys(keysOf("(Size 5 6) (Index 1 0) (Spacing 2 3) (Origin 10 20) (Direction 0 1 -1 0)"), "", 2);
  EXPECT_EQ(grid.sizeText(), "5x6");
  EXPECT_EQ(indexToWorld(grid)({0, 1, 0, 0}), Vector(7, 22, 0, 0));
  EXPECT_EQ(readGridKeys(keysOf("(Size 5 6)"), "", 2), (Geometry{.dimension = 2, .size = {5, 6, 1, 1, 1}}));
}

}  // namespace
}  // namespace warpix::testing
