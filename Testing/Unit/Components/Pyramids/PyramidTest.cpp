#include <cmath>
#include <numeric>

#include "Testing/Support/TestBackends.h"
#include "Testing/Unit/Components/Registrations/TestStage.h"
#include "Testing/Unit/Components/Transforms/TransformTesting.h"

namespace warpix::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

double massOf(const std::vector<double>& taps) { return 2 * std::reduce(taps.begin(), taps.end()) - taps[0]; }

// Deriche's kernel, out to where it has vanished.
std::vector<double> recursiveGaussian(double sigma) {
  std::vector<double> taps;
  for (int offset = 0; offset < 20 * sigma; ++offset) {
    const double z = offset / sigma;
    taps.push_back((1.3530 * std::cos(0.6681 * z) + 1.8151 * std::sin(0.6681 * z)) * std::exp(-1.3932 * z) +
                   (-0.3531 * std::cos(2.0787 * z) + 0.0902 * std::sin(2.0787 * z)) * std::exp(-1.3732 * z));
  }
  return taps;
}

std::vector<double> discreteGaussian(double sigma) {
  const double variance = sigma * sigma;
  std::vector<double> taps;
  while (taps.size() < 2 || massOf(taps) < 0.9)
    taps.push_back(std::exp(-variance) * std::cyl_bessel_i(taps.size(), variance));
  return taps;
}

ReferenceImage blurred(ReferenceImage image, std::vector<double> (*kernel)(double), const PerAxis& sigmas) {
  for (int axis = 0; axis < 3; ++axis) {
    if (sigmas[axis] == 0) continue;
    std::vector<double> taps = kernel(sigmas[axis]);
    const double mass = massOf(taps);
    for (double& tap : taps) tap /= mass;
    image = image.convolved(axis, taps, false);
  }
  return image;
}

Index by(int x, int y, int z) { return {x, y, z, 1, 1}; }

class Pyramids : public OnBothBackends {
 protected:
  Pyramid pyramidOf(const std::string& kind, const std::string& entries, int levels) {
    ParameterMap keys = keysOf(entries);
    keys.set("MovingImagePyramid", "Moving" + kind + "ImagePyramid");
    return makePyramid({keys, image_.geometry, image_.geometry, "", 0, levels}, Side::Moving, 0, log_);
  }

  void expectLevels(const std::string& kind, const std::string& entries,
                    const std::vector<ReferenceImage>& wanted) {
    const Pyramid pyramid = pyramidOf(kind, entries, static_cast<int>(wanted.size()));
    for (size_t level = 0; level < wanted.size(); ++level) {
      const Volume volume = store_.level(pyramid.levels[level].steps, Fractions::Keep);
      EXPECT_LT(largestDifference(ReferenceImage(downloadImage(backend(), volume)), wanted[level]), 3e-5)
          << kind << " " << entries << ", level " << level;
    }
  }

  ReferenceImage smooth(const PerAxis& sigmas) const { return blurred(image_, recursiveGaussian, sigmas); }

  Log log_;
  RandomTransforms random_{1};
  ReferenceImage image_ = noiseImage(random_, random_.geometry(3, 13, 22));
  LevelStore store_{backend(), image_.toImage()};
};
WARPIX_ON_BOTH_BACKENDS(Pyramids);

TEST_P(Pyramids, Smoothing) {
  expectLevels("Smoothing", "", {smooth({2, 2, 2}), smooth({1, 1, 1}), smooth({0.5, 0.5, 0.5})});
  expectLevels("Smoothing", "(ImagePyramidSchedule 1 0 9 3 0 0 0 0 0)",
               {smooth({0.5, 0, 4.5}), smooth({1.5, 0, 0}), image_});
}

TEST_P(Pyramids, Shrinking) {
  expectLevels("Shrinking", "(ImagePyramidSchedule 4 3 2 2 5 0)",
               {image_.shrunk(by(4, 3, 2)), image_.shrunk(by(2, 3, 1))});
}

TEST_P(Pyramids, RecursiveBuildsEachLevelFromTheFinerOne) {
  const ReferenceImage middle = blurred(image_, discreteGaussian, {1, 1.5, 0}).shrunk(by(2, 3, 1));
  expectLevels("Recursive", "(ImagePyramidSchedule 4 3 4 2 3 1 1 1 1)",
               {blurred(middle, discreteGaussian, {1, 0, 2}).shrunk(by(2, 1, 4)), middle, image_});
}

TEST_P(Pyramids, RecursiveStartsAfreshIfFactorsDoNotDivide) {
  expectLevels("Recursive", "(ImagePyramidSchedule 3 2 1 2 1 1)",
               {blurred(image_, discreteGaussian, {1.5, 1, 0.5}).shrunk(by(3, 2, 1)),
                blurred(image_, discreteGaussian, {1, 0.5, 0.5}).shrunk(by(2, 1, 1))});
}

TEST_P(Pyramids, Generic) {
  expectLevels("Generic", "(ImagePyramidRescaleSchedule 3 2 1 2 1 1)",
               {smooth({1.5, 1, 0.5}).resampled(by(3, 2, 1)), smooth({1, 0, 0}).resampled(by(2, 1, 1))});
  expectLevels("Generic", "(ImagePyramidSchedule 1 1 1 1 1 1)", {image_, image_});
  const PerAxis& spacing = image_.geometry.spacing;
  expectLevels(
      "Generic", "(ImagePyramidSmoothingSchedule 3 0 2 4 1 0) (ImagePyramidUseShrinkImageFilter true)",
      {smooth({3 / spacing[0], 0, 2 / spacing[2]}).shrunk(by(2, 2, 2)), smooth({3 / spacing[0], 0, 0})});
}

TEST_P(Pyramids, TakeTheMostSpecificWholeSchedule) {
  const auto coarsest = [&](const std::string& entries) {
    return pyramidOf("Smoothing", entries, 2).levels[0].factors;
  };
  const std::string plain = "(ImagePyramidSchedule 3 3 3 1 1 1) (FixedImagePyramidSchedule 9 9 9 1 1 1) ";
  const std::string own = plain + "(MovingImagePyramidSchedule 4 4 4 1 1 1) ";
  EXPECT_EQ(coarsest(plain), by(3, 3, 3));
  EXPECT_EQ(coarsest(own), by(4, 4, 4));
  EXPECT_EQ(coarsest(own + "(MovingImagePyramid0Schedule 5 6 7 1 1 1)"), by(5, 6, 7));
  EXPECT_EQ(coarsest("(ImagePyramidSchedule 8 4)"), by(2, 2, 2));
  EXPECT_EQ(coarsest("(ImagePyramidSchedule 8 4) (PrintErrorMessages false)"), by(8, 4, 2));
  EXPECT_THAT(errorOf([&] { coarsest("(ImagePyramidSchedule 2 2 2 1 1 -1)"); }), HasSubstr("from 0 to"));
}

TEST_P(Pyramids, IntegerInternalTypesDropFractionsBeforeAndAfterBlurring) {
  const ReferenceImage edge({.dimension = 2, .size = {4, 1, 1, 1, 1}},
                            [](const Vector& at) { return at[0] < 2 ? -10.9 : 11.9; });
  LevelStore store(backend(), edge.toImage());
  const std::vector<PyramidStep> steps{{.blur = {Taps{0.5, 0.25}}}};
  const auto level = [&](Fractions how) {
    return backend().download<float>(store.level(steps, how).pixels, 4);
  };
  EXPECT_NEAR(level(Fractions::Keep)[1], -5.2, 1e-5);
  EXPECT_THAT(level(Fractions::Drop), ElementsAre(-10, -4, 5, 11));
}

TEST_P(Pyramids, IntegerInternalTypesKeepAFlatRegionsValue) {
  for (const double value : {1, -1000}) {
    const ReferenceImage flat({.dimension = 2, .size = {4, 4, 1, 1, 1}},
                              [&](const Vector&) { return value; });
    LevelStore store(backend(), flat.toImage());
    for (const double sigma : {0.5, 1.0, 2.0, 4.0, 8.0, 16.0}) {
      const Taps taps = recursiveGaussianTaps(sigma);
      const Volume level = store.level({{.blur = {taps, taps}}}, Fractions::Drop);
      EXPECT_THAT(backend().download<float>(level.pixels, 16), ::testing::Each(value)) << sigma;
    }
  }
}

TEST_P(Pyramids, KeepLevelsOnlyForLaterStages) {
  const size_t before = backend().availableMemory();
  store_.level({}, Fractions::Keep);
  store_.trim(false);
  EXPECT_EQ(backend().availableMemory(), before);
  store_.level({}, Fractions::Keep);
  store_.trim(true);
  store_.level({}, Fractions::Keep);
  EXPECT_EQ(backend().availableMemory(), before - image_.values.size() * sizeof(float));
}

}  // namespace
}  // namespace warpix::testing
