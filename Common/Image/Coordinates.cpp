#include "Common/Image/Coordinates.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "Common/Image/PixelConversion.h"
#include "Common/Image/Regions.h"

namespace warpix {
namespace {

bool isFixedInPlace(const Geometry& grid) { return tagsOf(grid).isGiven || !isAsRead(grid); }
bool lacksAxes(const Geometry& grid) { return !tagsOf(grid).statesAxes && isAsRead(grid); }

int spaceOf(const Geometry& model, const Geometry& image) {
  return std::min({model.dimension, image.dimension, 3});
}

// Headers round to float, or to a fraction.
bool haveSameSpacing(const Geometry& a, const Geometry& b) {
  const auto agree = [](double x, double y) { return std::abs(x - y) <= 1e-5 * x; };
  return std::equal(a.spacing.begin(), a.spacing.begin() + spaceOf(a, b), b.spacing.begin(), agree);
}

AffineMap scaling(const Vector& by) { return {by.asDiagonal()}; }

Geometry scaled(const Geometry& image, const Vector& factors) {
  if (factors.isOnes(0)) return image;
  GridTags tags = tagsOf(image);
  tags.itk = itkFormOf(image);
  tags.statesVoxelSize = true;
  return tagged(mappedGrid(image, scaling(factors)), std::move(tags));
}

Vector sharedUnitsOf(const Geometry& model, const Geometry& image) {
  Vector units = unitsOf(model);
  units.tail(spaceAxes - spaceOf(model, image)).setOnes();
  return units;
}

// The side of the square that has a plane's area.
double widthOf(const Geometry& grid) {
  return std::sqrt(static_cast<double>(grid.size[0] * grid.size[1]) * grid.spacing[0] * grid.spacing[1]);
}

double mismatchOf(const Geometry& a, const Geometry& b) {
  return std::max(widthOf(a) / widthOf(b), widthOf(b) / widthOf(a));
}

constexpr double largestMismatch = 4;

bool hasPixelsOf(const Geometry& grid, double size) {
  return std::abs(grid.spacing[0] / size - 1) < 1e-5 && std::abs(grid.spacing[1] / size - 1) < 1e-5;
}

// For each axis, the spacing that the model suggests for an image without one, or 0.
Vector suggestedSpacing(const Geometry& model, const Geometry& image) {
  const Vector units = sharedUnitsOf(model, image);
  Vector spacing = (units.array() == 1).select(0, units);
  if (!lacksAxes(model)) return spacing;
  Geometry alike = image;
  alike.spacing = model.spacing;
  const bool areDefaults = sizedAxesOf(model) == 0 && hasDefaultPixels(model) && hasDefaultPixels(image);
  if (areDefaults || (isOutOfScale(model, image) && mismatchOf(model, alike) < mismatchOf(model, image)))
    std::copy_n(model.spacing.begin(), areDefaults ? 2 : spaceOf(model, image), spacing.data());
  return spacing;
}

// A painting program gives a mask the resolution that it prints with.
bool isForPrint(const Geometry& model, const Geometry& image) {
  return lacksAxes(image) && !tagsOf(image).isGiven && haveSameSpacing(image, itkFormOf(image)) &&
         mismatchOf(model, image) > largestMismatch;
}

Image restacked(const Source& source, const GridTags& tags) {
  const Geometry& grid = source.info().geometry;
  const bool splits =
      std::ranges::any_of(tags.itk52Slices, [](const PlaneOfChannel& slice) { return slice.channel > 0; });
  const Image whole = source.read(grid.whole());
  ImageInfo info = whole.info();
  info.geometry = tags.itk52.value();
  if (splits) info = {info.geometry, info.pixelType};
  const Geometry stack{
      .dimension = 3,
      .size = {grid.size[0], grid.size[1], grid.voxelCount() / grid.size[0] / grid.size[1], 1, 1}};
  Image result(info);
  std::byte* next = result.bytes().data();
  for (const auto& [plane, channel] : tags.itk52Slices) {
    const Image slice =
        crop(whole.withGeometry(stack), {{0, 0, plane}, {grid.size[0], grid.size[1], 1, 1, 1}});
    const Image taken = splits ? channelOf(slice, channel) : slice;
    next = std::ranges::copy(taken.bytes(), next).out;
  }
  return result;
}

}  // namespace

Geometry inCoordinates(const Geometry& grid, Coordinates coordinates) {
  if (coordinates == Coordinates::Stated || isFixedInPlace(grid)) return grid;
  const GridTags& tags = tagsOf(grid);
  if (coordinates == Coordinates::Itk || !tags.itk52) return itkFormOf(grid);
  return grid.size == tags.stated.value().size ? *tags.itk52 : leadingAxesOf(*tags.itk52, grid.dimension);
}

Source inCoordinates(const Source& image, Coordinates coordinates) {
  const Geometry &read = image.info().geometry, grid = inCoordinates(read, coordinates);
  const GridTags& tags = tagsOf(read);
  if (coordinates != Coordinates::Itk52 || isFixedInPlace(read) || tags.itk52Slices.empty())
    return image.withGeometry(grid);
  return Source(restacked(image, tags), image.name());
}

Vector unitsOf(const Geometry& grid) {
  const Geometry itk = itkFormOf(grid), stated = statedFormOf(grid);
  if (itk == stated) return Vector::Ones();
  // Exact where the units are, which an inverted matrix is not.
  Vector units;
  for (int row = 0; row < spaceAxes; ++row) {
    int axis = 0;
    directionOf(itk).row(row).cwiseAbs().maxCoeff(&axis);
    units[row] = stated.spacing[axis] / itk.spacing[axis];
  }
  return units;
}

Geometry withUnits(const Geometry& grid, const Vector& units, Coordinates coordinates) {
  GridTags tags = tagsOf(grid);
  const bool isStated = coordinates == Coordinates::Stated;
  tags.stated = isStated ? grid : mappedGrid(grid, scaling(units));
  if (!units.isOnes(0)) tags.itk = isStated ? mappedGrid(grid, scaling(units.cwiseInverse())) : grid;
  return withTags(grid, std::move(tags));
}

AffineMap mapBetween(const Geometry& from, const Geometry& to) {
  return from == to ? AffineMap{} : indexToWorld(to).after(worldToIndex(from));
}

Geometry mappedGrid(Geometry grid, const AffineMap& map) {
  const Matrix axes = directionOf(grid), mapped = map.linear * axes;
  const Vector origin = map(Vector(grid.origin.data()));
  for (int axis = 0; axis < std::min(grid.dimension, spaceAxes); ++axis) {
    const double stretch = mapped.col(axis).norm() / axes.col(axis).norm();
    grid.spacing[axis] *= stretch;
    grid.origin[axis] = origin[axis];
    for (int row = 0; row < spaceAxes; ++row) grid.direction[row][axis] = mapped(row, axis) / stretch + 0.0;
  }
  return grid;
}

bool hasScreenPixels(const Geometry& grid) {
  return hasPixelsOf(grid, 25.4 / 72) || hasPixelsOf(grid, 25.4 / 96);
}

bool hasDefaultPixels(const Geometry& grid) { return hasPixelsOf(grid, 1) || hasScreenPixels(grid); }

int sizedAxesOf(const Geometry& grid) {
  const GridTags& tags = tagsOf(grid);
  return tags.statesVoxelSize || !isAsRead(grid) ? maxAxes : tags.statesPixelSize ? 2 : 0;
}

bool isOutOfScale(const Geometry& model, const Geometry& image) {
  return sizedAxesOf(image) == 0 && mismatchOf(model, image) > largestMismatch;
}

Geometry inUnitsOf(const Geometry& model, const Geometry& image) {
  const Vector spacing = suggestedSpacing(model, image);
  Vector factors = Vector::Ones();
  for (int axis = sizedAxesOf(image); axis < spaceOf(model, image); ++axis) {
    if (spacing[axis] > 0) factors[axis] = spacing[axis] / image.spacing[axis];
  }
  return scaled(image, factors);
}

Geometry placedWith(const Geometry& model, const Geometry& image) {
  const int axes = spaceOf(model, image);
  if (!std::equal(model.size.begin(), model.size.begin() + axes, image.size.begin()))
    return inUnitsOf(model, image);
  Geometry placed = image;
  if (const int sized = sizedAxesOf(image); sized < axes) {
    const int first = isForPrint(model, image) ? 0 : sized;
    std::copy_n(model.spacing.begin() + first, axes - first, placed.spacing.begin() + first);
  } else if (!tagsOf(image).isGiven && !haveSameSpacing(model, image)) {
    if (isForPrint(model, image)) std::copy_n(model.spacing.begin(), axes, placed.spacing.begin());
    // One of the two has come through ITK.
    if (haveSameSpacing(itkFormOf(model), image)) placed = scaled(image, sharedUnitsOf(model, image));
    if (haveSameSpacing(model, itkFormOf(image))) placed = itkFormOf(image);
  }
  if (!lacksAxes(image) || !haveSameSpacing(model, placed)) return placed;
  for (int axis = 0; axis < axes; ++axis) {
    placed.origin[axis] = model.origin[axis];
    std::copy_n(model.direction[axis].begin(), axes, placed.direction[axis].begin());
  }
  // The leading axes of a volume may be seen edge-on.
  return std::abs(determinantOf(directionOf(placed))) > 0.5 ? placed : image;
}

std::string spacingText(const Geometry& grid) {
  return fmt::format("{:.4g}", fmt::join(std::span(grid.spacing).first(grid.dimension), " x "));
}

}  // namespace warpix
