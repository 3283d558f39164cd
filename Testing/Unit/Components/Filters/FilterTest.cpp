#include <cmath>
#include <numeric>

#include "Common/Base/Specialise.h"
#include "Testing/Support/Environment.h"
#include "Testing/Support/TestBackends.h"
#include "Testing/Unit/Components/Registrations/TestStage.h"
#include "Testing/Unit/Components/Transforms/TransformTesting.h"

namespace warpix::testing {
namespace {

class Filters : public OnBothBackends {
 protected:
  static Volume upload(const ReferenceImage& image) { return shareImage(backend(), image.toImage()); }
  static ReferenceImage download(const Volume& volume) {
    return ReferenceImage(downloadImage(backend(), volume));
  }

  ReferenceImage noise(const std::vector<int64_t>& size) {
    Geometry grid = random_.geometry(static_cast<int>(size.size()));
    std::ranges::copy(size, grid.size.begin());
    return noiseImage(random_, grid);
  }

  // Axis a gets `radius + a`.
  void expectConvolution(const std::vector<int64_t>& size, int radius, Border border) {
    ReferenceImage wanted = noise(size);
    Volume volume = upload(wanted);
    SeparableTaps taps;
    for (int axis = 0; axis < std::ssize(size); ++axis) {
      Taps& own = taps[axis];
      while (std::ssize(own) <= radius + axis) own.push_back(static_cast<float>(random_.uniform(0.1, 1)));
      const double mass = 2 * std::accumulate(own.begin(), own.end(), 0.0) - own[0];
      for (float& tap : own) tap = static_cast<float>(tap / mass);
      wanted = wanted.convolved(axis, {own.begin(), own.end()}, border == Border::Mirror);
    }
    convolve(backend(), volume, taps, border);
    EXPECT_LT(largestDifference(download(volume), wanted), radius < 100 ? 2e-6 : 1e-4)
        << wanted.geometry.sizeText() << ", radius " << radius;
  }

  void expectConvolutions() {
    const std::vector<std::vector<int64_t>> sizes{{2, 3},  {17, 33},   {64, 32},   {531, 3},   {3, 131},
                                                  {1, 70}, {7, 5, 35}, {65, 3, 2}, {9, 15, 1}, {1, 1, 19}};
    for (const auto& size : sizes) {
      for (const int radius : {0, 3, 8, 41}) {
        for (const Border border : {Border::Repeat, Border::Mirror}) expectConvolution(size, radius, border);
      }
    }
  }

  RandomTransforms random_{1};
};
WARPIX_ON_BOTH_BACKENDS(Filters);

TEST_P(Filters, ConvolveAtOddSizesAndRadii) { expectConvolutions(); }

TEST_P(Filters, ConvolveWithTapsBeyondLocalMemory) { expectConvolution({9, 5}, 20000, Border::Repeat); }

TEST_P(Filters, ConvolveRowsWithWideHalos) {
  for (const int radius : {70, 130, 300}) expectConvolution({150, 35}, radius, Border::Repeat);
}

TEST_P(Filters, ConvolveOtherTypesWithoutChangingThem) {
  const Image shorts({{.dimension = 2, .size = {37, 5, 1, 1, 1}}, PixelType::Int16});
  for (int16_t& value : shorts.values<int16_t>()) value = static_cast<int16_t>(random_.integer(-900, 900));
  const ReferenceImage image(shorts.geometry(), [&, at = 0](const Vector& /*voxel*/) mutable {
    return shorts.values<int16_t>()[at++];
  });
  for (const Volume& volume : {shareImage(backend(), shorts), upload(image)}) {
    for (const int axis : {0, 1}) {
      SeparableTaps taps;
      taps[axis] = {0.5, 0.25};
      EXPECT_EQ(largestDifference(download(convolved(backend(), volume, taps, Border::Repeat)),
                                  image.convolved(axis, {0.5, 0.25}, false)),
                0);
    }
  }
}

TEST_P(Filters, PrefilterGivesTheInterpolatingSpline) {
  for (int order = 0; order <= 5; ++order) {
    for (const std::vector<int64_t>& size : {std::vector<int64_t>{45, 2}, {5, 1, 23}, {7, 6, 3}}) {
      const ReferenceImage image = noise(size);
      Volume volume = upload(image);
      prefilter(backend(), volume, order);
      const ReferenceImage coefficients = download(volume);
      const ReferenceImage fit(image.geometry,
                               [&](const Vector& at) { return coefficients.splineAt(order, at); });
      EXPECT_LT(largestDifference(fit, image), 2e-5)
          << "order " << order << ", " << image.geometry.sizeText();
    }
  }
}

TEST_P(Filters, Downsample) {
  for (int trial = 0; trial < 30; ++trial) {
    const ReferenceImage image = noiseImage(random_, random_.geometry(2 + trial % 2, 5, 17));
    Index factors{1, 1, 1, 1, 1};
    for (int axis = 0; axis < image.geometry.dimension; ++axis) factors[axis] = random_.integer(1, 5);
    const auto thinned = [&](Thinning how) {
      return download(downsample(backend(), upload(image), factors, how));
    };
    EXPECT_EQ(largestDifference(thinned(Thinning::Shrink), image.shrunk(factors)), 0);
    EXPECT_LT(largestDifference(thinned(Thinning::Resample), image.resampled(factors)), 1e-6);
  }
}

TEST_P(Filters, DownsampleKeepsOneVoxelOfAShortAxis) {
  const ReferenceImage image = noise({9, 3, 1});
  const Index factors{2, 8, 4, 1, 1};
  const Volume shrunk = downsample(backend(), upload(image), factors, Thinning::Shrink);
  EXPECT_EQ(largestDifference(download(shrunk), image.shrunk(factors)), 0);
  const ReferenceImage resampled =
      download(downsample(backend(), upload(image), factors, Thinning::Resample));
  EXPECT_EQ(resampled.geometry.sizeText(), "4x1x1");
  EXPECT_NEAR(resampled.values[0], image.splineAt(1, {0.5, 2, 0, 0}), 1e-6);
}

TEST_P(Filters, ConvertEveryPixelType) {
  for (int number = 0; number <= static_cast<int>(PixelType::Float64); ++number) {
    const auto type = static_cast<PixelType>(number);
    visitPixelType(type, [&]<class T>(T) {
      using Limits = std::numeric_limits<std::conditional_t<std::is_integral_v<T>, T, float>>;
      const std::vector<T> values{Limits::lowest(), Limits::max(), T(2.75),
                                  T(std::is_signed_v<T> ? -2.75 : 0)};
      const Image image({{.dimension = 2, .size = {2, 2, 1, 1, 1}}, type});
      std::ranges::copy(values, image.values<T>().begin());
      const Volume shared = shareImage(backend(), image);
      const ReferenceImage kept = download(toFloatVolume(backend(), shared));
      const ReferenceImage whole = download(toFloatVolume(backend(), shared, Fractions::Drop));
      for (size_t i = 0; i < values.size(); ++i) {
        EXPECT_FLOAT_EQ(kept.values[i], values[i]) << warpix::nameOf(type);
        EXPECT_FLOAT_EQ(whole.values[i], std::trunc(values[i])) << warpix::nameOf(type);
      }
    });
  }
}

TEST_P(Filters, FindTheRangeWithinAMask) {
  for (const std::vector<int64_t>& size :
       {std::vector<int64_t>{7, 5}, {31, 301}, {23, 19, 21}, {11, 13, 1}}) {
    const ReferenceImage image = noise(size);
    for (const std::optional<Mask>& mask : {std::optional<Mask>(), {ballMask(random_, image.geometry)}}) {
      const AffineMap toWorld = indexToWorld(image.geometry);
      std::vector<double> inside;
      for (int64_t i = 0; i < std::ssize(image.values); ++i) {
        if (!mask || mask->contains(toWorld(image.indexOf(i)))) inside.push_back(image.values[i]);
      }
      const ValueRange range = valueRangeOf(backend(), upload(image), StoredMask(backend(), mask));
      ASSERT_FALSE(range.isEmpty);
      EXPECT_EQ(range.min, std::ranges::min(inside));
      EXPECT_EQ(range.max, std::ranges::max(inside));
      EXPECT_NEAR(range.mean, std::reduce(inside.begin(), inside.end()) / std::ssize(inside), 1e-6);
    }
  }
}

TEST_P(Filters, RangeShowsAnEmptyMaskAndValuesThatAreNotFinite) {
  ReferenceImage image = noise({37, 9});
  const StoredMask elsewhere(backend(), ballMask(random_, random_.geometry(2)));
  EXPECT_TRUE(valueRangeOf(backend(), upload(image), elsewhere).isEmpty);
  for (const double bad : {NAN, INFINITY, -INFINITY}) {
    image.values[100] = bad;
    EXPECT_FALSE(std::isfinite(valueRangeOf(backend(), upload(image), {}).mean));
  }
}

class NativeFilters : public Filters {};
INSTANTIATE_TEST_SUITE_P(, NativeFilters, ::testing::Values(BackendKind::Native), OnBothBackends::nameOf);

TEST_P(NativeFilters, NeedNoAvx512) {
  if (!isInFreshProcess({{"WARPIX_HIDE_FEATURES", "avx512"}})) return;
  ASSERT_NE(instructionSet(), InstructionSet::Avx512);
  expectConvolutions();
}

TEST_P(NativeFilters, NeedNoAvx2) {
  if (!isInFreshProcess({{"WARPIX_HIDE_FEATURES", "avx2"}})) return;
  ASSERT_EQ(instructionSet(), InstructionSet::Baseline);
  expectConvolutions();
}

}  // namespace
}  // namespace warpix::testing
