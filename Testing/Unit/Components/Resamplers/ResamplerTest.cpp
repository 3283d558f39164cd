#include "Components/Resamplers/Resampler.h"

#include <Eigen/Geometry>

#include "Components/Pyramids/ImageStores.h"
#include "Components/Transforms/LinearTransforms.h"
#include "OpenCL/Context.h"
#include "OpenCL/Logger.h"
#include "OpenCL/Queue.h"
#include "Testing/Support/TestBackends.h"
#include "Testing/Unit/Components/Registrations/TestStage.h"

namespace warpix::testing {
namespace {

TransformChain turnOf(const Geometry& grid, double angle, double scale) {
  Matrix matrix = Matrix::Identity();
  matrix.topLeftCorner<3, 3>() = scale * Eigen::AngleAxisd(angle, Eigen::Vector3d(1, -2, 2) / 3).matrix();
  return TransformChain().then(
      std::make_shared<AffineTransform>(3, matrix, Vector(0.3, -0.6, 0.2, 0), centreOf(grid)),
      Combination::Compose);
}

// Only a GPU stages the source, so any device passes for one.
TEST(StagedCubic, GivesTheSplineWhetherOrNotTheBoxFits) {
  opencl::DeviceInfo device = openclDevice();
  device.isGpu = true;
  device.localMemory = 32 << 10;
  const auto backend = makeOpenCLBackend(std::make_shared<opencl::Context>(device, opencl::ProgramCache("")),
                                         std::make_shared<opencl::Logger>());
  RandomTransforms random(1);
  const Geometry grid{.dimension = 3, .size = {21, 11, 13, 1, 1}};
  const ReferenceImage image = noiseImage(random, grid), coefficients = image.prefiltered(3);
  const Source source(image.toImage());
  for (const auto& [angle, scale] : {std::pair{0.1, 0.9}, {3.0, 0.4}, {0.8, 1.6}}) {
    const TransformChain chain = turnOf(grid, angle, scale);
    const ReferenceImage wanted(grid, [&](const Vector& voxel) {
      const Vector at = chain.map(voxel);
      const bool isInside = (at.array() >= -0.5 && at.array() < toVector(grid.size).array() - 0.5).all();
      return isInside ? coefficients.splineAt(3, at) : 0;
    });
    const Warp warp{chain, grid, {}, &source};
    const ReferenceImage result(Resampler(*backend, warp).computeAll());
    // The simulator looks for races and stray reads. It gets cubic values wrong, staged or not.
    if (device.platform.starts_with("Oclgrind")) continue;
    EXPECT_LT(largestDifference(result, wanted), 1e-4) << angle;
  }
}

TEST(Resampler, TakesTheSourceThatARegistrationLeftOnTheDevice) {
  Backend& backend = openclBackend();
  RandomTransforms random(2);
  const Geometry grid{.dimension = 3, .size = {40, 30, 20, 1, 1}};
  const Image image = noiseImage(random, grid).toImage(), other = noiseImage(random, grid).toImage();
  ImageStores images(nativeBackend());
  for (const Image& own : {other, image})
    images.level(backend, own, {{ScheduledLevel{}}}, 0, Fractions::Keep);
  images.keepOnly(image);

  const TransformChain chain = turnOf(grid, 0.2, 1);
  const auto uploadsOf = [&](const Image& own) {
    const Source source(own);
    const Warp plain{chain, grid, {}, &source}, helped{chain, grid, {}, &source, &images};
    const ReferenceImage wanted(Resampler(backend, plain).computeAll());
    const int64_t before = backend.queue()->uploads().bytes;
    EXPECT_EQ(largestDifference(ReferenceImage(Resampler(backend, helped).computeAll()), wanted), 0);
    return (backend.queue()->uploads().bytes - before) / std::ssize(own.bytes());
  };
  EXPECT_EQ(uploadsOf(image), 0);
  EXPECT_EQ(uploadsOf(image), 0);  // and its pixels have stayed as they were
  EXPECT_EQ(uploadsOf(other), 1);
}

}  // namespace
}  // namespace warpix::testing
