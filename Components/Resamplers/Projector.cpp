#include "Components/Resamplers/Projector.h"

#include "Common/Base/Error.h"
#include "Common/Base/Parallel.h"
#include "Common/Compute/Frames.h"
#include "Components/Resamplers/NativeRays.h"
#include "Components/Transforms/LinearTransforms.h"

namespace warpix {
namespace {

Vector vectorOf(const double* three) { return {three[0], three[1], three[2], 0}; }

}  // namespace

Projector::Projector(Backend& backend, Volume volume, const RayCasting& rays, int64_t width, int64_t height)
    : backend_(backend),
      volume_(std::move(volume)),
      focalPoint_(vectorOf(rays.focalPoint.data())),
      pose_(
          EulerTransform(3, vectorOf(rays.pose.data()), vectorOf(&rays.pose[3]), vectorOf(rays.centre.data()))
              .affine()
              .value()),
      kernel_(backend, program()) {
  const Geometry& grid = volume_.geometry;
  if (std::min({grid.size[0], grid.size[1], grid.size[2]}) < 2) {
    throw Error(
        "Rays need a volume, and the moving image has {} voxels. Give the X-ray image as the fixed one, and "
        "the volume as the moving one.",
        grid.sizeText());
  }
  // Whole packs fit into a row, and one may start on the last pixel.
  const int64_t stride = roundUp(width + 2, pack::widest), length = stride * (height + 2) + pack::widest;
  if (std::max(grid.voxelCount(), length) > INT32_MAX)
    throw Error("Rays take images of up to 2^31 voxels. Crop them, or make them coarser.");
  shape_ = {math::toFloat4(toInt4(grid.size)),
            toFloat4(vectorOf(grid.spacing.data())),
            toInt4({1, grid.size[0], grid.size[0] * grid.size[1]}),
            static_cast<float>(rays.threshold),
            {}};
  sheet_ = {static_cast<int>(width), static_cast<int>(height), static_cast<int>(stride),
            static_cast<int>(length)};
  // Natively the sheets should still be in the cache when they are compared.
  const size_t bytes =
      kernel_ ? std::min({size_t{256} << 20, backend.availableMemory() / 4, backend.largestBuffer()})
              : size_t{8} << 20;
  mostFans_ = static_cast<int>(std::clamp<size_t>(bytes / (length * sizeof(float)), 1, 256));
  if (kernel_) fans_ = backend.allocate(mostFans_ * sizeof(math::RayFan));
}

opencl::ProgramSource Projector::program() { return {.files = {"Components/Resamplers/Projector.cl"}}; }

math::RayFan Projector::fanOf(const AffineMap& transform, const AffineMap& pixelToWorld) const {
  const AffineMap moved = transform.after(pose_), detector = moved.after(pixelToWorld);
  const Vector source = moved(focalPoint_);
  const Vector direction = detector(Vector(sheet_.width - 1, sheet_.height - 1, 0, 0) / 2) - source;
  // The share of the way to the detector at which the middle ray passes the volume's centre.
  const double share = -source.dot(direction) / direction.squaredNorm();
  const auto inVoxels = [&](Vector own) {
    own.head<3>().array() /= vectorOf(volume_.geometry.spacing.data()).head<3>().array();
    return toFloat4(own);
  };
  const Vector perX = detector.linear.col(0), perY = detector.linear.col(1);
  return {inVoxels(source + share * direction),
          inVoxels(share * perX),
          inVoxels(share * perY),
          inVoxels(direction),
          inVoxels(perX),
          inVoxels(perY)};
}

const Buffer& Projector::render(std::span<const math::RayFan> fans) {
  const size_t bytes = fans.size() * sheet_.length * sizeof(float);
  if (sheets_.size() < bytes) {
    sheets_ = {};
    sheets_ = backend_.zeros(bytes);
  }
  if (!kernel_) {
    castRaysNatively(shape_, volume_.pixels.host<float>(), sheet_, fans, sheets_.host<float>());
    return sheets_;
  }
  backend_.write(fans_, std::as_bytes(fans));
  kernel_.set("volume"_arg = shape_, "sheet"_arg = sheet_, "fans"_arg = fans_, "voxels"_arg = volume_.pixels,
              "sheets"_arg = sheets_);
  const size_t group = kernel_.groupSize(), across = std::min<size_t>(group, 16);
  constexpr int workOfPlane = 8;
  kernel_.withWork(fans.size(), sheet_.length, std::ranges::max(volume_.geometry.size), workOfPlane);
  kernel_.launch({static_cast<size_t>(sheet_.width + 2), static_cast<size_t>(sheet_.height + 2), fans.size()},
                 {across, group / across, 1});
  return sheets_;
}

}  // namespace warpix
