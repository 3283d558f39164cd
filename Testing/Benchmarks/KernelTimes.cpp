// Times kernels on random floats, for kernels.py.
// Usage: warpix_kernel_times DEVICE SIDE REPEATS. Prints "name median least most", in milliseconds.

#include <fmt/format.h>

#include <Eigen/Geometry>
#include <algorithm>
#include <cstdlib>
#include <random>
#include <set>

#include "Components/Filters/Conversion.h"
#include "Components/Filters/Convolution.h"
#include "Components/Filters/Filter.h"
#include "Components/Resamplers/Resampler.h"
#include "Components/Transforms/GridTransforms.h"
#include "Components/Transforms/LinearTransforms.h"
#include "OpenCL/Queue.h"
#include "Toolkit/Access.h"
#include "warpix/Features.h"

namespace warpix {
namespace {

Image randomCube(int64_t side) {
  Image image({{.dimension = 3, .size = {side, side, side, 1, 1}}});
  std::minstd_rand random(1);
  std::ranges::generate(image.values<float>(), [&] { return std::generate_canonical<float, 24>(random); });
  return image;
}

// kernels.py gives its peers the same turns: 0.1, 0.07 and 0.05 about z, y and x.
TransformChain affineOn(const Geometry& grid) {
  using Eigen::AngleAxisd, Eigen::Vector3d;
  Matrix matrix = Matrix::Identity();
  matrix.topLeftCorner<3, 3>() =
      0.97 * (AngleAxisd(0.1, Vector3d::UnitZ()) * AngleAxisd(0.07, Vector3d::UnitY()) *
              AngleAxisd(0.05, Vector3d::UnitX()))
                 .matrix();
  return TransformChain().then(
      std::make_shared<AffineTransform>(3, matrix, Vector(1.3, -2.1, 0.7, 0), centreOf(grid)),
      Combination::Compose);
}

// Nodes every 16 voxels that move up to 4, over all that the affine transform reaches.
TransformChain thenBSpline(const TransformChain& chain, int64_t side) {
  const int64_t nodes = side * 5 / 4 / 16 + 4;
  const double origin = -static_cast<double>(side) / 8 - 20.5;
  DisplacementGrid grid{{3, {nodes, nodes, nodes, 1, 1}, {16, 16, 16, 1, 1}, {origin, origin, origin}}};
  std::minstd_rand random(2);
  grid.values.resize(3 * grid.geometry.voxelCount());
  std::ranges::generate(grid.values, [&] { return std::uniform_real_distribution(-4.0, 4.0)(random); });
  return chain.then(std::make_shared<BSplineTransform>("BSplineTransform", grid), Combination::Compose);
}

// Prints a row for each piece of work.
struct Timer {
  Backend& backend;
  int repeats;

  // Counts these kernels, or without any all commands but the transfers.
  void report(const std::string& name, const std::function<void()>& work,
              const std::set<std::string>& kernels = {}) const {
    std::vector<double> times;
    for (int run = 0; run <= repeats; ++run) {
      work();
      double total = 0;
      for (const auto& [kernel, time] : backend.queue()->takeMilliseconds()) {
        const bool isTransfer = kernel == "(upload)" || kernel == "(download)";
        total += (kernels.empty() ? !isTransfer : kernels.contains(kernel)) ? time : 0;
      }
      if (run > 0) times.push_back(total);
    }
    std::ranges::sort(times);
    fmt::print("{} {:.3f} {:.3f} {:.3f}\n", name, times[times.size() / 2], times.front(), times.back());
  }
};

void timeResampling(const Timer& timer, const Image& image) {
  Backend& backend = timer.backend;
  const int64_t side = image.geometry().size[0];
  const std::set<std::string> resampling{"resampleTile", "writeSettled"};
  std::set<std::string> both = resampling;
  both.insert("convolve");
  const Source source(image);
  const auto warping = [&](TransformChain chain, int order) {
    return [&, chain = std::move(chain), order] {
      const Warp warp{chain, image.geometry(), {.interpolator = {order}}, &source};
      Resampler(backend, warp).computeAll();
    };
  };
  const TransformChain affine = affineOn(image.geometry());
  timer.report("affine-linear", warping(affine, 1), both);
  timer.report("affine-cubic", warping(affine, 3), both);
  timer.report("bspline-linear", warping(thenBSpline({}, side), 1), both);
  timer.report("affine-bspline-cubic", warping(thenBSpline(affine, side), 3), resampling);

  Volume volume = shareImage(backend, image);
  SeparableTaps gaussian;
  gaussian.fill(recursiveGaussianTaps(4));
  timer.report("smoothing", [&] { convolve(backend, volume, gaussian, Border::Repeat); });
  timer.report("prefilter", [&] { prefilter(backend, volume, 3); });
}

void timeFilters(const Timer& timer, const Image& image) {
  const Geometry& grid = image.geometry();
  const ImageBuffer input{image.info(), timer.backend.share(image.storage(), image.bytes().size())};
  const auto report = [&](const std::string& name, const Filter& filter) {
    timer.report(name, [&] { filter.apply(timer.backend, input, PixelType::Float32); });
  };
  report("copy", Filter::copy());
  for (const int radius : {1, 2, 4, 8, 32, 128, 1000})
    report(fmt::format("mean-{}", radius), Filter::mean(grid, {radius}));
  report("gaussian", Filter::gaussian(grid, {4}));
  for (const int side : {3, 5, 11})
    report(fmt::format("convolve-{}", side), Filter::convolution(grid, randomCube(side)));
}

// With the sizes of features_peer.py.
void timeFeatures(const Timer& timer, int64_t side) {
  const Device device = deviceOver(timer.backend);
  std::minstd_rand random(3);
  const auto draw = [&] { return std::generate_canonical<float, 24>(random); };
  const auto randomMatrix = [&](int64_t rows, int64_t columns) {
    std::vector<float> values(rows * columns);
    std::ranges::generate(values, draw);
    DeviceMatrix matrix(device, {rows, columns});
    matrix.write(values);
    return matrix;
  };
  const DeviceMatrix first = randomMatrix(32 * side, 128), second = randomMatrix(32 * side, 128);
  timer.report("distances", [&] { pairwiseDistances(first, second); });
  timer.report("nearest", [&] { nearestNeighbours(first, second); });

  DeviceImage image(device, {1920, 1080});
  std::ranges::generate(image.writableValues<float>(), draw);
  const DeviceImage filters = defaultFilters(device);
  const LinearClassifier classifier{{15, 7}, randomMatrix(15 * 7, 1024)};
  timer.report("features", [&] {
    const auto [assignments, responses] = applyFilterBank(image, filters);
    scoreWindows(normaliseBlocks(cellHistograms(assignments, responses, 256)), classifier);
  });
}

}  // namespace
}  // namespace warpix

int main(int count, char** arguments) {
  try {
    if (count != 4) throw std::invalid_argument("Usage: warpix_kernel_times gpu|opencl-cpu SIDE REPEATS");
    setenv("WARPIX_KERNEL_TIMES", "1", 1);
    setenv("WARPIX_REQUIRE_DEVICE", "1", 1);
    warpix::Log log;
    warpix::DeviceRequest request;
    request.device = arguments[1];
    warpix::Devices devices(log, request);
    warpix::Backend& backend = devices.preferred();
    if (backend.queue() == nullptr) throw std::invalid_argument("Kernel times need an OpenCL device.");
    fmt::print("{}\n", backend.name());
    const warpix::Timer timer{backend, std::max(std::stoi(arguments[3]), 1)};
    const warpix::Image cube = warpix::randomCube(std::max(std::stoi(arguments[2]), 1));
    warpix::timeResampling(timer, cube);
    warpix::timeFilters(timer, cube);
    warpix::timeFeatures(timer, cube.geometry().size[0]);
    return 0;
  } catch (const std::exception& problem) {
    (void)std::fputs(fmt::format("{}\n", problem.what()).c_str(), stderr);
    return 1;
  }
}
