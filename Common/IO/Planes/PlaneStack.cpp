#include "Common/IO/Planes/PlaneStack.h"

#include <cmath>
#include <utility>

#include "Common/Base/Parallel.h"
#include "Common/IO/Planes/ChunkCache.h"
#include "Common/IO/Planes/Palettes.h"
#include "Common/IO/Soundness.h"
#include "Common/Image/Coordinates.h"
#include "Common/Image/Regions.h"

namespace warpix {
namespace {

namespace fs = std::filesystem;

// Where the stored pixels of a plane go, for the plane of an upright region that starts at `first`.
Window windowOf(const PlaneFormat& format, const Region& region, std::byte* first, int64_t voxelBytes) {
  const Orientation orientation = format.orientation;
  const std::array steps{voxelBytes, voxelBytes * region.size[0]};
  const int along = orientation.isTransposed() ? 1 : 0, down = 1 - along;
  Window window{{region.start[along], region.start[down], region.start[along] + region.size[along],
                 region.start[down] + region.size[down]},
                first,
                steps[along],
                steps[down]};
  const auto reverse = [&](int64_t& begin, int64_t& end, int64_t& step, int64_t length) {
    window.first += (end - begin - 1) * step;
    step = -step;
    begin = length - std::exchange(end, length - begin);
  };
  Rectangle& area = window.area;
  if (orientation.reversesColumns()) reverse(area.left, area.right, window.columnStep, format.width);
  if (orientation.reversesRows()) reverse(area.top, area.bottom, window.rowStep, format.height);
  return window;
}

// Writers take a whole number of pixels for one, and drop or pad what is left over. A level of any other size
// covers the same ground as the finer one.
ImageInfo infoOfLevel(ImageInfo finer, const PlaneFormat& format) {
  Geometry& grid = finer.geometry;
  const std::array size{format.uprightWidth(), format.uprightHeight()};
  const auto ratioOf = [&](int axis) {
    return static_cast<double>(grid.size[axis]) / static_cast<double>(size[axis]);
  };
  const int64_t factor = std::llround(ratioOf(size[0] >= size[1] ? 0 : 1));
  const auto isRounded = [&](int axis) { return std::abs(size[axis] * factor - grid.size[axis]) < factor; };
  const bool isWhole = isRounded(0) && isRounded(1);
  for (int axis = 0; axis < 2; ++axis) {
    const double shrink = isWhole ? static_cast<double>(factor) : ratioOf(axis);
    grid.origin[axis] += grid.spacing[axis] * (shrink - 1) / 2;
    grid.spacing[axis] *= shrink;
    grid.size[axis] = size[axis];
  }
  return finer;
}

class PlaneSource final : public ImageSource {
 public:
  PlaneSource(const PlaneStack& stack, const ImageInfo& info, fs::path path)
      : levels_(stack.levels), channelPlanes_(stack.channelPlanes), path_(std::move(path)) {
    for (const Planes& planes : levels_)
      infos_.push_back(infoOfLevel(infos_.empty() ? info : infos_.back(), planes[0]->format));
  }

  int levelCount() const override { return static_cast<int>(levels_.size()); }
  const ImageInfo& info(int level) const override { return infos_.at(level); }

  Image read(const Region& region, int level) const override {
    ImageInfo info = infos_[level];
    info.geometry = info.geometry.cropped(region);
    Image image(info);
    const auto voxelBytes = static_cast<int64_t>(info.channels * bytesOf(info.pixelType));
    const int64_t area = region.size[0] * region.size[1];
    parallelFor(region.voxelCount() / area, 1, [&](int64_t begin, int64_t end) {
      for (int64_t at = begin; at < end; ++at) {
        const int64_t number = planeNumberOf(region, at, infos_[level].geometry);
        for (int channel = 0; channel < channelPlanes_; ++channel) {
          const Plane& plane = *levels_[level][number * channelPlanes_ + channel];
          std::byte* first = &image.bytes()[at * area * voxelBytes + channel * plane.format.pixelBytes()];
          readPlane(plane, windowOf(plane.format, region, first, voxelBytes));
        }
      }
    });
    return image;
  }

 private:
  void readPlane(const Plane& plane, const Window& window) const try {
    plane.read(window, cache_);
  } catch (const Error& problem) {
    if (plane.file == path_) throw;
    throw Error("{}: {}", plane.file.filename().string(), problem.what());
  }

  std::vector<Planes> levels_;
  int channelPlanes_;
  fs::path path_;
  std::vector<ImageInfo> infos_;
  mutable ChunkCache cache_;
};

// ITK 5.2 mirrors a transposed picture as if it were not transposed, which leaves it on its side.
Geometry onItsSide(Geometry grid, Orientation orientation) {
  const bool isMirrored = orientation.reversesColumns() != orientation.reversesRows();
  for (int axis = 0; axis < 2; ++axis) {
    grid.direction[axis][axis] = 0;
    grid.direction[1 - axis][axis] = isMirrored ? -1 : 1;
    if (isMirrored) grid.origin[1 - axis] = static_cast<double>(grid.size[axis] - 1) * grid.spacing[axis];
  }
  return grid;
}

// Fills in the geometry and the tags.
void place(const PlaneStack& stack, ImageHeader& header) {
  const PlaneFormat& format = stack.format();
  const VoxelSize& stated = stack.voxelSize;
  GridTags& tags = header.tags;
  Geometry& grid = header.info.geometry;
  if (stack.axes.size() > maxAxes - 2)
    throw Error("it has {} axes. Export it with 1 to {}.", stack.axes.size() + 2, maxAxes);
  grid = {.dimension = 2, .size = {format.uprightWidth(), format.uprightHeight(), 1, 1, 1}};
  grid.spacing = {stated.x.value_or(1), stated.y.value_or(1), 1, 1, 1};
  PerAxis itkSpacing{stack.itkSpacing[0], stack.itkSpacing[1], 1, 1, 1};
  tags.statesAxes = false;
  if (stack.levels[0][0]->hasShortStrips() && !format.orientation.isTransposed())
    tags.chunk = {format.width, ceilDiv(shortStripBytes, format.width * format.pixelBytes()), 1, 1, 1};
  tags.statesVoxelSize = stated.hasUnit && stated.x && stated.y && !hasScreenPixels(grid);
  for (const StackAxis& own : stack.axes) {
    const int axis = grid.dimension++;
    grid.size[axis] = own.size;
    if (axis == 2) itkSpacing[axis] = stack.itkSpacing[axis];
    if (own.isTime) {
      tags.time = {axis, stated.secondsPerUnit};
      grid.spacing[axis] = stated.seconds.value_or(1);
    } else if (axis == 2) {
      grid.spacing[axis] = stated.z.value_or(stated.assumedZ);
      if (!stated.z) tags.statesPixelSize = std::exchange(tags.statesVoxelSize, false);
    }
  }
  // Resolutions are stored as floats. One size that is stated twice is not two sizes.
  for (int axis = 0; axis < 2; ++axis) {
    if (std::abs(itkSpacing[axis] / grid.spacing[axis] - 1) < 1e-6) itkSpacing[axis] = grid.spacing[axis];
  }
  if (format.orientation.isTransposed()) {
    std::swap(grid.spacing[0], grid.spacing[1]);
    std::swap(itkSpacing[0], itkSpacing[1]);
  }
  Geometry itk = grid;
  itk.spacing = itkSpacing;
  tags.itk = itk;

  tags.itk52Slices = stack.itk52Slices;
  if (!tags.itk52Slices.empty()) {
    itk.dimension = 3;
    itk.size = {grid.size[0], grid.size[1], std::ssize(tags.itk52Slices), 1, 1};
    itk.spacing[2] = stack.itkSpacing[2];
    tags.itk52 = itk;
  }
  if (format.orientation.isTransposed()) tags.itk52 = onItsSide(itk, format.orientation);
}

}  // namespace

ImageHeader headerOf(PlaneStack stack, const fs::path& path, const ReadOptions& options) {
  ImageHeader header{.info = {.geometry = {},
                              .pixelType = stack.format().type,
                              .channels = stack.format().samples * stack.channelPlanes,
                              .isColour = stack.isColour && stack.channelPlanes == 1},
                     .warnings = std::move(stack.warnings)};
  place(stack, header);
  requireSoundHeader(header.info);
  header.parts = meaningOf(std::make_shared<PlaneSource>(stack, header.info, path), stack, options);
  header.info = header.parts->info(0);
  return header;
}

int64_t planeNumberOf(const Region& region, int64_t plane, const Geometry& grid) {
  const Index voxel = voxelOf(region, plane * region.size[0] * region.size[1]);
  return voxel[2] + grid.size[2] * (voxel[3] + grid.size[3] * voxel[4]);
}

}  // namespace warpix
