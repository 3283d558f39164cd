#include "Common/Image/FrameStack.h"

#include <algorithm>
#include <mutex>

#include "Common/Base/Error.h"
#include "Common/Base/Parallel.h"
#include "Common/Image/Background.h"
#include "Common/Image/Coordinates.h"
#include "Common/Image/PixelConversion.h"
#include "Common/Image/Regions.h"

namespace warpix {
namespace {

// The corner of one frame of a series.
class FrameSource final : public ImageSource {
 public:
  FrameSource(Source series, int64_t number, const Geometry& grid)
      : series_(std::move(series)), number_(number), info_(series_.info()) {
    info_.geometry = grid;
  }

  const ImageInfo& info(int /*level*/) const override { return info_; }
  bool isInMemory() const override { return series_.isInMemory(); }
  Image read(const Region& region, int /*level*/) const override {
    Region own = region;
    own.start[info_.geometry.dimension] = number_;
    return series_.read(own);
  }

 private:
  Source series_;
  int64_t number_;
  ImageInfo info_;
};

class StackSource final : public ImageSource {
 public:
  StackSource(std::vector<Source> frames, ImageInfo info)
      : frames_(std::move(frames)), info_(std::move(info)), backgrounds_(frames_.size()) {}

  const ImageInfo& info(int /*level*/) const override { return info_; }

  Image read(const Region& region, int /*level*/) const override {
    const int last = info_.geometry.dimension - 1;
    Image all({info_.geometry.cropped(region), info_.pixelType, info_.channels, info_.isColour});
    Region part = region;
    part.start[last] = 0;
    part.size[last] = 1;
    parallelFor(region.size[last], 1, [&](int64_t begin, int64_t end) {
      for (Index place{}; begin < end; ++begin) {
        place[last] = begin;
        const int64_t number = region.start[last] + begin;
        const std::optional<Region> known = overlapOf(part, frames_[number].info().geometry.whole());
        if (known != part) fill(contiguousBytes(all, {place, part.size}), backgroundAt(number));
        if (known) paste(convertPixels(frames_[number].read(*known), info_.pixelType), place, all);
      }
    });
    return all;
  }

 private:
  static void fill(std::span<std::byte> bytes, std::span<const std::byte> voxel) {
    for (size_t at = 0; at < bytes.size(); at += voxel.size()) std::ranges::copy(voxel, &bytes[at]);
  }

  // As the bytes of a voxel. The lock is not held while a frame is read.
  std::vector<std::byte> backgroundAt(int64_t number) const {
    if (const std::scoped_lock lock(mutex_); !backgrounds_[number].empty()) return backgrounds_[number];
    std::vector<std::byte> voxel;
    for (const double value : backgroundOf(frames_[number], info_.geometry.dimension - 1))
      std::ranges::copy(onePixel(value, info_.pixelType).bytes(), std::back_inserter(voxel));
    const std::scoped_lock lock(mutex_);
    return backgrounds_[number] = voxel;
  }

  std::vector<Source> frames_;
  ImageInfo info_;
  mutable std::mutex mutex_;
  mutable std::vector<std::vector<std::byte>> backgrounds_;
};

Source frameOf(const Source& series, int64_t number, const Geometry& grid, std::string name) {
  return {std::make_shared<FrameSource>(series, number, grid), std::move(name)};
}

void requireAlike(const Source& frame, const Source& first) {
  const ImageInfo &own = frame.info(), &model = first.info();
  if (own.geometry.dimension < 2 || own.geometry.dimension > 3) {
    throw Error("{} has {} voxels, and a frame must be 2-D or 3-D. If it is a whole series, name it alone.",
                frame.name(), own.geometry.sizeText());
  }
  if (own.geometry.dimension != model.geometry.dimension || own.channels != model.channels) {
    throw Error("The frames differ: {} is {}-D with {} channels, and {} is {}-D with {}. Save all alike.",
                first.name(), model.geometry.dimension, model.channels, frame.name(), own.geometry.dimension,
                own.channels);
  }
}

}  // namespace

FrameStack framesOf(const Source& series, const std::vector<std::string>& names) {
  const Geometry& grid = series.info().geometry;
  if (grid.dimension < 3 || grid.dimension > 4) {
    throw Error(
        "{} has {} voxels, and is no series. Give an image of 3 or 4 axes, whose last one counts the frames, "
        "or a "
        "folder with a file for each.",
        series.name(), grid.sizeText());
  }
  const int last = grid.dimension - 1;
  FrameStack stack{series, {}, !names.empty()};
  for (int64_t number = 0; number < grid.size[last]; ++number)
    stack.frames.push_back(frameOf(series, number, leadingAxesOf(grid, last),
                                   names.empty() ? fmt::format("frame {}", number) : names.at(number)));
  return stack;
}

FrameStack stackOf(std::vector<Source> frames, const std::string& name, double spacing,
                   std::vector<std::string> warnings) {
  if (frames.empty()) throw Error("{} has no frames. Give at least two.", name);
  const Geometry best =
      std::ranges::max(frames, {}, [](const Source& own) { return sizedAxesOf(own.info().geometry); })
          .info()
          .geometry;
  for (Source& frame : frames) {
    requireAlike(frame, frames.front());
    frame = frame.withGeometry(inUnitsOf(best, frame.info().geometry));
  }
  std::ranges::copy(frames.front().warnings(), std::back_inserter(warnings));  // the others would repeat them
  ImageInfo info = frames.front().info();
  Region canvas = info.geometry.whole();
  for (const Source& frame : frames) {
    std::ranges::transform(canvas.size, frame.info().geometry.size, canvas.size.begin(), std::ranges::max);
    if (frame.info().pixelType != info.pixelType) info.pixelType = PixelType::Float32;
  }
  if (canvas != info.geometry.whole()) info.geometry = info.geometry.cropped(canvas);
  const int last = info.geometry.dimension;
  Geometry counted{.dimension = last + 1};
  counted.size[last] = std::ssize(frames);
  counted.spacing[last] = spacing;
  info.geometry = withFramesOf(info.geometry, counted);
  return {{std::make_shared<StackSource>(frames, info), name, warnings}, frames, true};
}

FrameStack loaded(const FrameStack& stack) {
  FrameStack own{stack.whole.loaded(), {}, stack.hasFrameNames};
  for (const Source& frame : stack.frames)
    own.frames.push_back(frameOf(own.whole, std::ssize(own.frames), frame.info().geometry, frame.name()));
  return own;
}

}  // namespace warpix
