#include <fmt/format.h>
#include <fmt/ranges.h>

#include "Common/Base/ByteOrder.h"
#include "Common/IO/ImageFile.h"
#include "Testing/Regression/RegressionTest.h"
#include "Testing/Support/RandomTransforms.h"
#include "Testing/Support/ScratchFolder.h"

namespace warpix::testing {
namespace {

using ::testing::AllOf;
using ::testing::DoubleNear;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Not;
using ::testing::Pointwise;

// The numbers of a text, and the text with a # in the place of each.
struct Scanned {
  std::vector<double> numbers;
  std::string form;

  explicit Scanned(const std::string& text) {
    for (const char* at = text.c_str(); *at != '\0';) {
      if (*at != '-' && std::isdigit(*at) == 0) {
        form += *at++;
        continue;
      }
      char* end = nullptr;
      numbers.push_back(std::strtod(at, &end));
      form += '#';
      at = std::max<const char*>(end, at + 1);
    }
  }
};

std::string rowsOf(const std::vector<Vector>& points, int dimension) {
  std::string text;
  for (const Vector& point : points)
    text += fmt::format("{}\n", fmt::join(point.data(), point.data() + dimension, " "));
  return text;
}

std::string translation(int dimension, const std::string& parameters) {
  return fmt::format(
      "(Transform \"TranslationTransform\")\n(FixedImageDimension {})\n(TransformParameters {})\n", dimension,
      parameters);
}

using PointParity = JudgedTest;

TEST_F(PointParity, TablesMatchTheOriginalOnRandomChains) {
  for (uint32_t seed = 0; seed < 12; ++seed) {
    SCOPED_TRACE(seed);
    RandomTransforms random(seed);
    const int dimension = 2 + static_cast<int>(seed % 2);
    const Geometry scene = random.geometry(dimension);
    const std::filesystem::path transform = writeChain(random.chain(scene, 3), scene, path(""));
    std::string keys = readText(transform);
    if (seed >= 6) keys.replace(keys.find("(Index 0 0"), 10, "(Index 3 -2");
    if (seed >= 9) keys.replace(keys.find("Cosines \"true\""), 14, "Cosines \"false\"");
    const std::string kind = std::array{"point\n", "index\n", ""}.at(seed % 3);
    std::vector<Vector> points(30);
    for (Vector& point : points)
      point = kind == "point\n" ? random.pointIn(scene, 0.2) : random.vector(dimension, 20);
    Arguments arguments{"-tp", write("outer.txt", keys), "-def",
                        write("points.txt", kind + "30\n" + rowsOf(points, dimension))};
    if (seed % 4 < 2) {
      const Image moving({random.geometry(dimension), PixelType::UInt8});
      std::ranges::fill(moving.values<uint8_t>(), 1);
      writeImage(moving, path("moving.mha"));
      arguments = arguments + Arguments{"-in", path("moving.mha")};
    }
    const Outcome outcome = ours("transformix", arguments, on(BackendKind::Native));
    ASSERT_TRUE(succeeded(outcome));
    const Scanned got(readText(outcome.folder / "outputpoints.txt"));
    const Scanned wanted(readText(original("transformix", arguments, "theirs").folder / "outputpoints.txt"));
    EXPECT_EQ(got.form, wanted.form);
    EXPECT_THAT(got.numbers, Pointwise(DoubleNear(1e-5), wanted.numbers));
  }
}

TEST_F(PointParity, MeshesMatchTheOriginal) {
  RandomTransforms random(5);
  const Geometry scene = random.geometry(3);
  const TransformChain chain{{{random.affine(scene)}, {random.bspline(scene, 3)}}};
  const std::string head =
      "# vtk DataFile Version 3.0\nPOINTS of a mesh\nASCII\nDATASET POLYDATA\nPOINTS 3 double\n";
  const std::string tail =
      "POLYGONS 1 4\n3 0 1 2\nPOINT_DATA 3\nSCALARS depth float 1\nLOOKUP_TABLE default\n7 8 9\n";
  const std::string rows = rowsOf({random.pointIn(scene), random.pointIn(scene), random.pointIn(scene)}, 3);
  const Arguments transform{"-tp", writeChain(chain, scene, path(""))};
  const Outcome outcome =
      ours("transformix", transform + Arguments{"-ipp", write("mesh.VTK", head + rows + tail)}, {});
  const std::string got = readText(outcome.folder / "outputpoints.vtk");
  ASSERT_THAT(got, AllOf(::testing::StartsWith(head), ::testing::EndsWith(tail)));

  // The original misreads that title.
  const std::string plain = write(
      "plain.vtk", "# vtk DataFile Version 3.0\nmesh" + head.substr(head.find("\nASCII")) + rows + tail);
  const std::string wanted = readText(
      original("transformix", transform + Arguments{"-def", plain}, "theirs").folder / "outputpoints.vtk");
  const auto coordinates = [](const std::string& text) {
    const size_t start = text.find("double\n");
    return Scanned(text.substr(start, text.find("POLYGONS") - start)).numbers;
  };
  EXPECT_THAT(coordinates(got), Pointwise(DoubleNear(1e-5), coordinates(wanted)));
}

class Points : public RegressionTest {
 protected:
  Outcome transform(const std::string& keys, const std::string& name, const std::string& points,
                    const Arguments& more = {}) const {
    return execute(Arguments{ourProgram("warpix"), "transform", write("t.txt", keys), "--points",
                             write(name, points), "-o", path("out/")} +
                       more,
                   "out");
  }
};

TEST_F(Points, BinaryMeshesKeepAllButTheirCoordinates) {
  const auto mesh = []<class T>(const std::string& type, const std::vector<T>& values) {
    std::string bytes = "# vtk DataFile Version 3.0\n\nBINARY\nDATASET POLYDATA\nPOINTS 2 " + type + "\n";
    for (const T value : values) appendValue(bytes, value, std::endian::big);
    bytes += "\nLINES 1 3\n";
    for (const int32_t value : {2, 0, 1}) appendValue(bytes, value, std::endian::big);
    return bytes;
  };
  const auto expectMapped = [&](const std::string& keys, const std::string& input,
                                const std::string& wanted) {
    ASSERT_TRUE(succeeded(transform(keys, "m.vtk", input)));
    EXPECT_EQ(readText(path("out/m.vtk")), wanted);
  };
  using Floats = std::vector<float>;
  using Doubles = std::vector<double>;
  EXPECT_THAT(mesh("float", Floats{1}), HasSubstr(std::string("float\n\x3f\x80\0\0", 10)));
  expectMapped(translation(3, "1 2 3"), mesh("double", Doubles{1, 2, 3, 4, 5, 6}),
               mesh("double", Doubles{2, 4, 6, 5, 7, 9}));
  expectMapped(translation(2, "1 2"), mesh("float", Floats{1, 2, 3, 4, 5, 6}),
               mesh("float", Floats{2, 4, 3, 5, 7, 6}));
  expectMapped(translation(2, "1 2"), mesh("float", Floats{1, 2, 4, 5}), mesh("float", Floats{2, 4, 5, 7}));
  EXPECT_THAT(transform(translation(3, "1 2 3"), "m.vtk", mesh("double", Doubles{1, 2})).console,
              HasSubstr("ends within its 2 points"));
}

TEST_F(Points, NeedNoDevice) {
  const Outcome outcome = ours(
      "transformix", {"-tp", write("t.txt", translation(2, "1 2")), "-def", write("p.txt", "point 1 3 4")},
      {{"WARPIX_DEVICE", "gpu:99"}, {"WARPIX_REQUIRE_DEVICE", "1"}});
  ASSERT_TRUE(succeeded(outcome));
  EXPECT_THAT(readText(outcome.folder / "outputpoints.txt"),
              HasSubstr("OutputPoint = [ 4.000000 6.000000 ]"));
}

TEST_F(Points, BadFilesAreRefusedWithTheirLine) {
  const std::string vtk = "# vtk DataFile Version 3.0\nx\nASCII\nDATASET POLYDATA\n";
  for (const auto& [name, text, cause] : std::vector<std::array<std::string, 3>>{
           {"p.txt", "", "p.txt:1: the file holds no points"},
           {"p.txt", "1 2\n3 4\n", "p.txt:1: the file does not say whether"},
           {"p.txt", "point\n2\n1 2\n", "p.txt:3: the file ends after 1 of the 2 points"},
           {"p.txt", "point\n2\n1 2 3\n4 5 6\n", "p.txt:3: the line has 3 values, but the transform is 2-D"},
           {"p.txt", "point\n2\n1.5 2\n3,5 4\n", "p.txt:4: \"3,5\" has another decimal mark"},
           {"p.txt", "point\n1\n1 nan\n", "p.txt:3: \"nan\" is not a coordinate"},
           {"p.txt", "index\n1\n1 2\n", "--like"},
           {"p.vtk", "point\n1\n1 2\n", "p.vtk:1: the file does not start with"},
           {"p.vtk", vtk, "p.vtk has no POINTS"},
           {"p.vtk", vtk + "POINTS 2 float\n1 2 3\n4 5 x\n",
            "p.vtk:7: the coordinates end after 5 numbers"}}) {
    const Outcome outcome = transform(translation(2, "1 2"), name, text);
    EXPECT_EQ(outcome.status, 1) << text;
    EXPECT_THAT(outcome.console, HasSubstr(cause));
    EXPECT_FALSE(std::filesystem::exists(outcome.folder));
  }
  const Outcome outcome = ours("transformix", {"-tp", path("t.txt"), "-def", path("absent.txt")}, {});
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.fileNames(), ElementsAre("transformix.log"));
}

TEST_F(Points, PointsBeyondTheCountAreLeftOutWithAWarning) {
  EXPECT_THAT(
      transform(translation(2, "1 2"), "p.txt", "\xEF\xBB\xBFPoint\r\n1\r\n+1\t2e0\r\n3 4\r\n").console,
      HasSubstr("p.txt:4: the rest of the file is left out"));
  EXPECT_EQ(readText(path("out/p.txt")), "\xEF\xBB\xBFPoint\r\n1\r\n2\t4\r\n");
}

TEST_F(Points, InverseUndoesTheForwardMap) {
  RandomTransforms random(3);
  const Geometry scene = random.geometry(3);
  const TransformChain chain{{{random.euler(scene)}, {random.bspline(scene, 3)}, {random.affine(scene)}}};
  const std::string keys = readText(writeChain(chain, scene, path("")));
  std::vector<Vector> points(50);
  for (Vector& point : points) point = random.pointIn(scene, -0.35);
  const std::string text = "point\n50\n" + rowsOf(points, 3);
  ASSERT_TRUE(succeeded(transform(keys, "p.txt", text)));
  const std::string forward = readText(path("out/p.txt"));
  EXPECT_THAT(transform(keys, "p.txt", forward, {"--inverse"}).console, Not(HasSubstr("WARNING")));
  EXPECT_THAT(Scanned(forward).numbers, Not(Pointwise(DoubleNear(0.1), Scanned(text).numbers)));
  EXPECT_THAT(Scanned(readText(path("out/p.txt"))).numbers,
              Pointwise(DoubleNear(1e-6), Scanned(text).numbers));
}

// Along x, 0 goes to 4, 10 to 30, 20 to 20 and 30 to 30.
TEST_F(Points, InverseSaysWhichPointsHaveNoUniqueSolution) {
  const std::string keys =
      "(Transform \"BSplineTransform\")\n(FixedImageDimension 2)\n(BSplineTransformSplineOrder 1)\n(GridSize "
      "4 2)\n"
      "(GridSpacing 10 10)\n(TransformParameters 4 20 0 0 4 20 0 0 0 0 0 0 0 0 0 0)\n";
  const Outcome outcome = transform(keys, "p.txt", "point 5 17 5 2 5 24 5 26 5 nan nan", {"--inverse"});
  ASSERT_TRUE(succeeded(outcome));
  EXPECT_THAT(outcome.console, ::testing::ContainsRegex("2 of 5 points have no unique inverse[^\n]*: 2-3\n"));
  EXPECT_THAT(outcome.console, ::testing::ContainsRegex("1 of 5 points have no inverse[^\n]*: 1\n"));
  const std::string written = readText(path("out/p.txt"));
  EXPECT_EQ(Scanned(written).form, "point\n#\n# #\nnan nan\n# #\n# #\nnan nan\n");
  EXPECT_THAT(Scanned(written).numbers, Pointwise(DoubleNear(1e-6), {5, 5, 5, 24, 5, 26, 5}));
}

}  // namespace
}  // namespace warpix::testing
