// Nearly all of a trial's time is the compilation of its programs, so each takes as few as it can.

#include "Toolkit/SelfTest/Trials.h"

#include <cmath>

#include "OpenCL/Context.h"
#include "OpenCL/DeviceSelection.h"
#include "OpenCL/Queue.h"
#include "Toolkit/Access.h"
#include "warpix/Features.h"
#include "warpix/Filters.h"
#include "warpix/Registration.h"

namespace warpix {
namespace {

using Numbers = std::vector<double>;
using Target = Trial::Target;

// No multiples of a group.
const Geometry scene{.dimension = 3, .size = {37, 33, 29, 1, 1}};

// Waves across each other, which `bend` displaces smoothly by about as many voxels.
Image waves(const Geometry& grid, double bend = 0) {
  Image image({grid});
  for (int64_t voxel = 0; float& value : image.values<float>()) {
    const int64_t row = voxel / grid.size[0], slice = row / grid.size[1];
    const auto i = static_cast<double>(voxel++ % grid.size[0]), j = static_cast<double>(row % grid.size[1]),
               k = static_cast<double>(slice);
    const double x = i + bend * std::cos(j / 14), y = j - bend * std::sin(k / 11), z = k + bend * i / 40;
    value = static_cast<float>(100 + 40 * std::sin(x / 2.9 + y / 7) + 30 * std::cos(y / 2.3 - z / 5) +
                               20 * std::sin(z / 1.9 + x / 6));
  }
  return image;
}

DeviceImage wavesOn(const Device& device, const Geometry& grid = scene) {
  const Image image = waves(grid);
  return {device, image.info(), image.storage()};
}

Numbers numbersOf(const auto& values) { return {values.begin(), values.end()}; }

Numbers smooth(const Device& device) { return numbersOf(gaussian(wavesOn(device), {2.5}).values<float>()); }

Numbers smoothInParts(const Device& device) {
  const opencl::Queue* queue = backendOf(device).queue();
  if (queue == nullptr) return smooth(device);
  opencl::DeviceInfo hurried = queue->device();
  hurried.launchLimit = {.work = 1e4};
  const auto backend = makeOpenCLBackend(std::make_shared<opencl::Context>(hurried, queue->context().cache()),
                                         opencl::defaultLogger());
  return smooth(deviceOver(*backend));
}

Numbers filter(const Target& on) {
  const DeviceImage kernel = wavesOn(on.device, {.dimension = 3, .size = {3, 2, 17, 1, 1}});
  return numbersOf(mean(convolve(wavesOn(on.device), kernel), {9, 1, 2}).values<float>());
}

Numbers compareRows(const Target& on) {
  DeviceMatrix rows(on.device, {150, 37});
  rows.write<float>(waves(scene).values<float>().first(rows.shape().count()), {rows.shape()});
  return numbersOf(pairwiseDistances(rows, rows).read<float>());
}

Numbers resample(const Target& on) {
  const Transform turn =
      Transform::affine(scene, {{{0.9, 0.1}, {-0.1, 0.9}, {0, 0.05, 0.9}}}, {0.3, 4.2, 0.6});
  return numbersOf(turn.apply(waves(scene), {.order = 3, .device = on.choice}).value.values<float>());
}

// How far a few iterations move some points. Back ends draw the same samples.
auto registration(const std::string& keys) {
  return [keys](const Target& on) {
    const ParameterText stage{keys + R"(
        (NumberOfResolutions 1)
        (ImagePyramidSchedule 1 1 1)
        (MaximumNumberOfIterations 8)
        (FixedImagePyramid "FixedSmoothingImagePyramid")
        (MovingImagePyramid "MovingSmoothingImagePyramid")
        (ImageSampler "RandomCoordinate")
        (NumberOfSpatialSamples 2000)
        (NewSamplesEveryIteration "true")
        (Interpolator "LinearInterpolator")
        (AutomaticScalesEstimation "true")
        (WriteResultImage "false"))"};
    const Transform found =
        registerImages(waves(scene), waves(scene, 1), {stage}, {.device = on.choice}).transform;
    std::vector<Point> points;
    points.reserve(100);
    for (int i = 0; i < 100; ++i) points.push_back({4.0 + i * 7 % 29, 4.0 + i * 11 % 25, 4.0 + i * 5 % 21});
    Numbers moves;
    for (size_t i = 0; const Point& moved : found.mapPoints(points).value) {
      for (int axis = 0; axis < scene.dimension; ++axis) moves.push_back(moved[axis] - points[i][axis]);
      ++i;
    }
    return moves;
  };
}

}  // namespace

std::vector<Trial> deviceTrials() {
  return {
      {"Gaussian", 1e-5, [](const Target& on) { return smooth(on.device); }},
      {"A launch in parts", 1e-5, [](const Target& on) { return smoothInParts(on.device); }},
      {"Convolution and mean", 1e-5, filter},
      {"Distance matrix", 1e-5, compareRows},
      {"Cubic resampling", 1e-4, resample},
      {"Affine, mean squares", 1e-2, registration(R"(
        (Transform "AffineTransform")
        (Metric "AdvancedMeanSquares")
        (Optimizer "AdaptiveStochasticGradientDescent"))")},
      {"B-spline, mutual information", 1e-2, registration(R"(
        (Transform "BSplineTransform")
        (FinalGridSpacingInVoxels 12)
        (Metric "AdvancedMattesMutualInformation")
        (Optimizer "AdaptiveStochasticGradientDescent"))")},
      {"Dense, local correlation", 1e-2, registration(R"(
        (Transform "DiffeomorphicTransform")
        (FinalGridSpacingInVoxels 2)
        (Optimizer "Adam")
        (Registration "MultiMetricMultiResolutionRegistration")
        (Metric "LocalNormalizedCorrelation" "TransformDiffusionPenalty"))")},
  };
}

}  // namespace warpix
