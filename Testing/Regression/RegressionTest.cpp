#include "Testing/Regression/RegressionTest.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <cmath>
#include <sstream>

#include "Common/IO/ImageFile.h"
#include "Common/IO/ParameterFile.h"
#include "Common/IO/TextFile.h"
#include "OpenCL/DeviceInfo.h"
#include "Testing/Support/ScratchFolder.h"

namespace warpix::testing {
namespace {

namespace fs = std::filesystem;

std::vector<std::string> split(const std::string& text, char separator) {
  std::vector<std::string> pieces;
  std::istringstream stream(text);
  for (std::string piece; std::getline(stream, piece, separator);) pieces.push_back(piece);
  return pieces;
}

// The ends of the lines that hold the marker, from just after it.
std::vector<std::string> textsAfter(const std::string& text, std::string_view marker) {
  std::vector<std::string> ends;
  for (const std::string& line : split(text, '\n')) {
    if (const size_t at = line.find(marker); at != std::string::npos)
      ends.push_back(line.substr(at + marker.size()));
  }
  return ends;
}

// Paths hold the test's name and the user's folders, which are no words of the program's.
bool says(std::string text, std::string_view word) {
  const std::string root = ourProgram("").parent_path().parent_path().parent_path();
  for (size_t at = text.find(root); at != std::string::npos; at = text.find(root, at)) {
    text.erase(at, text.find_first_of(" \n", at + root.size()) - at);
  }
  std::ranges::transform(text, text.begin(), [](unsigned char letter) { return std::tolower(letter); });
  return text.find(word) != std::string::npos;
}

// Debian builds elastix without OpenCL, so that it rejects this name.
std::string withoutOpenCLResampler(const fs::path& transform) {
  std::string text = readText(transform);
  const std::string name = "\"OpenCLResampler\"";
  if (const size_t at = text.find(name); at != std::string::npos)
    text.replace(at, name.size(), "\"DefaultResampler\"");
  return text;
}

}  // namespace

Arguments operator+(Arguments first, const Arguments& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

Environment on(BackendKind backend) {
  if (backend == BackendKind::Native) return {{"WARPIX_DEVICE", "native"}};
  return {{"WARPIX_DEVICE", openclDeviceChoice()}, {"WARPIX_REQUIRE_DEVICE", "1"}};
}

std::string deviceName(BackendKind backend) {
  return backend == BackendKind::Native ? nativeBackend().name() : openclDevice().title();
}

std::vector<double> voxelsOf(const Image& image) {
  return visitPixelType(image.pixelType(), [&](auto pixel) {
    const auto values = image.values<decltype(pixel)>();
    return std::vector<double>(values.begin(), values.end());
  });
}

void expectSameGrid(const Geometry& ours, const Geometry& theirs) {
  using ::testing::DoubleNear;
  using ::testing::Pointwise;
  EXPECT_EQ(ours.size, theirs.size);
  EXPECT_THAT(ours.origin, Pointwise(DoubleNear(1e-3), theirs.origin));
  EXPECT_THAT(ours.spacing, Pointwise(DoubleNear(1e-5), theirs.spacing));
  for (int row = 0; row < maxAxes; ++row) {
    EXPECT_THAT(ours.direction[row], Pointwise(DoubleNear(1e-5), theirs.direction[row]));
  }
}

fs::path Outcome::transform(int stage) const {
  return folder / fmt::format("TransformParameters.{}.txt", stage);
}
fs::path Outcome::result(int stage) const { return folder / fmt::format("result.{}.mha", stage); }

std::vector<std::string> Outcome::fileNames() const {
  std::vector<std::string> names;
  for (const auto& entry : fs::directory_iterator(folder)) names.push_back(entry.path().filename());
  return names;
}

std::vector<std::string> Outcome::devices() const {
  std::vector<std::string> names = textsAfter(log, " was computed by ");
  for (std::string& name : names) name.pop_back();
  return names;
}

std::vector<double> Outcome::iterationColumn(const std::string& name, int stage, int level) const {
  const auto rows = split(readText(folder / fmt::format("IterationInfo.{}.R{}.txt", stage, level)), '\n');
  const auto headings = split(rows.at(0), '\t');
  const size_t column = std::ranges::find(headings, name) - headings.begin();
  std::vector<double> values;
  for (size_t row = 1; row < rows.size(); ++row)
    values.push_back(std::stod(split(rows[row], '\t').at(column)));
  return values;
}

::testing::AssertionResult succeeded(const Outcome& outcome) {
  const auto refusal = [&](const std::string& reason) {
    return ::testing::AssertionFailure() << reason << " See " << outcome.folder << "\n" << outcome.console;
  };
  if (outcome.status != 0) return refusal(fmt::format("The exit status is {}.", outcome.status));
  if (says(outcome.log, "fail")) return refusal("The log says \"fail\".");
  if (says(outcome.console, "error")) return refusal("The console says \"error\".");
  return ::testing::AssertionSuccess();
}

void RegressionTest::SetUp() {
  const ::testing::TestInfo& test = *::testing::UnitTest::GetInstance()->current_test_info();
  std::string name = fmt::format("{}.{}", test.test_suite_name(), test.name());
  std::ranges::replace(name, '/', '.');
  folder_ = ourProgram("elastix").parent_path().parent_path() / "regression" / name;
  fs::remove_all(folder_);
  fs::create_directories(folder_);
}

std::string RegressionTest::write(const std::string& name, const std::string& text) const {
  writeTextFile(path(name), text);
  return path(name);
}

Arguments RegressionTest::images(const Phantom& phantom) const {
  const auto saved = [&](const std::string& flag, const Image& image, const std::string& name) {
    writeImage(image, path(name));
    return Arguments{flag, path(name)};
  };
  Arguments pair = saved("-f", phantom.fixed(), "fixed.mha") + saved("-m", phantom.moving(), "moving.mha");
  if (!phantom.masked) return pair;
  return pair + saved("-fMask", phantom.fixedMask(), "fixed-mask.mha") +
         saved("-mMask", phantom.movingMask(), "moving-mask.mha");
}

Arguments RegressionTest::parameters(const std::vector<Settings>& stages, const std::string& name) const {
  Arguments flags;
  for (size_t index = 0; index < stages.size(); ++index) {
    flags =
        flags + Arguments{"-p", write(fmt::format("{}{}.txt", name, index), parameterText(stages[index]))};
  }
  return flags;
}

Outcome RegressionTest::execute(const Arguments& command, const std::string& output,
                                const Environment& environment) const {
  const Environment unset{{"WARPIX_DEVICE", ""}, {"WARPIX_REQUIRE_DEVICE", ""}, {"WARPIX_DEVICE_MEMORY", ""}};
  const ProgramResult result = runProgram(command, unset + environment);
  write(output + "-console.txt", result.output);
  Outcome outcome{result.status, result.output, path(output), ""};
  for (const char* log : {"elastix.log", "transformix.log"}) {
    if (fs::exists(outcome.folder / log)) outcome.log = readText(outcome.folder / log);
  }
  return outcome;
}

Outcome RegressionTest::ours(const std::string& program, const Arguments& arguments,
                             const Environment& environment, const std::string& output) const {
  fs::create_directory(path(output));
  return execute(Arguments{ourProgram(program), "-out", path(output)} + arguments, output, environment);
}

Outcome RegressionTest::original(const std::string& program, const Arguments& arguments,
                                 const std::string& output) const {
  fs::create_directory(path(output));
  // On such small jobs its threads only get in each other's way.
  Outcome outcome = execute(
      Arguments{debianProgram(program).value(), "-out", path(output), "-threads", "1"} + arguments, output);
  if (outcome.status != 0)
    throw std::runtime_error(fmt::format("The original {} gave up; see {}", program, path(output)));
  return outcome;
}

void JudgedTest::SetUp() {
  if (!debianProgram("elastix") || !debianProgram("transformix"))
    GTEST_SKIP() << "The original elastix is not on PATH.";
  RegressionTest::SetUp();
}

std::vector<Point> JudgedTest::mapped(const fs::path& transform, const std::vector<Point>& points) const {
  const int dimension = readParameterFile(transform).require<int>("FixedImageDimension");
  std::string text = fmt::format("point\n{}\n", points.size());
  for (const Point& point : points) {
    for (int axis = 0; axis < dimension; ++axis) text += fmt::format("{} ", point[axis]);
    text += "\n";
  }
  const Outcome outcome = original(
      "transformix",
      {"-def", write("points.txt", text), "-tp", write("judged.txt", withoutOpenCLResampler(transform))},
      "points");
  std::vector<Point> results;
  for (const std::string& numbers :
       textsAfter(readText(outcome.folder / "outputpoints.txt"), "OutputPoint = [")) {
    std::istringstream stream(numbers);
    Point& point = results.emplace_back();
    for (int axis = 0; axis < dimension; ++axis) stream >> point[axis];
  }
  return results;
}

double JudgedTest::errorOf(const fs::path& transform, const Phantom& phantom) const {
  std::vector<Point> truth = phantom.probes();
  for (Point& point : truth) point = phantom.truth(point);
  const double error = meanDistance(truth, mapped(transform, phantom.probes()));
  RecordProperty("error_mm", fmt::format("{:.4f}", error));
  return error;
}

void JudgedTest::expectReproduced(const fs::path& result, const fs::path& transform,
                                  const std::string& moving) const {
  const Outcome outcome =
      original("transformix", {"-in", moving, "-tp", write("judged.txt", withoutOpenCLResampler(transform))},
               "reproduced");
  const Image ourImage = readImage(result);
  const Image theirImage = readImage(outcome.folder / ("result" + result.extension().string()));
  EXPECT_EQ(ourImage.pixelType(), theirImage.pixelType());
  expectSameGrid(ourImage.geometry(), theirImage.geometry());

  const std::vector<double> our = voxelsOf(ourImage);
  const std::vector<double> their = voxelsOf(theirImage);
  int different = 0;
  size_t onBorder = 0;
  for (size_t i = 0; i < our.size(); ++i) {
    if (std::abs(our[i] - their.at(i)) <= 1) continue;
    if (our[i] == 0 || their[i] == 0) {
      ++onBorder;
    } else {
      ++different;
    }
  }
  EXPECT_EQ(different, 0) << "voxels differ by more than 1";
  // Rounding decides whether a point on the moving image's very edge is inside.
  EXPECT_LE(onBorder, 2 + our.size() / 1000000) << "voxels have the default value in one image only";
}

}  // namespace warpix::testing
