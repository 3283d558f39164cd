// The filters of the public interface, against plain sums in long double and in 128-bit integers.

#include <cmath>
#include <limits>
#include <numeric>
#include <random>

#include "Common/Image/PixelType.h"
#include "OpenCL/OpenCLSetup.h"
#include "Testing/Support/Environment.h"
#include "Testing/Support/TestDevices.h"
#include "warpix/Filters.h"

namespace warpix::testing {
namespace {

using Size = std::vector<int64_t>;
using Values = std::vector<long double>;  // which holds every 64-bit integer

Values valuesOf(const DeviceImage& image) {
  return visitPixelType(image.info().pixelType, [&]<class T>(T) {
    const auto values = image.values<T>();
    return Values(values.begin(), values.end());
  });
}

int64_t strideOf(const ImageInfo& info, int axis) {
  return axis == 0 ? info.channels : strideOf(info, axis - 1) * info.geometry.size[axis - 1];
}

// weightOf(at, from) is what the voxel at `from` of a line gives to the one at `at`.
template <class Number, class Weight>
void mixLines(std::vector<Number>& values, const ImageInfo& info, int axis, int64_t reach, Weight weightOf) {
  const std::vector<Number> before = values;
  const int64_t stride = strideOf(info, axis), length = info.geometry.size[axis];
  for (int64_t i = 0; i < std::ssize(values); ++i) {
    const int64_t at = i / stride % length;
    values[i] = 0;
    for (int64_t from = std::max<int64_t>(0, at - reach); from <= std::min(length - 1, at + reach); ++from)
      values[i] += before[i + (from - at) * stride] * weightOf(at, from);
  }
}

template <class Number>
Values plainMeanIn(const DeviceImage& image, const Size& radius) {
  const Values values = valuesOf(image);
  std::vector<Number> sums(values.begin(), values.end());
  Number terms = 1;
  for (int axis = 0; axis < std::ssize(radius); ++axis) {
    const int64_t reach = radius[axis], last = image.geometry().size[axis] - 1;
    mixLines(sums, image.info(), axis, reach, [&](int64_t at, int64_t from) {
      return (from == last ? at + reach : from) - (from == 0 ? at - reach : from) + 1;
    });
    terms *= 2 * reach + 1;
  }
  const Number half = std::is_floating_point_v<Number> ? 0 : terms / 2;
  for (Number& sum : sums) sum = (sum < 0 ? sum - half : sum + half) / terms;
  return {sums.begin(), sums.end()};
}

Values plainMean(const DeviceImage& image, const Size& radius) {
  return isInteger(image.info().pixelType) ? plainMeanIn<__int128>(image, radius)
                                           : plainMeanIn<long double>(image, radius);
}

Values plainGaussian(const DeviceImage& image, const std::vector<double>& sigma) {
  Values values = valuesOf(image);
  for (int axis = 0; axis < std::ssize(sigma); ++axis) {
    const double width = sigma[axis] / image.geometry().spacing[axis];
    const int64_t reach = std::llround(4 * width), last = image.geometry().size[axis] - 1;
    if (reach == 0) continue;
    Values below{0};  // the sum of the bell curve before each offset
    for (int64_t offset = -reach; offset <= reach; ++offset)
      below.push_back(below.back() + std::exp(-0.5 * std::pow(offset / width, 2)));
    mixLines(values, image.info(), axis, reach, [&](int64_t at, int64_t from) {
      const int64_t own = from - at + reach;
      return ((from == last ? below.back() : below[own + 1]) - (from == 0 ? 0 : below[own])) / below.back();
    });
  }
  return values;
}

Values plainConvolution(const DeviceImage& image, const DeviceImage& kernel) {
  const Values values = valuesOf(image), weights = valuesOf(kernel);
  const Index &size = image.geometry().size, &window = kernel.geometry().size;
  const int dimension = image.geometry().dimension, channels = image.info().channels;
  Values sums(values.size());
  for (int64_t k = 0; k < std::ssize(weights); ++k) {
    for (int64_t i = 0; weights[k] != 0 && i < std::ssize(values); ++i) {
      int64_t from = i, stride = channels, tap = k;
      for (int axis = 0; axis < dimension; tap /= window[axis], stride *= size[axis++]) {
        const int64_t at = i / stride % size[axis];
        from += (std::clamp<int64_t>(at + window[axis] / 2 - tap % window[axis], 0, size[axis] - 1) - at) *
                stride;
      }
      sums[i] += weights[k] * values[from];
    }
  }
  return sums;
}

::testing::AssertionResult agrees(const DeviceImage& image, const Values& wanted, long double tolerance) {
  const Values got = valuesOf(image);
  if (got.size() != wanted.size()) return ::testing::AssertionFailure() << "The sizes differ.";
  for (size_t i = 0; i < got.size(); ++i) {
    if (got[i] == wanted[i] || (std::isnan(got[i]) && std::isnan(wanted[i]))) continue;
    const long double scale = isInteger(image.info().pixelType) ? 1 : std::max(1.0L, std::abs(got[i]));
    if (std::isfinite(got[i]) && std::abs(got[i] - wanted[i]) <= tolerance * scale) continue;
    return ::testing::AssertionFailure()
           << image.geometry().sizeText() << " of " << nameOf(image.info().pixelType) << ": value " << i
           << " is " << got[i] << ", not " << wanted[i];
  }
  return ::testing::AssertionSuccess();
}

long double toleranceOf(PixelType type) {
  return type == PixelType::Float32 ? 2e-6 : type == PixelType::Float64 ? 1e-14 : 0;
}

std::vector<PixelType> allTypes() {
  std::vector<PixelType> types(10);
  for (size_t type = 0; type < types.size(); ++type) types[type] = static_cast<PixelType>(type);
  return types;
}

class ImageFilters : public OnBothDevices {
 protected:
  // Integers take their whole range, and reals lie between -1 and 1.
  DeviceImage noise(const Size& size, PixelType type = PixelType::Float32, int channels = 1) {
    ImageInfo info{
        {.dimension = static_cast<int>(size.size()), .spacing = {0.5, 1, 2, 1, 0.25}}, type, channels};
    std::ranges::copy(size, info.geometry.size.begin());
    DeviceImage image(device_, info);
    visitPixelType(type, [&]<class T>(T) {
      for (T& value : image.writableValues<T>()) {
        value = std::is_integral_v<T> ? static_cast<T>(random_())
                                      : static_cast<T>(std::uniform_real_distribution(-1.0, 1.0)(random_));
      }
    });
    return image;
  }

  void expectMean(const DeviceImage& image, const Size& radius) {
    EXPECT_TRUE(agrees(mean(image, radius), plainMean(image, radius), toleranceOf(image.info().pixelType)))
        << "radius " << ::testing::PrintToString(radius);
  }

  std::mt19937_64 random_{1};
};
WARPIX_ON_BOTH_BACKENDS(ImageFilters);

TEST_P(ImageFilters, MeanOfEveryPixelType) {
  for (const PixelType type : allTypes()) {
    DeviceImage image = noise({13, 12, 5}, type, 2);
    for (const Size& radius : {Size{2, 0, 3}, {20, 17, 30}, {100000, 100000, 100000}})
      expectMean(image, radius);
    for (const bool isHighest : {false, true}) {
      visitPixelType(type, [&]<class T>(T) {
        std::ranges::fill(image.writableValues<T>(),
                          isHighest ? std::numeric_limits<T>::max() : std::numeric_limits<T>::lowest());
      });
      for (const Size& radius : {Size{2, 0, 3}, {2, 2, 0}, {20, 17, 30}})
        EXPECT_TRUE(agrees(mean(image, radius), valuesOf(image), toleranceOf(type)));
    }
  }
}

TEST_P(ImageFilters, MeanAtOddSizesAndRadii) {
  const std::vector<std::pair<Size, Size>> cases{{{1}, {3}},
                                                 {{1001}, {40}},
                                                 {{131, 67}, {1, 1}},
                                                 {{131, 67}, {9, 33}},
                                                 {{3, 70, 23}, {1, 8, 11}},
                                                 {{35, 37, 39}, {2, 2, 2}},
                                                 {{67, 1, 9}, {0, 5, 0}},
                                                 {{9, 3, 50}, {1, 0, 2}},
                                                 {{8, 30, 2}, {0, 2, 0}},
                                                 {{11, 2, 25, 3}, {2, 1, 1, 1}},
                                                 {{5, 4, 3, 7}, {1, 1, 1, 2}},
                                                 {{3, 2, 5, 4, 3}, {2, 2, 2, 1, 9}}};
  for (const auto& [size, radius] : cases) {
    for (const PixelType type : {PixelType::Float32, PixelType::Int16}) expectMean(noise(size, type), radius);
  }
}

TEST_P(ImageFilters, MeanOfIntegersInAnotherType) {
  const DeviceImage image = noise({9, 7}, PixelType::Int8);
  EXPECT_TRUE(agrees(mean(image, {1}, PixelType::Int32), plainMean(image, {1, 1}), 0));
  EXPECT_TRUE(agrees(mean(image, {1}, PixelType::Float64), plainMeanIn<long double>(image, {1, 1}), 1e-13));
  const Size vast{2'000'000'000, 2'000'000'000};
  EXPECT_TRUE(agrees(mean(image, vast), plainMeanIn<long double>(image, vast), 0.501));
}

TEST_P(ImageFilters, MeanDoesNotDrift) {
  DeviceImage image(device_, {300'001});
  image.fill(0.7);
  EXPECT_TRUE(agrees(mean(image, {100'000}), valuesOf(image), 5e-7));
}

TEST_P(ImageFilters, OddVoxelsSpoilOnlyTheirWindows) {
  DeviceImage image = noise({45, 70, 3});
  image.setPixel({0, 3, 0}, NAN);
  image.setPixel({30, 20, 1}, INFINITY);
  image.setPixel({11, 40, 2}, 1e30);
  image.setPixel({44, 69, 2}, -INFINITY);
  for (const Size& radius : {Size{1, 1, 1}, {2, 1, 0}, {9, 8, 0}}) expectMean(image, radius);
  EXPECT_TRUE(agrees(gaussian(image, {0.5, 1, 0}), plainGaussian(image, {0.5, 1, 0}), 2e-6));
  const DeviceImage cross = window(device_, WindowKind::Cross, 3);
  EXPECT_TRUE(agrees(convolve(image, cross), plainConvolution(image, cross), 2e-6));
}

TEST_P(ImageFilters, GaussianInPhysicalUnits) {
  const std::vector<std::pair<Size, std::vector<double>>> cases{{{301}, {3}},
                                                                {{67, 35}, {1.3, 0}},
                                                                {{17, 9, 13}, {1, 2, 3}},
                                                                {{7, 5}, {400, 9}},
                                                                {{3, 4, 1, 5, 6}, {1, 1, 1, 1, 1}}};
  for (const auto& [size, sigma] : cases) {
    for (const PixelType type : {PixelType::Float32, PixelType::Float64}) {
      const DeviceImage image = noise(size, type, size.size() == 3 ? 3 : 1);
      const Values wanted = plainGaussian(image, sigma);
      EXPECT_TRUE(agrees(gaussian(image, sigma), wanted, toleranceOf(type)));
      EXPECT_TRUE(agrees(gaussian(image, sigma), wanted, toleranceOf(type))) << "The input has changed.";
    }
  }
  for (const PixelType type : {PixelType::UInt8, PixelType::Int16, PixelType::UInt32}) {
    const DeviceImage image = noise({71, 9}, type);
    EXPECT_TRUE(agrees(gaussian(image, {1.5}), plainGaussian(image, {1.5, 1.5}), 0.51));
  }
}

TEST_P(ImageFilters, ConvolutionOfOddAndEvenKernels) {
  const std::vector<std::pair<Size, Size>> cases{{{4501}, {4}},
                                                 {{5}, {70}},
                                                 {{131, 35}, {2, 5}},
                                                 {{150, 9}, {17, 8}},
                                                 {{35, 37, 39}, {3, 2, 4}},
                                                 {{2, 1, 3}, {5, 3, 8}},
                                                 {{5, 4, 3, 7}, {3, 2, 4, 1}},
                                                 {{5, 3, 2, 4, 3}, {2, 3, 1, 3, 2}}};
  for (const auto& [size, kernelSize] : cases) {
    const DeviceImage kernel = noise(kernelSize);
    for (const PixelType type : {PixelType::Float32, PixelType::Float64}) {
      const DeviceImage image = noise(size, type, size.size() == 2 ? 2 : 1);
      EXPECT_TRUE(agrees(convolve(image, kernel), plainConvolution(image, kernel), 5 * toleranceOf(type)));
    }
  }
}

TEST_P(ImageFilters, ConvolutionOfAnImpulseIsTheKernel) {
  DeviceImage image(device_, {6}), kernel(device_, {4}, PixelType::UInt8);
  image.setPixel({3}, 1);
  for (int i = 0; i < 4; ++i) kernel.setPixel({i}, i + 1);
  EXPECT_EQ(valuesOf(convolve(image, kernel)), (Values{0, 1, 2, 3, 4, 0}));
  EXPECT_EQ(valuesOf(convolve(image, DeviceImage(device_, {70}))), Values(6));
}

TEST_P(ImageFilters, Windows) {
  EXPECT_EQ(valuesOf(window(device_, WindowKind::Cross, 2)), (Values{0, 1, 0, 1, 1, 1, 0, 1, 0}));
  EXPECT_EQ(valuesOf(window(device_, WindowKind::Gauss, 1)), (Values{0.25, 0.5, 0.25}));
  for (int dimension = 1; dimension <= 5; ++dimension) {
    const auto sumOf = [&](WindowKind kind) {
      const Values weights = valuesOf(window(device_, kind, dimension));
      return static_cast<double>(std::accumulate(weights.begin(), weights.end(), 0.0L));
    };
    EXPECT_EQ(sumOf(WindowKind::Cross), 2 * dimension + 1);
    EXPECT_EQ(sumOf(WindowKind::Cube), std::pow(3, dimension));
    EXPECT_DOUBLE_EQ(sumOf(WindowKind::Mean), 1);
    EXPECT_EQ(sumOf(WindowKind::Gauss), 1);
  }
}

TEST_P(ImageFilters, CopiesAreExactAndTheirOwn) {
  for (const PixelType type : allTypes()) {
    DeviceImage image = noise({3, 2, 2, 3, 2}, type, 3);
    const Values before = valuesOf(image);
    const std::vector copies{copy(image), mean(image, {0}), gaussian(image, {0})};
    image.fill(0);
    for (const DeviceImage& own : copies) {
      EXPECT_TRUE(agrees(own, before, 0));
      EXPECT_EQ(own.geometry(), image.geometry());
    }
  }
}

TEST_P(ImageFilters, IntegerResultsAreRoundedAndSaturated) {
  const std::vector<float> values{2.5, 3.5, -0.7, 126.6, 300, -4e4, 7e4, 5e9, 1e19, -1e30, INFINITY, NAN};
  DeviceImage image(device_, {std::ssize(values) * 7});
  for (size_t i = 0; i < values.size() * 7; ++i) image.writableValues<float>()[i] = values[i % values.size()];
  for (const PixelType type : allTypes()) {
    Values wanted = valuesOf(image);
    visitPixelType(type, [&]<class T>(T) {
      using Limits = std::numeric_limits<T>;
      for (long double& value : wanted) {
        if (!Limits::is_integer) break;
        value =
            std::isnan(value) ? 0 : std::clamp<long double>(std::rint(value), Limits::min(), Limits::max());
      }
    });
    const DeviceImage result = copy(image, type);
    EXPECT_TRUE(agrees(result, wanted, 0));
    EXPECT_TRUE(agrees(copy(result, PixelType::Float64), wanted, 1e-15));
  }
}

TEST_P(ImageFilters, ResultsStayOnTheDevice) {
  const DeviceImage result =
      copy(convolve(gaussian(mean(noise({9, 7}), {1}), {1}), window(device_, WindowKind::Cube, 2)));
  EXPECT_TRUE(result.isCurrentOnDevice());
  EXPECT_EQ(device_.transfers().downloads, 0);
}

TEST_P(ImageFilters, WorkWithoutDoublesOnTheDevice) {
  if (!isInFreshProcess({{"WARPIX_HIDE_FEATURES", "fp64,avx2"}})) return;
  const DeviceImage image = noise({70, 67}, PixelType::Float64);
  expectMean(image, {1, 9});
  EXPECT_EQ(device_.transfers().uploads, 0);
  EXPECT_TRUE(agrees(gaussian(image, {1}), plainGaussian(image, {1, 1}), 1e-14));
  expectMean(noise({70, 67}, PixelType::Int64), {1, 9});
}

// The oclgrind test runs this too, which takes it along a GPU's ways, and reads the log.
TEST_P(ImageFilters, EveryKernelOnSmallImages) {
  const char* folder = std::getenv("WARPIX_TEST_LOG_FOLDER");
  if (folder != nullptr) CreateOpenCLLogger("filters", folder);
  const Device device(GetParam() == BackendKind::Native ? "native" : openclDeviceChoice());
  DeviceImage reals = noise({5, 11, 3}, PixelType::Float32, 2),
              integers = noise({3, 2, 35}, PixelType::Int16);
  reals.moveTo(device);
  integers.moveTo(device);
  expectMean(reals, {8, 1, 2});
  expectMean(integers, {1, 0, 5});
  for (const DeviceImage& kernel : {noise({2, 3, 2}), noise({64, 1, 1})})
    EXPECT_TRUE(agrees(convolve(reals, kernel), plainConvolution(reals, kernel), 1e-5));
}

TEST_P(ImageFilters, RefuseWrongArguments) {
  const DeviceImage image = noise({5, 4, 3});
  DeviceImage notFinite = noise({3, 3, 3});
  notFinite.setPixel({}, NAN);
  const std::vector<std::pair<std::function<void()>, std::string>> cases{
      {[&] {
         mean(image, {1, 2});
       },
       "The radius has 2 values, and the image is 3-D"},
      {[&] { mean(image, {}); }, "0 values"},
      {[&] {
         mean(image, {1, -1, 1});
       },
       "The radius -1"},
      {[&] { mean(image, {INT64_MAX}); }, "number of voxels from 0 to"},
      {[&] { gaussian(image, {-1}); }, "The sigma -1"},
      {[&] { gaussian(image, {NAN}); }, "The sigma nan"},
      {[&] { gaussian(image, {1e300}); }, "times the spacing"},
      {[&] {
         convolve(image, noise({3, 3}));
       },
       "The kernel is 2-D (3x3) and the image is 3-D (5x4x3)"},
      {[&] {
         convolve(image, noise({3, 3, 3, 3}));
       },
       "The kernel is 4-D"},
      {[&] {
         convolve(image, noise({3, 3, 3}, PixelType::Float32, 2));
       },
       "2 channels"},
      {[&] { convolve(image, notFinite); }, "NaN"},
      {[&] { window(device_, WindowKind::Cube, 6); }, "1 to 5"}};
  for (const auto& [call, text] : cases) EXPECT_THAT(call, refusesWith(text));
}

}  // namespace
}  // namespace warpix::testing
