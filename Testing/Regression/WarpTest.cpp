#include "Testing/Regression/WarpTest.h"

#include <fmt/format.h>

#include <cmath>
#include <sstream>

#include "Common/IO/ImageFile.h"
#include "Common/IO/TextFile.h"
#include "Testing/Support/ScratchFolder.h"

namespace warpix::testing {
namespace {

RandomTransforms::Pointer randomLink(RandomTransforms& random, const Geometry& grid, char letter) {
  if (letter == 'T') return random.translation(grid);
  if (letter == 'E') return random.euler(grid);
  if (letter == 'A') return random.affine(grid);
  if (letter == 'N' || letter == 'L') return random.field(grid, letter == 'L' ? 1 : 0);
  return random.bspline(grid, letter - '0');
}

double volumeOf(const Geometry& geometry) {
  auto volume = static_cast<double>(geometry.voxelCount());
  for (const double spacing : geometry.spacing) volume *= spacing;
  return volume;
}

Image resultIn(const Outcome& outcome) {
  for (const std::string& name : outcome.fileNames()) {
    if (name.starts_with("result.") && !name.ends_with("raw")) return readImage(outcome.folder / name);
  }
  throw std::runtime_error("There is no result in " + outcome.folder.string());
}

}  // namespace

Vector Scene::sourceIndex(int64_t voxel) const {
  return worldToIndex(moving)(chain.map(indexToWorld(grid)(indexOf(voxel, grid))));
}

double Scene::depthInSource(int64_t voxel) const {
  const Vector index = sourceIndex(voxel);
  double depth = INFINITY;
  for (int axis = 0; axis < moving.dimension; ++axis) {
    depth = std::min({depth, index[axis] + 0.5, static_cast<double>(moving.size[axis]) - 0.5 - index[axis]});
  }
  return depth;
}

std::optional<int64_t> Scene::nearestSourceVoxel(int64_t voxel) const {
  const Vector index = sourceIndex(voxel);
  int64_t nearest = 0;
  for (int axis = moving.dimension - 1; axis >= 0; --axis) {
    const auto at = static_cast<int64_t>(std::floor(index[axis] + 0.5));
    if (at < 0 || at >= moving.size[axis]) return std::nullopt;
    nearest = nearest * moving.size[axis] + at;
  }
  return nearest;
}

Scene randomScene(RandomTransforms& random, int dimension, std::string_view links) {
  const int least = dimension == 2 ? 40 : 14;
  Scene scene{random.geometry(dimension, least, least * 3 / 2), random.geometry(dimension, least, least * 2)};
  scene.grid.origin[0] += std::copysign(1000, scene.grid.origin[0]);
  // Of like extent, the two overlap for the most part and stick out at the corners.
  const double scale = std::pow(volumeOf(scene.grid) / volumeOf(scene.moving), 1.0 / dimension);
  for (int axis = 0; axis < dimension; ++axis) scene.moving.spacing[axis] *= scale;
  scene.moving = centredOn(scene.moving, centreOf(scene.grid));
  for (size_t at = 0; at < links.size(); ++at) {
    const Combination combination = links[at] == '+' ? Combination::Add : Combination::Compose;
    if (links[at] == '+') ++at;
    scene.chain.links.push_back({randomLink(random, scene.grid, links[at]), combination});
  }
  return scene;
}

Geometry centredOn(Geometry geometry, const Vector& centre) {
  const Vector present = centreOf(geometry);
  for (int axis = 0; axis < geometry.dimension; ++axis) geometry.origin[axis] += centre[axis] - present[axis];
  return geometry;
}

Vector indexOf(int64_t voxel, const Geometry& geometry) {
  Index index{};
  for (int axis = 0; axis < geometry.dimension; voxel /= geometry.size[axis++])
    index[axis] = voxel % geometry.size[axis];
  return toVector(index);
}

Image noiseImage(const ImageInfo& info, double low, double high) {
  RandomTransforms random(1);
  std::vector<double> values(info.valueCount());
  for (double& value : values) value = random.uniform(low, high);
  return imageOf(info, values);
}

::testing::AssertionResult agree(const std::vector<double>& ours, const std::vector<double>& expected,
                                 double tolerance, const Excuse& isExcused) {
  if (ours.size() != expected.size()) return ::testing::AssertionFailure() << "The sizes differ.";
  int count = 0;
  std::string examples;
  for (int64_t at = 0; at < std::ssize(ours); ++at) {
    if (std::abs(ours[at] - expected[at]) <= tolerance || (isExcused && isExcused(at))) continue;
    if (++count <= 4) examples += fmt::format("\n  value {} is {}, not {}", at, ours[at], expected[at]);
  }
  if (count == 0) return ::testing::AssertionSuccess();
  return ::testing::AssertionFailure()
         << count << " of " << ours.size() << " are off by more than " << tolerance << examples;
}

void expectSameImage(const Image& ours, const Image& expected, double tolerance, const Excuse& isExcused) {
  expectSameGrid(ours.geometry(), expected.geometry());
  EXPECT_EQ(ours.pixelType(), expected.pixelType());
  EXPECT_EQ(ours.info().channels, expected.info().channels);
  EXPECT_TRUE(agree(voxelsOf(ours), voxelsOf(expected), tolerance, isExcused));
}

Settings finalOrder(int order) { return {{"FinalBSplineInterpolationOrder", std::to_string(order)}}; }

Settings resultType(PixelType type) {
  std::string name(nameOf(type));
  std::ranges::replace(name, ' ', '_');
  return {{"ResultImagePixelType", name}};
}

std::string WarpTest::saved(const Image& image, const std::string& name) const {
  writeImage(image, path(name));
  return path(name);
}

std::string WarpTest::transformFile(const Scene& scene, const Settings& settings) const {
  const std::filesystem::path folder = path(nextName("transform"));
  std::filesystem::create_directory(folder);
  const std::filesystem::path file = writeChain(scene.chain, scene.grid, folder);
  std::string text;
  std::istringstream lines(readText(file));
  for (std::string line; std::getline(lines, line);) {
    if (!line.empty() && !settings.contains(line.substr(1, line.find(' ') - 1))) text += line + "\n";
  }
  writeTextFile(file, text + parameterText(settings));
  return file;
}

Image WarpTest::ourResult(const Arguments& transformixFlags, const Environment& environment) const {
  const Outcome outcome = ours("transformix", transformixFlags, environment, nextName("ours"));
  EXPECT_TRUE(succeeded(outcome));
  return resultIn(outcome);
}

Image WarpTest::originalResult(const Arguments& transformixFlags) const {
  return resultIn(original("transformix", transformixFlags, nextName("original")));
}

Image WarpTest::transformed(const Arguments& warpixTransformFlags, const Environment& environment) const {
  const std::string name = nextName("transformed") + ".mha";
  const Arguments command{ourProgram("warpix"), "transform", "-o", path(name)};
  EXPECT_TRUE(succeeded(execute(command + warpixTransformFlags, nextName("warpix"), environment)));
  return readImage(path(name));
}

}  // namespace warpix::testing
