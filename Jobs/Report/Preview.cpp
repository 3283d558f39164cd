#include "Jobs/Report/Preview.h"

#include <algorithm>

#include "Common/Base/Parallel.h"
#include "Common/Image/Reduced.h"
#include "Common/Image/Regions.h"
#include "Components/Quality/ComparedPair.h"
#include "Components/Transforms/FieldInParts.h"
#include "Components/Transforms/FrameChain.h"
#include "Jobs/Register/JobInputs.h"
#include "Jobs/Report/Projections.h"
#include "Jobs/Report/Views.h"

namespace warpix {
namespace {

constexpr int64_t mostReadVoxels = 1 << 26;  // for one slice

// Never empty. It has a margin for the interpolation, and for what bends between the points of a lattice.
Region regionUnder(const Geometry& image, const Geometry& slice, const TransformChain& chain) {
  constexpr int steps = 16;
  const AffineMap toWorld = indexToWorld(slice), toIndex = worldToIndex(image);
  const Vector step = (toVector(slice.size) - Vector::Ones()) / steps;
  Bounds reach;
  for (int y = 0; y <= steps; ++y) {
    for (int x = 0; x <= steps; ++x)
      reach.include(toIndex(chain.map(toWorld(Vector(x * step[0], y * step[1], 0, 0)))));
  }
  Region region;
  for (int axis = 0; axis < image.dimension; ++axis) {
    const double margin = 2 + (reach.high[axis] - reach.low[axis]) / steps;
    const auto within = [last = static_cast<double>(image.size[axis] - 1)](double index) {
      return static_cast<int64_t>(std::fmin(std::fmax(index, 0), last));
    };
    region.start[axis] = within(reach.low[axis] - margin);
    region.size[axis] = std::max<int64_t>(within(reach.high[axis] + margin) - region.start[axis], 0) + 1;
  }
  return region;
}

// A chunk is read whole.
int64_t voxelsUnder(const Source& source, const Geometry& slice, const TransformChain& chain) {
  if (source.isInMemory() || !source.readsParts()) return 0;
  const Geometry& grid = source.info().geometry;
  Index size = regionUnder(grid, slice, chain).size;
  std::ranges::transform(size, tagsOf(grid).chunk, size.begin(), roundUp);
  return product(size);
}

// An image as the slices show it.
class ShownImage {
 public:
  ShownImage(const Source& image, double pixel, bool isSeries)
      : shown_(isSeries ? image : reducedTo(image, pixel)), stored_(image), isSeries_(isSeries) {
    for (int level = 1; level < image.levelCount(); ++level) {
      if (image.atLevel(level).info().geometry.voxelCount() >= shown_.info().geometry.voxelCount())
        stored_ = image.atLevel(level);
    }
  }

  int64_t voxelsToRead(const Geometry& slice, const TransformChain& chain) const {
    return voxelsUnder(stored_, slice, chain);
  }

  Image slice(const Geometry& grid, const TransformChain& chain) const {
    return sampled(shown_.readWithGaps(regionUnder(shown_.info().geometry, grid, chain)), chain, grid,
                   isSeries_);
  }

 private:
  Source shown_, stored_;  // the first is the second, or means of it
  bool isSeries_;
};

// Slices through the middle of a grid, and of its middle frame.
class MiddleSlices {
 public:
  MiddleSlices(const Geometry& image, const Matrix& headerDirection, bool isSeries)
      : image_(image),
        header_(headerDirection),
        dimension_(image.dimension - (isSeries ? 1 : 0)),
        nearest_(nearestAxes(headerDirection, dimension_)) {}

  double longestSide() const {
    return std::ranges::max({lengthOf(0), lengthOf(1), dimension_ > 2 ? lengthOf(2) : 0});
  }

  // None is longer than `side`. A volume of one slice has only that.
  std::vector<Geometry> within(double side, double pixel) const {
    std::vector<Geometry> slices;
    for (const View& view : std::span(views).first(dimension_ == 2 ? 1 : 3)) {
      if (dimension_ == 2 ||
          std::min(image_.size[nearest_[view.across]], image_.size[nearest_[view.down]]) > 1)
        slices.push_back(sliceOf(view, side, pixel));
    }
    return slices;
  }

 private:
  double lengthOf(int world) const {
    return image_.spacing[nearest_[world]] * static_cast<double>(image_.size[nearest_[world]]);
  }

  Geometry sliceOf(const View& view, double side, double pixel) const {
    Index middle{};
    for (int axis = 0; axis < image_.dimension; ++axis) middle[axis] = image_.size[axis] / 2;
    Vector centre = toVector(middle);
    const std::array worlds{view.across, view.down, view.through};
    Geometry slice{.dimension = image_.dimension, .spacing = image_.spacing};
    for (int own = 0; own < dimension_; ++own) {
      const int axis = nearest_[worlds[own]];
      const double sign = std::copysign(1.0, header_(worlds[own], axis)) * (own == 1 ? view.downSign : 1);
      for (int row = 0; row < dimension_; ++row)
        slice.direction[row][own] = sign * image_.direction[row][axis];
      if (own == 2) continue;
      slice.spacing[own] = pixel;
      slice.size[own] = std::max<int64_t>(1, std::llround(std::min(lengthOf(worlds[own]), side) / pixel));
      centre[axis] = static_cast<double>(image_.size[axis] - 1) / 2;
    }
    const Vector origin = indexToWorld(image_)(centre) - centreOf(slice);
    std::copy_n(origin.data(), slice.dimension, slice.origin.begin());
    return slice;
  }

  const Geometry& image_;
  Matrix header_;
  int dimension_;
  std::array<int, 3> nearest_;
};

int64_t nodesToRead(const TransformChain& chain, const Geometry& slice) {
  int64_t nodes = 0;
  for (const TransformChain::Link& link : chain.links) {
    if (const FieldInParts* field = inParts(*link.transform))
      nodes += voxelsUnder(field->source(), slice, {}) * slice.dimension;
  }
  return nodes;
}

}  // namespace

Preview previewOf(const StoredTransform& transform, const SideJob& fixed, const SideJob& moving,
                  const ReadOptions& reading) {
  refuseProjections(transform);
  const RegistrationJob job{.fixed = fixed, .moving = moving, .initial = transform, .reading = reading};
  JobInputs opened(job);
  const auto placed = [&](Side side) {
    const Source& image = opened.placing().first(side);
    return image.withGeometry(transform.placed(image.info().geometry));
  };
  const Source fixedImage = placed(Side::Fixed), movingImage = placed(Side::Moving);
  const Geometry& grid = fixedImage.info().geometry;
  const TransformChain &chain = transform.chain, identity;
  const bool isSeries = grid.dimension > 3 || hasSeriesTransform(chain);
  const MiddleSlices middle(grid, directionOf(opened.placing().first(Side::Fixed).info().geometry), isSeries);
  const double pixels = middle.within(1, 1).size() > 1 ? 200 : 400;

  Preview preview;
  for (double side = middle.longestSide();; side /= 2, preview.isPart = true) {
    const double pixel = side / pixels;
    const std::vector<Geometry> slices = middle.within(side, pixel);
    const ShownImage first(fixedImage, pixel, isSeries), second(movingImage, pixel, isSeries);
    const auto isTooLarge = [&](const Geometry& slice) {
      return std::ranges::max({first.voxelsToRead(slice, identity), second.voxelsToRead(slice, identity),
                               second.voxelsToRead(slice, chain), nodesToRead(chain, slice)}) >
             mostReadVoxels;
    };
    if (pixel > finestSpacingOf(grid) && std::ranges::any_of(slices, isTooLarge)) continue;

    for (const Geometry& slice : slices) {
      const Image reference = first.slice(slice, identity);
      preview.planes.push_back(
          {{reference, second.slice(slice, identity)}, {reference, second.slice(slice, chain)}});
    }
    preview.isGroupwise =
        isSeries && std::ranges::all_of(preview.planes, [](const Preview::Plane& plane) {
          return std::ranges::equal(plane.before.reference.bytes(), plane.before.moving.bytes());
        });
    for (size_t number = 0; preview.isGroupwise && number < slices.size(); ++number) {
      Geometry start = slices[number];
      start.origin[grid.dimension - 1] = grid.origin[grid.dimension - 1];
      preview.planes[number].before.reference = second.slice(start, identity);
      preview.planes[number].after.reference = second.slice(start, chain);
    }
    return preview;
  }
}

}  // namespace warpix
