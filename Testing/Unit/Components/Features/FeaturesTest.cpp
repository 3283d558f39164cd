// Judges warpix/Features.h against plain loops in double. OclgrindTest.cpp runs FeatureKernels too.

#include "warpix/Features.h"

#include <cmath>
#include <numeric>
#include <random>

#include "Common/Base/Parallel.h"
#include "Common/IO/ImageFile.h"
#include "Common/IO/TextFile.h"
#include "Common/Image/Regions.h"
#include "OpenCL/OpenCLSetup.h"
#include "Testing/Support/RunProgram.h"
#include "Testing/Support/ScratchFolder.h"
#include "Testing/Support/TestDevices.h"

namespace warpix::testing {
namespace {

using ::testing::AllOf;
using ::testing::Each;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsNan;
using Floats = std::vector<float>;
using Doubles = std::vector<double>;
using Ints = std::vector<int32_t>;

constexpr std::array allDistances{Distance::Euclidean,  Distance::SquaredEuclidean, Distance::CityBlock,
                                  Distance::DotProduct, Distance::ChiSquared,       Distance::Intersection};

// A fifth of the values are 0.
Floats noise(int64_t count, unsigned seed, float shift = 0) {
  std::mt19937 random(seed);
  Floats values(count);
  for (float& value : values)
    value = std::max(std::uniform_real_distribution(-0.25f, 1.0f)(random), 0.0f) + shift;
  return values;
}

template <class Values>
::testing::AssertionResult agrees(const Values& ours, const Doubles& expected, double tolerance = 1e-5) {
  if (ours.size() != expected.size()) return ::testing::AssertionFailure() << ours.size() << " values";
  for (size_t i = 0; i < ours.size(); ++i) {
    if (!(std::abs(ours[i] - expected[i]) <= tolerance * (0.1 + std::abs(expected[i]))))
      return ::testing::AssertionFailure() << "value " << i << " is " << ours[i] << ", not " << expected[i];
  }
  return ::testing::AssertionSuccess();
}

double plainDistance(Distance distance, const float* first, const float* second, int64_t length) {
  double sum = 0;
  for (int64_t k = 0; k < length; ++k) {
    const double a = first[k], b = second[k];
    switch (distance) {  // clang-format off
      case Distance::CityBlock: sum += std::abs(a - b); break;
      case Distance::DotProduct: sum += a * b; break;
      case Distance::ChiSquared: sum += a + b == 0 ? 0 : (a - b) * (a - b) / (a + b); break;
      case Distance::Intersection: sum += std::min(a, b); break;
      default: sum += (a - b) * (a - b);
    }  // clang-format on
  }
  return distance == Distance::Euclidean ? std::sqrt(sum) : sum;
}

// Three axes, of which the last may be unused.
using Point = std::array<int64_t, 3>;

Point padded(const Lengths& lengths, int64_t beyond = 1) {
  Point point{beyond, beyond, beyond};
  std::copy(lengths.begin(), lengths.end(), point.begin());
  return point;
}

int64_t volume(const Point& size) { return size[0] * size[1] * size[2]; }
Point pointAt(const Point& size, int64_t n) {
  return {n % size[0], n / size[0] % size[1], n / size[0] / size[1]};
}
int64_t numberOf(const Point& size, const Point& at) { return at[0] + size[0] * (at[1] + size[1] * at[2]); }
Point sizeOf(const Geometry& grid) { return {grid.size[0], grid.size[1], grid.size[2]}; }

// The rows of the box of this size at each point where it fits, one after the other.
std::vector<Doubles> plainBoxes(const FeatureGrid& source, const Point& box) {
  const Floats values = source.features.read<float>();
  const int64_t length = source.features.shape().columns;
  const Point size = sizeOf(source.grid),
              places{size[0] - box[0] + 1, size[1] - box[1] + 1, size[2] - box[2] + 1};
  std::vector<Doubles> boxes(volume(places));
  for (int64_t n = 0; n < volume(places) * volume(box); ++n) {
    const Point at = pointAt(places, n / volume(box)), in = pointAt(box, n % volume(box));
    const auto row = values.begin() + length * numberOf(size, {at[0] + in[0], at[1] + in[1], at[2] + in[2]});
    boxes[n / volume(box)].insert(boxes[n / volume(box)].end(), row, row + length);
  }
  return boxes;
}

class Features : public OnBothDevices {
 protected:
  DeviceMatrix matrix(int64_t rows, int64_t columns, const Floats& values,
                      MatrixLayout layout = MatrixLayout::Packed) const {
    DeviceMatrix result(device_, {rows, columns}, PixelType::Float32, layout);
    result.write(values);
    return result;
  }

  template <class T>
  DeviceImage image(const Lengths& size, const std::vector<T>& values) const {
    DeviceImage result(device_, size, pixelTypeOf<T>());
    std::copy(values.begin(), values.end(), result.writableValues<T>().begin());
    return result;
  }

  FeatureGrid noiseGrid(const Lengths& size, int64_t length) const {
    const int64_t rows = volume(padded(size));
    return {DeviceImage(device_, size).geometry(),
            matrix(rows, length, noise(rows * length, 5), MatrixLayout::Pitched)};
  }

  void expectDistances(Distance distance, int64_t rows, int64_t columns, int64_t length,
                       MatrixLayout layout) {
    SCOPED_TRACE(::testing::Message() << "distance " << static_cast<int>(distance) << " of " << rows << " x "
                                      << columns << " x " << length);
    const Floats a = noise(rows * length, 1);
    Floats b = noise(columns * length, 2);
    std::copy_n(b.begin(), columns / 3 * length, b.end() - columns / 3 * length);  // for ties
    const DeviceMatrix first = matrix(rows, length, a, layout), second = matrix(columns, length, b, layout);
    const DeviceMatrix distances = pairwiseDistances(first, second, distance, layout);
    ASSERT_EQ(distances.shape(), (MatrixShape{rows, columns}));
    Doubles expected(rows * columns);
    for (int64_t i = 0; i < rows * columns; ++i)
      expected[i] =
          plainDistance(distance, a.data() + i / columns * length, b.data() + i % columns * length, length);
    const Floats ours = distances.read<float>();
    EXPECT_TRUE(agrees(ours, expected));
    if (columns == 0) return;

    const bool isSimilarity = distance == Distance::DotProduct || distance == Distance::Intersection;
    Floats values;
    Ints indices;
    for (auto row = ours.begin(); row != ours.end(); row += columns) {
      const auto best =
          isSimilarity ? std::max_element(row, row + columns) : std::min_element(row, row + columns);
      values.push_back(*best);
      indices.push_back(static_cast<int32_t>(best - row));
    }
    for (const RowExtremes& found : {isSimilarity ? rowMaxima(distances) : rowMinima(distances),
                                     nearestNeighbours(first, second, distance)}) {
      EXPECT_EQ(found.values.read<float>(), values);
      EXPECT_EQ(found.indices.read<int32_t>(), indices);
    }
  }

  // Whole numbers make the sums exact, so that ties are ties.
  void expectStrongest(const Lengths& size, Lengths reach, int count) {
    const Point whole = padded(size), filter = padded(reach);
    Floats pixels = noise(volume(whole), 3), weights = noise(volume(filter) * count, 4, -0.4f);
    for (Floats* values : {&pixels, &weights}) {
      for (float& value : *values) value = std::round(value * 9);
    }
    Doubles filters(pixels.size()), strengths(pixels.size(), -1);
    for (int64_t n = 0; n < volume(whole) * count; ++n) {
      double sum = 0;
      for (int64_t tap = 0; tap < volume(filter); ++tap) {
        Point at = pointAt(whole, n / count);
        for (int axis = 0; axis < 3; ++axis)
          at[axis] = std::clamp<int64_t>(at[axis] + pointAt(filter, tap)[axis] - filter[axis] / 2, 0,
                                         whole[axis] - 1);
        sum += pixels[numberOf(whole, at)] * weights[n % count * volume(filter) + tap];
      }
      if (std::abs(sum) <= strengths[n / count]) continue;
      strengths[n / count] = std::abs(sum);
      filters[n / count] = static_cast<double>(n % count);
    }
    reach.push_back(count);
    const StrongestFilters ours = applyFilterBank(image(size, pixels), image(reach, weights));
    EXPECT_TRUE(agrees(ours.assignments.values<int32_t>(), filters, 0));
    EXPECT_TRUE(agrees(ours.responses.values<float>(), strengths, 0));
  }

  void expectHistograms(const Lengths& size, int bins, const Lengths& cellSize, const Lengths& offset) {
    const Point whole = padded(size), cell = padded(cellSize), start = padded(offset, 0);
    const Floats weights = noise(volume(whole), 6, 0.1f);
    Ints assignments;
    for (const float value : noise(volume(whole), 7))
      assignments.push_back(static_cast<int32_t>(value * static_cast<float>(bins + 2)) - 1);
    Point counts;
    for (int axis = 0; axis < 3; ++axis) counts[axis] = (whole[axis] - start[axis]) / cell[axis];
    Doubles expected(volume(counts) * bins);
    for (int64_t n = 0; n < volume(whole); ++n) {
      Point at = pointAt(whole, n);
      bool takesPart = assignments[n] >= 0 && assignments[n] < bins;
      for (int axis = 0; axis < 3; ++axis) {
        takesPart =
            takesPart && at[axis] >= start[axis] && at[axis] < start[axis] + counts[axis] * cell[axis];
        at[axis] = (at[axis] - start[axis]) / cell[axis];
      }
      if (takesPart) expected[numberOf(counts, at) * bins + assignments[n]] += weights[n];
    }
    const auto compute = [&] {
      return cellHistograms(image(size, assignments), image(size, weights), bins, cellSize, offset);
    };
    const FeatureGrid ours = compute();
    EXPECT_EQ(sizeOf(ours.grid), counts);
    EXPECT_TRUE(agrees(ours.features.read<float>(), expected));
    withThreadLimit(1, [&] { EXPECT_EQ(compute().features.read<float>(), ours.features.read<float>()); });
  }

  void expectBlocks(const Lengths& size, int bins, const Lengths& block) {
    const FeatureGrid cells = noiseGrid(size, bins);
    Doubles expected;
    for (const Doubles& joined : plainBoxes(cells, padded(block))) {
      const double norm = std::sqrt(std::inner_product(joined.begin(), joined.end(), joined.begin(), 0.25));
      for (const double value : joined) expected.push_back(value / norm);
    }
    EXPECT_TRUE(agrees(normaliseBlocks(cells, block, 0.5f).features.read<float>(), expected));
  }

  void expectScores(const Lengths& size, int length, const Lengths& window) {
    const FeatureGrid blocks = noiseGrid(size, length);
    const int64_t rows = volume(padded(window));
    const Floats weights = noise(rows * length, 8, -0.2f);
    Doubles expected;
    for (const Doubles& joined : plainBoxes(blocks, padded(window)))
      expected.push_back(std::inner_product(joined.begin(), joined.end(), weights.begin(), 2.5));
    const DeviceImage scores = scoreWindows(blocks, {window, matrix(rows, length, weights), 2.5f});
    EXPECT_TRUE(agrees(scores.values<float>(), expected));
  }
};

// Each kernel once, at sizes that a simulator can take.
class FeatureKernels : public Features {
 public:
  static void SetUpTestSuite() {
    if (const char* folder = std::getenv("WARPIX_TEST_LOG_FOLDER")) CreateOpenCLLogger("features", folder);
  }
};

TEST_P(FeatureKernels, AgreeWithPlainLoops) {
  expectDistances(Distance::Euclidean, 5, 131, 18, MatrixLayout::Packed);
  expectDistances(Distance::DotProduct, 67, 9, 7, MatrixLayout::Pitched);
  expectStrongest({7, 11}, {3, 3}, 5);
  expectHistograms({35, 33}, 3, {33, 32}, {1, 1});
  expectBlocks({4, 3}, 37, {2, 2});
  expectScores({5, 4}, 6, {3, 2});
}

TEST_P(Features, DistancesAndNearestRowsAgreeWithPlainLoops) {
  for (const Distance distance : allDistances) {
    for (const MatrixLayout layout : {MatrixLayout::Packed, MatrixLayout::Pitched}) {
      for (const auto [rows, columns, length] :
           {Point{1, 1, 1}, {131, 261, 19}, {0, 5, 3}, {5, 0, 3}, {3, 4, 0}, {7, 36, 128}})
        expectDistances(distance, rows, columns, length, layout);
    }
  }
  expectDistances(Distance::Euclidean, 391, 1300, 2, MatrixLayout::Packed);
  expectDistances(Distance::Euclidean, 3, 300'001, 3, MatrixLayout::Packed);
  expectDistances(Distance::DotProduct, 2, 70, 1501, MatrixLayout::Packed);
}

TEST_P(Features, NearRowsFarFromTheOriginKeepTheirDistance) {
  const Floats far = noise(128, 1, 10'000);
  Floats both = far;
  both.insert(both.end(), far.begin(), far.end());
  both[200] += 1.0f / 1024;
  EXPECT_THAT(pairwiseDistances(matrix(1, 128, far), matrix(2, 128, both)).read<float>(),
              ElementsAre(0, ::testing::FloatEq(1.0f / 1024)));
}

TEST_P(Features, NanSpreadsIntoDistancesAndNeverWins) {
  const DeviceMatrix rows = matrix(3, 2, {NAN, 1, 2, 3, 2, 3});
  for (const Distance distance : allDistances) {
    const Floats all = pairwiseDistances(rows, rows, distance).read<float>();
    EXPECT_THAT((Floats{all[0], all[1], all[3]}), Each(IsNan()));
    EXPECT_THAT(nearestNeighbours(rows, rows, distance).indices.read<int32_t>(), ElementsAre(-1, 1, 1));
  }
  const DeviceMatrix odd = matrix(3, 3, {NAN, NAN, NAN, NAN, INFINITY, INFINITY, 2, -INFINITY, NAN});
  EXPECT_THAT(rowMinima(odd).indices.read<int32_t>(), ElementsAre(-1, 1, 1));
  EXPECT_THAT(rowMaxima(odd).indices.read<int32_t>(), ElementsAre(-1, 1, 0));
  EXPECT_THAT(rowMaxima(odd).values.read<float>(), ElementsAre(IsNan(), INFINITY, 2));
  for (const RowExtremes& none : {rowMinima(matrix(3, 0, {})), nearestNeighbours(rows, matrix(0, 2, {}))}) {
    EXPECT_THAT(none.indices.read<int32_t>(), ElementsAre(-1, -1, -1));
    EXPECT_THAT(none.values.read<float>(), Each(IsNan()));
  }
  const StrongestFilters strongest =
      applyFilterBank(image<float>({4}, {NAN, 1, 2, -4}), image<float>({2}, {1, 1}));
  EXPECT_THAT(
      Ints(strongest.assignments.values<int32_t>().begin(), strongest.assignments.values<int32_t>().end()),
      ElementsAre(-1, -1, 0, 0));
  EXPECT_THAT(strongest.responses.pixel({1}), IsNan());
}

TEST_P(Features, FilterBanksAgreeWithPlainLoops) {
  expectStrongest({37, 19}, {3, 3}, 257);
  expectStrongest({1, 1}, {3, 3}, 1);
  expectStrongest({5, 17}, {12, 7}, 6);
  expectStrongest({18, 9}, {4, 1}, 3);
  expectStrongest({9, 10, 5}, {3, 2, 5}, 7);
  expectStrongest({45}, {5}, 2);
}

TEST_P(Features, HistogramsAgreeWithPlainLoopsAtAnyThreadCount) {
  expectHistograms({61, 43}, 9, {8, 8}, {0, 0});
  expectHistograms({61, 43}, 1, {1, 1}, {60, 3});
  expectHistograms({61, 43}, 5003, {7, 5}, {3, 11});
  expectHistograms({801, 403}, 2, {399, 401}, {2, 1});
  expectHistograms({27, 25, 26}, 31, {13, 11, 12}, {1, 2, 1});
}

TEST_P(Features, BlocksAndScoresAgreeWithPlainLoops) {
  expectBlocks({9, 7}, 256, {2, 2});
  expectBlocks({3, 7}, 1, {3, 1});
  expectBlocks({5, 4, 3}, 13, {2, 3, 2});
  const FeatureGrid flat{DeviceImage(device_, {2, 2}).geometry(), DeviceMatrix(device_, {4, 3})};
  EXPECT_THAT(normaliseBlocks(flat, {2}, 0).features.read<float>(), Each(0));
  expectScores({23, 15}, 9, {17, 9});
  expectScores({3, 2}, 1, {3, 2});
  expectScores({5, 4, 6}, 33, {2, 3, 4});
}

TEST_P(Features, ResultsStayOnTheDeviceAndLieWhereTheirPixelsDo) {
  const Geometry grid{2, {40, 30, 1, 1, 1}, {0.5, 2, 1, 1, 1}, {100, 200}, {{{0, -1}, {1, 0}}}};
  DeviceImage flat(device_, ImageInfo{grid, PixelType::UInt16});
  flat.fill(65535);
  const auto [assignments, responses] = applyFilterBank(flat, defaultFilters(device_));
  const FeatureGrid blocks = normaliseBlocks(cellHistograms(assignments, responses, 256, {4}, {3, 1}));
  const DeviceImage scores = scoreWindows(blocks, {{3, 2}, DeviceMatrix(device_, {6, 1024})});
  EXPECT_EQ(device_.transfers().downloads, 0);
  // The first window covers the pixels 3 to 18 and 1 to 12.
  EXPECT_EQ(
      scores.geometry(),
      (Geometry{2, {6, 5, 1, 1, 1}, {2, 8, 1, 1, 1}, {100 - 6.5 * 2, 200 + 10.5 * 0.5}, grid.direction}));
  EXPECT_THAT(blocks.features.read<float>(), Each(0)) << "The default filters ignore a constant exactly.";
}

TEST_P(Features, AssignmentsAndWeightsMayHaveOtherTypes) {
  const FeatureGrid cells = cellHistograms(image<uint64_t>({4}, {1, 1, uint64_t{1} << 32, 0}),
                                           image<double>({4}, {1, 2, 4, 8}), 2, {4});
  EXPECT_THAT(cells.features.read<float>(), ElementsAre(8, 3));
}

TEST_P(Features, WeightFilesAreReadOrExplained) {
  const ScratchFolder folder;
  const auto read = [&](const std::string& text) {
    writeTextFile(folder / "w.txt", text);
    return LinearClassifier::read(device_, folder / "w.txt", {2, 1}, 2);
  };
  const LinearClassifier classifier = read("\xEF\xBB\xBF# 7 weights?\r\n1 -2e0 # two\r\n+3\t.5\r\n9");
  EXPECT_THAT(classifier.weights.read<float>(), ElementsAre(1, -2, 3, 0.5));
  EXPECT_EQ(classifier.bias, 9);
  EXPECT_EQ(read("1 2 3 4").bias, 0);
  EXPECT_THAT([&] { read("1 2 3"); }, refusesWith("w.txt has 3 numbers. A window of 2x1 blocks"));
  EXPECT_THAT([&] { read("1 2 3 4 5 6"); }, refusesWith("needs 4"));
  EXPECT_THAT([&] { read("1 2\n3,5 4"); }, refusesWith("w.txt:2: \"3,5\""));
  EXPECT_THAT([&] { read("1 2 nan 4"); }, refusesWith("not a finite float"));
  EXPECT_THAT([&] { read("1 2 1e39 4"); }, refusesWith("not a finite float"));
  EXPECT_THAT([&] { LinearClassifier::read(device_, folder / "absent", {1}, 1); }, refusesWith("absent"));
}

TEST_P(Features, WrongShapesAndTypesAreExplained) {
  const DeviceMatrix rows(device_, {4, 3});
  const DeviceImage floats(device_, {9, 7}), ints(device_, {9, 7}, PixelType::Int32);
  const FeatureGrid cells = noiseGrid({4, 3}, 3);
  const std::vector<std::pair<std::function<void()>, const char*>> mistakes{
      {[&] {
         pairwiseDistances(rows, DeviceMatrix(device_, {3, 4}));
       },
       "rows of 3 and of 4 elements"},
      {[&] {
         nearestNeighbours(rows, DeviceMatrix(device_, {4, 3}, PixelType::Float64));
       },
       "are double"},
      {[&] {
         nearestNeighbours(rows, DeviceMatrix(Device("native"), {4, 3}));
       },
       "The two matrices"},
      {[&] {
         rowMinima(DeviceMatrix(device_, {4, 3, 2}));
       },
       "2 slices"},
      {[&] {
         defaultFilters(device_, {3, 0});
       },
       "Cannot use 3,0 for the filter size"},
      {[&] {
         defaultFilters(device_, {3, 3}, 0);
       },
       "Cannot make 0 filters"},
      {[&] {
         applyFilterBank(floats, DeviceImage(device_, {3, 3, 3, 2}));
       },
       "do not suit a 2-D image"},
      {[&] {
         applyFilterBank(DeviceImage(device_, {9, 7}, PixelType::UInt8, 3), floats);
       },
       "3 channels"},
      {[&] {
         applyFilterBank(DeviceImage(device_, {2, 2, 2, 2}), floats);
       },
       "1 to 3 axes"},
      {[&] { cellHistograms(floats, floats, 2); }, "The assignments are float"},
      {[&] {
         cellHistograms(ints, DeviceImage(device_, {7, 9}), 2);
       },
       "9x7 pixels and the weights 7x9"},
      {[&] { cellHistograms(ints, floats, 0); }, "0 bins"},
      {[&] { cellHistograms(ints, floats, 2, {8}); }, "A cell of 8x8 pixels does not fit in 9x7"},
      {[&] {
         cellHistograms(ints, floats, 2, {2, 2, 2});
       },
       "3 values for the cell size in 2-D"},
      {[&] { cellHistograms(ints, floats, 2, {2}, {-1}); }, "Cannot use -1 for the start"},
      {[&] {
         normaliseBlocks(cells, {2, 4});
       },
       "A block of 2x4 cells does not fit in 4x3"},
      {[&] { normaliseBlocks(cells, {2}, NAN); }, "epsilon"},
      {[&] {
         normaliseBlocks({cells.grid, rows});
       },
       "4 rows in the matrix of cells, for a grid of 4x3"},
      {[&] {
         scoreWindows(cells, {{3, 2}, rows});
       },
       "needs 6 rows of 3"},
      {[&] {
         scoreWindows(cells, {{1, 4}, rows});
       },
       "A window of 1x4 blocks does not fit"}};
  for (const auto& [mistake, text] : mistakes) EXPECT_THAT(mistake, refusesWith(text));
}

// Runs `warpix features` on noise with a pattern of 48x32 at pixel 88,120.
class FeaturesCommand : public Features {
 protected:
  FeaturesCommand() {
    const Image scene = noiseImage(151, 203, 1), pattern = noiseImage(48, 32, 2);
    paste(pattern, {88, 120}, scene);
    writeImage(scene, path("scene.mha"));
    writeImage(pattern, path("pattern.mha"));
  }

  static Image noiseImage(int64_t width, int64_t height, unsigned seed) {
    Image noisy({{.dimension = 2, .size = {width, height, 1, 1, 1}}});
    const Floats values = noise(width * height, seed);
    std::copy(values.begin(), values.end(), noisy.values<float>().begin());
    return noisy;
  }

  std::string path(const char* name) const { return folder_ / name; }

  ProgramResult run(std::vector<std::string> words,
                    std::map<std::string, std::string> environment = {}) const {
    words.insert(words.begin(), {"env", "-C", folder_.path(), ourProgram("warpix"), "features", "--device",
                                 device_.isNative() ? "native" : openclDeviceChoice()});
    environment["WARPIX_REQUIRE_DEVICE"] = device_.isNative() ? "0" : "1";
    return runProgram(words, environment);
  }

  Floats scoresIn(const char* name) const {
    const Image scores = readImage(path(name));
    return {scores.values<float>().begin(), scores.values<float>().end()};
  }

  ScratchFolder folder_;
};

TEST_P(FeaturesCommand, FindsAPlantedPatternAlsoInSlabs) {
  const ProgramResult whole =
      run({"scene.mha", "--pattern", "pattern.mha", "--repeat", "2", "-o", "out/a.mha"});
  ASSERT_EQ(whole.status, 0) << whole.output;
  EXPECT_THAT(whole.output,
              AllOf(HasSubstr("Running on "), HasSubstr("\nCell histograms "), HasSubstr("\nTotal "),
                    HasSubstr("ms in 2 passes"), HasSubstr("at 11,15 in the map"),
                    HasSubstr("48x32 pixels that starts at pixel 88,120")));
  const ProgramResult slabs = run({"scene.mha", "--pattern", "pattern.mha", "-o", "b.mha"},
                                  {{"WARPIX_DEVICE_MEMORY", "1M"}, {"WARPIX_HOST_MEMORY", "1M"}});
  ASSERT_EQ(slabs.status, 0) << slabs.output;
  EXPECT_EQ(scoresIn("b.mha"), scoresIn("out/a.mha"));
}

TEST_P(FeaturesCommand, NeedsOnlyAnImage) {
  const ProgramResult result = run({"scene.mha"});
  ASSERT_EQ(result.status, 0) << result.output;
  EXPECT_THAT(result.output, HasSubstr("128x64 pixels that starts at pixel 8,72"));
  EXPECT_EQ(readImageInfo(path("scene-scores.mha")).geometry.sizeText(), "3x18");
}

TEST_P(FeaturesCommand, ChainsTheLibrarysStepsAsItsOptionsSay) {
  std::string text;
  for (const float weight : noise(3 * 2 * 6 * 5 + 1, 9)) text += std::to_string(weight) + "\n";
  writeTextFile(path("weights.txt"), text);
  const DeviceImage filters = defaultFilters(device_, {5, 9}, 5);
  filters.write(path("filters.mha"));
  const auto [assignments, responses] =
      applyFilterBank(DeviceImage::read(device_, path("scene.mha")), filters);
  const FeatureGrid blocks =
      normaliseBlocks(cellHistograms(assignments, responses, 5, {7, 3}, {2, 5}), {3, 2}, 4);
  const DeviceImage scores =
      scoreWindows(blocks, LinearClassifier::read(device_, path("weights.txt"), {3, 2}, 30));
  for (std::vector<std::string> words : {std::vector<std::string>{"--filters", "filters.mha"},
                                         {"--filter-size", "5,9", "--filter-count", "5"}}) {
    words.insert(words.end(),
                 {"--cell", "7,3", "--start", "2,5", "--block", "3,2", "--epsilon", "4", "--window", "36x9",
                  "scene.mha", "--weights", "weights.txt", "--threads", "1"});
    const ProgramResult result =
        run(words, {{"WARPIX_DEVICE_MEMORY", "400K"}, {"WARPIX_HOST_MEMORY", "400K"}});
    ASSERT_EQ(result.status, 0) << result.output;
    EXPECT_EQ(scoresIn("scene-scores.mha"),
              Floats(scores.values<float>().begin(), scores.values<float>().end()));
  }
}

TEST_P(FeaturesCommand, RefusesWhatCannotWorkAndWritesNothing) {
  writeTextFile(path("few.txt"), "1 2 3");
  const std::vector<std::pair<std::vector<std::string>, const char*>> mistakes{
      {{"scene.mha", "-o", "scene.mha"}, "would overwrite the input"},
      {{"scene.mha", "--weights", "few.txt"}, "15x7 blocks with 1024 features each needs 107520"},
      {{"pattern.mha"}, "does not fit in pattern.mha, which has 48x32. Give a smaller --window"},
      {{"scene.mha", "--window", "15"}, "holds no block"},
      {{"scene.mha", "--cell", "0"}, "Cannot use 0 for --cell"},
      {{"scene.mha", "-o", "scores.png"}, "PNG"}};
  for (const auto& [words, text] : mistakes) {
    const ProgramResult result = run(words);
    EXPECT_EQ(result.status, 1);
    EXPECT_THAT(result.output, HasSubstr(text));
  }
  EXPECT_EQ(std::distance(std::filesystem::directory_iterator(folder_.path()), {}), 3);
}

WARPIX_ON_BOTH_BACKENDS(FeatureKernels);
WARPIX_ON_BOTH_BACKENDS(Features);
WARPIX_ON_BOTH_BACKENDS(FeaturesCommand);

}  // namespace
}  // namespace warpix::testing
