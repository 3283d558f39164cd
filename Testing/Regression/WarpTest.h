#pragma once

// For tests that apply a given transform to an image.

#include <algorithm>
#include <functional>
#include <optional>

#include "Components/Transforms/TransformChain.h"
#include "Testing/Regression/RegressionTest.h"
#include "Testing/Support/RandomTransforms.h"

namespace warpix::testing {

struct Scene {
  Geometry grid;    // of the result
  Geometry moving;  // of the source
  TransformChain chain{};

  // The continuous index in the source that a voxel of the result looks at, in double precision.
  Vector sourceIndex(int64_t voxel) const;
  // How far that lies inside the source, in voxels. It is negative outside.
  double depthInSource(int64_t voxel) const;
  std::optional<int64_t> nearestSourceVoxel(int64_t voxel) const;
};

// Two oblique, anisotropic grids that share a centre over a metre from the origin. `links` has a letter for
// each transform: Translation, Euler, Affine, a B-spline of order 1, 2 or 3, or a Nearest or Linear field. A
// "+" before a letter adds that transform, where others are composed.
Scene randomScene(RandomTransforms& random, int dimension, std::string_view links);

Geometry centredOn(Geometry geometry, const Vector& centre);
Vector indexOf(int64_t voxel, const Geometry& geometry);

template <class T>
Image imageOf(const ImageInfo& info, const std::vector<T>& values) {
  Image image(info);
  visitPixelType(info.pixelType, [&]<class Pixel>(Pixel) {
    std::ranges::transform(values, image.values<Pixel>().begin(),
                           [](T value) { return static_cast<Pixel>(value); });
  });
  return image;
}

// The hardest image to interpolate: a small slip in position changes the value by a like part of the range.
Image noiseImage(const ImageInfo& info, double low = 0, double high = 1000);

// Takes a value's position in the list.
using Excuse = std::function<bool(int64_t)>;
::testing::AssertionResult agree(const std::vector<double>& ours, const std::vector<double>& expected,
                                 double tolerance, const Excuse& isExcused = {});

// Grid, pixel type, channels and every value.
void expectSameImage(const Image& ours, const Image& expected, double tolerance,
                     const Excuse& isExcused = {});

Settings finalOrder(int order);
inline const Settings finalNearest{{"ResampleInterpolator", "FinalNearestNeighborInterpolator"}};
inline const Settings finalLinear{{"ResampleInterpolator", "FinalLinearInterpolator"}};
Settings resultType(PixelType type);

class WarpTest : public JudgedTest {
 protected:
  std::string saved(const Image& image, const std::string& name = "moving.mha") const;
  // The last file of the chain. Unless `settings` say otherwise, it asks for cubic floats in result.mha.
  std::string transformFile(const Scene& scene, const Settings& settings = {}) const;

  // These run a program, expect it to succeed, and read its result.
  Image ourResult(const Arguments& transformixFlags, const Environment& environment) const;
  Image originalResult(const Arguments& transformixFlags) const;
  Image transformed(const Arguments& warpixTransformFlags, const Environment& environment) const;

 private:
  std::string nextName(const std::string& stem) const { return stem + std::to_string(++runs_); }

  mutable int runs_ = 0;
};

class WarpOnBothBackends : public WarpTest, public ::testing::WithParamInterface<BackendKind> {
 protected:
  static Environment backend() { return on(GetParam()); }
};

}  // namespace warpix::testing
