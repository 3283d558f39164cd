// Text as users bring it: point lists, the locale of a host program, and the manual's quoted messages.

#include <locale>

#include "Common/Base/MemoryLimits.h"
#include "Common/Base/TextLines.h"
#include "Common/IO/ImageFile.h"
#include "Common/IO/ItkTransformFile.h"
#include "Common/IO/Points/PointFile.h"
#include "Common/IO/TextFile.h"
#include "Jobs/TransformFiles/ItkExport.h"
#include "Jobs/TransformFiles/TransformFile.h"
#include "Testing/Support/Environment.h"
#include "Testing/Support/RandomTransforms.h"
#include "Testing/Support/RunProgram.h"
#include "Testing/Support/ScratchFolder.h"
#include "Testing/Unit/Components/Transforms/TransformTesting.h"

namespace warpix::testing {
namespace {

namespace fs = std::filesystem;
using ::testing::ElementsAre;
using ::testing::StartsWith;

PointFile pointsIn(std::string_view text) {
  Log silent;
  return parsePointText({std::string(text)}, {"p.txt", 3}, silent);
}

TEST(PointText, TablesAreReadAsSpreadsheetsAndScriptsSaveThem) {
  for (const char* text :
       {"point\n2\n1.5,-2,3\n4, 5, 6\n",
        "point,,\n2,,\nx,y,z\n1.5,-2,3\n,,\n4,5,6,\n,,\n",
        "point;;\n2;;\n\"1.5\";\"−2\";\"3\"\n4;5;6\n",
        "// landmarks\nPoint 2\n1.5 -2 3 // apex\n4 5 6 left, upper\nMade on a Monday\n",
        "points\n1.5\u00A0–2\u00A03\nL2 4 5 6\n",
        "```\npoint\n2 points\n1.5 -2\t3\n4 5 6\n```",
        "1.5 -2 3\n4 5 6",
        "# x, y, z in mm\npoint\n2\n1.5 -2 3\n4 5 6",
        "T1_x,T1_y,T1_z\n1.5,-2,3\n4,5,6",
        "x,y,z\n1.5,-2,3\n4,5,6\n",
        "label,x,y,z\n\"apex\n\nof 2\",1.5,-2,3\n\"a \"\"b\"\"\",4,5,6",
        "\"x\n(mm)\";y;z;note\n1.5;-2;3;5\" deep\n4;5;6;6\" deep",
        "point\n\"#1\" 1.5 -2 3\n\"F #2\" 4 5 6",
        "sep=;\nOn 2024-01-02\n\nId;Z (mm);Y (mm);X (mm);Note\n;mm;mm;mm\n1;3;-2;1.5;\"a; b\"\n2;6;5;4",
        "name\tpos x\tpos y\tpos z\nleft apex\t1.5\t-2\t3\n\t4\t5\t6\n",
        "x [mm] y [mm] z [mm]\n1.5 -2 3\n4 5 6\n",
        ",x,y,z\n0,1.5,-2,3\n1,4,5,6\n",
        "# z y x\n3 -2 1.5e+00\n6 5 4\n",
        "label,l,p,s,defined\nF-1,1.5,-2,3,1\nF-2,4,5,6,1\n",
        "label,r,a,s\nF-1,-1.5,2,3\nF-2,-4,-5,6\n",
        "# CoordinateSystem = 0\n# columns = id,x,y,z,ow,ox\nn_0,-1.5,2,3,0,0\nn_1,-4,-5,6,0,0\n"}) {
    SCOPED_TRACE(text);
    const PointFile file = pointsIn(text);
    EXPECT_THAT(file.points, ElementsAre(Vector(1.5, -2, 3, 0), Vector(4, 5, 6, 0)));
    EXPECT_FALSE(file.holdsIndices);
  }
}

TEST(PointText, IndicesAreToldFromCoordinates) {
  for (const char* text : {"1\n1.5,2,3", "index\nx,y,z\n1.5,2,3", "i,j,k\n1.5,2,3",
                           "x (voxels),y (voxels),z (voxels)\n1.5,2,3"}) {
    const PointFile file = pointsIn(text);
    EXPECT_THAT(file.points, ElementsAre(Vector(1.5, 2, 3, 0))) << text;
    EXPECT_TRUE(file.holdsIndices) << text;
  }
}

TEST(PointText, WhatIsAmbiguousIsNamedByLine) {
  for (const auto& [text, start] : std::vector<std::pair<std::string, std::string>>{
           {"x\ty\tz\n1\t2\t3\n1,234\t2\t3", "3: \"1,234\" may have decimals or thousands"},
           {"x;y;z\n1.234;2;3", "2: \"1.234\" may have decimals or thousands"},
           {"x;y;z\n1.5;2;3\n1,5;2;3", "3: \"1,5\" has another decimal mark"},
           {"x,y,z\n1,5,2,3", "2: the line has 4 values"},
           {"l,x,y,z,n\na,1,2,3,b\nc,4,1,2,3,d", "3: the line has 6 values"},
           {"id,x,y,z\n1,1.5,2,3,0.9", "2: the line has 5 values"},
           {"x,y,z\n\"1,23,4\",2,3", "2: \"1,23,4\" is not"},
           {"point\n1\u00A0234 2", "2: the line has 2 values"},
           {"x (px),y (px),z (mm)\n1,2,3", "1: some axes are in voxels"},
           {"x_m,y_m,z_m\n1,2,3", R"(1: the "m" of "z_m" may mean)"},
           {"x (RAI),y (RAI),z (RAI)\n1,2,3", "1: programs differ"},
           {"x,y,z\n1,2,3\nz,y,x\n4,5,6", "3: the line starts a table with other titles"},
           {"x,y,z,unit\n1,2,3,mm\n4,5,6,cm", "3: the unit \"cm\" is not"},
           {"0,1,2\n3,4,5", "1: the file does not say"},
           {"x,y,z\n1,,3", "2: \"\" is not"},
           {"x,y,z\n(1),2,3", "2: \"(1)\" is not"},
           {"x,y,z\n#N/A,2,3", "2: \"#N/A\" is not"},
           {"x,y,z\n1,2,3\n4 mm,5 mm,6 mm", "3: \"4 mm\" is not"},
           {"l,x,y,z\n\"a\nb\",1,2,3\nc,1,,3", "4: \"\" is not"},
           {"n/a,1.5,2\n4,5,6", "1: \"n/a\" is not"},
           {"point\n1 1.5 2 3\n2 4 5 6", "2: the line has 4 values"},
           {"x y z\n7 1.5 2 3", "2: the line has 4 values"},
           {"point\n1\n1e300 2 3", "3: \"1e300\" is not"},
           {"a,1.5,2,3\nb,4,(5),6", "2: the line has"},
           {"x,y\n1,2", "1: the transform is 3-D"},
           {"x1,y1,z1,x2,y2,z2\n1,2,3,4,5,6", "1: several columns"},
           {"x,y,z\n", "1: the file holds no points"}}) {
    EXPECT_THAT(errorOf([&, &given = text] { pointsIn(given); }), StartsWith("p.txt:" + start));
  }
}

TEST(PointText, ARowOfTotalsGetsAWarning) {
  const ScratchFolder folder;
  writeTextFile(folder / "t.txt", R"((Transform "TranslationTransform")
(FixedImageDimension 2)
(NumberOfParameters 2)
(TransformParameters 0 0))");
  writeTextFile(folder / "p.csv", "label,x,y\na,1,2\nb,3,4\nTotal,4,6\n");
  const ProgramResult result = runProgram({ourProgram("warpix"), "transform", folder / "t.txt", "--points",
                                           folder / "p.csv", "-o", folder / "q.csv"});
  EXPECT_THAT(result.output, ::testing::HasSubstr("p.csv:4: the line is taken as a point"));
  EXPECT_EQ(readText(folder / "q.csv"), "label,x,y\na,1,2\nb,3,4\nTotal,4,6\n");
}

void expectPointsReadBack(uint32_t seed, const fs::path& folder) {
  RandomTransforms random(seed);
  const int dimension = 2 + static_cast<int>(seed % 3);
  std::vector<Vector> points(random.integer(1, 20));
  for (Vector& point : points) point = random.vector(dimension, std::pow(10, random.integer(-20, 15)));
  Log silent;
  for (const char* name : {"p.txt", "p.csv", "p.tsv", "p.vtk", "p.fcsv", "p.mrk.json"}) {
    if (dimension > 3 && name == std::string("p.vtk")) break;
    writePointFile({dimension}, points, {.output = folder / name}, silent);
    const PointFile file = readPointFile(folder / name, dimension, Coordinates::Stated, silent);
    EXPECT_EQ(file.points, points) << name << ", seed " << seed;
    EXPECT_FALSE(file.holdsIndices);
  }
}

TEST(PointText, WhatIsWrittenReadsBack) {
  const ScratchFolder folder;
  for (uint32_t seed = 0; seed < 30; ++seed) expectPointsReadBack(seed, folder.path());
}

// Turkish has a decimal comma, points between thousands, and an I whose lower case is no i.
TEST(HostLocale, ChangesNoFile) {
  if (!debianProgram("localedef") || !fs::exists("/usr/share/i18n/locales/tr_TR"))
    GTEST_SKIP() << "No locales.";
  if (!isInFreshProcess()) return;
  const ScratchFolder folder;
  RandomTransforms random(4);
  const Geometry scene = random.geometry(3, 1000, 2000);
  const TransformChain chain{{{random.affine(scene)}, {random.bspline(scene, 3)}}};
  const std::string inC = readText(writeChain(chain, scene, folder.path()));

  ASSERT_EQ(
      runProgram({*debianProgram("localedef"), "-i", "tr_TR", "-f", "ISO-8859-9", folder / "tr"}).status, 0);
  ScopedEnvironment environment;
  environment.set("LOCPATH", folder.path());
  std::locale::global(std::locale("tr"));
  ASSERT_EQ(std::to_string(0.5), "0,500000");

  const fs::path path = writeChain(chain, scene, folder.path());
  EXPECT_EQ(readText(path), inC);
  writeItkTransformFile(itkTransformsOf(chain, 3), folder / "chain.tfm");
  const Vector point = random.pointIn(scene, -0.3);
  for (const fs::path& file : {path, folder / "chain.tfm"})
    EXPECT_TRUE(isNear(readTransformFile(file).chain.map(point), chain.map(point), 1e-6));
  expectPointsReadBack(1, folder.path());
  EXPECT_TRUE(pointsIn("INDEX 1 2 3 4").holdsIndices);
  EXPECT_EQ(parseParameters("A = 1234.5", "p.toml").require<double>("A"), 1234.5);
  EXPECT_EQ(parseMemorySize("1.5K"), 1536U);

  const Image image({{.dimension = 3,
                      .size = {1200, 2, 2, 1, 1},
                      .spacing = {0.5, 1.25, 2.5, 1, 1},
                      .origin = {-1000.5, 2.25, 3}},
                     PixelType::UInt8});
  std::ranges::fill(image.values<uint8_t>(), 1);
  for (const char* name : {"i.mha", "I.NII", "i.nrrd", "i.vtk", "i.dcm"}) {
    SCOPED_TRACE(name);
    EXPECT_NO_THROW({
      writeImage(image, folder / name);
      EXPECT_EQ(readImage(folder / name).geometry(), image.geometry());
      EXPECT_EQ(std::to_string(0.5), "0,500000");
      const std::locale turkish = std::locale::global(std::locale::classic());
      EXPECT_EQ(readImage(folder / name).geometry(), image.geometry());
      EXPECT_EQ(turkish.name(), "tr");
      std::locale::global(turkish);
    });
  }
}

// All string literals as they print, where they are split over lines too.
std::string joinedSources(const fs::path& root) {
  std::string joined;
  for (const char* folder :
       {"Apps", "Bindings", "Common", "Components", "Jobs", "OpenCL", "Toolkit", "include"}) {
    std::error_code absent;
    for (const auto& entry : fs::recursive_directory_iterator(root / folder, absent)) {
      const std::string text = entry.is_regular_file() ? readText(entry.path()) : "";
      for (std::string_view rest = text; !rest.empty();) {
        std::string_view line = trimmed(takeLine(rest));
        const size_t opening = line.starts_with("R\"(") ? 3 : line.starts_with('"') ? 1 : 0;
        if (opening > 0 && joined.ends_with('"')) {
          joined.resize(joined.size() - (joined.ends_with(")\"") ? 2 : 1));
          line.remove_prefix(opening);
        }
        joined += line;
      }
    }
  }
  std::erase(joined, '\\');
  return joined;
}

TEST(Troubleshooting, QuotesOnlyMessagesThatExist) {
  const fs::path root = ourProgram("").parent_path() / "../..";
  if (!fs::exists(root / "docs")) GTEST_SKIP() << "The build folder is not in the project.";
  const std::string sources = joinedSources(root), page = readText(root / "docs/troubleshooting.md");
  int quotes = 0;
  for (std::string_view rest = page; !rest.empty();) {
    const std::string_view line = takeLine(rest);
    if (!line.starts_with("| `")) continue;
    std::string cell(line.substr(0, line.find(" | ")));
    for (size_t gap = 0; (gap = cell.find("…")) != std::string::npos;) cell.replace(gap, 3, "``");
    // Every second piece is quoted.
    for (size_t start = cell.find('`'); start != std::string::npos; ++quotes) {
      const size_t end = cell.find('`', start + 1);
      ASSERT_NE(end, std::string::npos) << line;
      const std::string_view quote = trimmed(std::string_view(cell).substr(start + 1, end - start - 1));
      EXPECT_NE(sources.find(quote), std::string::npos) << quote;
      start = cell.find('`', end + 1);
    }
  }
  EXPECT_GT(quotes, 30);
}

}  // namespace
}  // namespace warpix::testing
