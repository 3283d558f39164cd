#include "Components/Pyramids/Slabs.h"

#include <algorithm>

#include "OpenCL/Queue.h"

namespace warpix {

std::optional<Volume> filteredInSlabs(Backend& device, Backend& target, const Volume& volume,
                                      const SeparableTaps& taps,
                                      const std::function<Volume(const Volume& slab)>& filter) {
  if (volume.pixelType == PixelType::Float64) return std::nullopt;  // which a device need not have
  const Geometry& grid = volume.geometry;
  const int axis = grid.dimension - 1;
  const int64_t planes = grid.size[axis], reach = std::max<int64_t>(std::ssize(taps[axis]) - 1, 0);
  Volume result = Volume::allocate(target, grid);
  const size_t voxels = grid.voxelCount() / planes;
  const size_t givenPlane = voxels * bytesOf(volume.pixelType), plane = voxels * sizeof(float);
  // A slab is there as it came, and up to three times in float.
  const auto fitting = static_cast<int64_t>(
      std::min(device.availableMemory() / (givenPlane + 3 * plane), device.largestBuffer() / plane));
  const int64_t thickness = fitting >= planes ? planes : fitting - 2 * reach;
  if (thickness < std::clamp<int64_t>(reach / 2, 1, planes)) return std::nullopt;

  for (int64_t first = 0; first < planes; first += thickness) {
    const int64_t count = std::min(thickness, planes - first);
    const int64_t begin = std::max<int64_t>(first - reach, 0), end = std::min(first + count + reach, planes);
    Volume slab{grid, device.allocate((end - begin) * givenPlane), volume.pixelType};
    slab.geometry.size[axis] = end - begin;
    device.write(slab.pixels, {volume.pixels.host<std::byte>() + begin * givenPlane, slab.pixels.size()});
    const Buffer filtered = filter(slab).pixels;
    const size_t from = (first - begin) * plane, to = first * plane, row = grid.size[0] * sizeof(float);
    if (&target == &device) {
      device.queue()->copy(
          *deviceBufferOf(filtered), *deviceBufferOf(result.pixels),
          {{row, plane / row, static_cast<size_t>(count)}, {to, row, plane}, {from, row, plane}});
    } else {
      device.read(filtered, {result.pixels.host<std::byte>() + to, count * plane}, from);
    }
  }
  return result;
}

}  // namespace warpix
