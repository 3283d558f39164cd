#include "Jobs/Register/PairPlacing.h"

#include <algorithm>
#include <cmath>

#include "Common/Image/Coordinates.h"
#include "Common/Image/ReadOptions.h"
#include "Common/Image/Regions.h"

namespace warpix {
namespace {

const Geometry& gridOf(const Source& image) { return image.info().geometry; }

// An initial transform may be an inverse.
Side sideIn(const FittedTransform& initial, Side side) {
  return side == Side::Fixed ? initial.resultSide() : initial.sourceSide();
}

// The usual ones, wherever the initial transform is as valid in those.
Coordinates coordinatesFor(const Source& fixed, const Source& moving, Coordinates usual,
                           const std::optional<FittedTransform>& initial) {
  if (!initial || initial->coordinates == usual) return usual;
  const auto suits = [&](Coordinates coordinates) {
    const auto keeps = [&](const Source& image, Side side) {
      const bool isRestacked =
          initial->coordinates == Coordinates::Itk52 && !tagsOf(gridOf(image)).itk52Slices.empty();
      return !isRestacked && inCoordinates(gridOf(image), coordinates) ==
                                 initial->asFitted(gridOf(image), sideIn(*initial, side));
    };
    return keeps(fixed, Side::Fixed) && keeps(moving, Side::Moving);
  };
  return suits(usual) ? usual : suits(Coordinates::Itk) ? Coordinates::Itk : initial->coordinates;
}

Geometry withAxesOf(const Geometry& image, const Geometry& mask) {
  const int fewer = std::min(image.dimension, mask.dimension);
  const Geometry& longer = image.dimension > fewer ? image : mask;
  if (fewer < 2 || leadingAxesOf(longer, fewer).size != longer.size) return mask;
  if (mask.dimension == fewer) return mask.size == image.size ? image : withFramesOf(mask, image);
  Geometry plane = leadingAxesOf(mask, fewer);
  // As in ITK, a slice that is seen edge-on loses its direction.
  return std::abs(determinantOf(directionOf(plane))) > 1e-6 ? plane : plane.withoutDirection();
}

}  // namespace

PairPlacing::PairPlacing(const Source& fixed, const Source& moving, Coordinates usual,
                         std::optional<FittedTransform> initial)
    : initial_(std::move(initial)),
      coordinates_(coordinatesFor(fixed, moving, usual, initial_)),
      fixed_(asFitted(fixed, Side::Fixed)),
      moving_(asFitted(moving, Side::Moving)) {
  warnOfCoordinates(fixed, fixed_, usual);
  if (!(moving == fixed)) warnOfCoordinates(moving, moving_, usual);
  if (coordinates_ != Coordinates::Stated) return;
  if (sizedAxesOf(gridOf(fixed_)) >= sizedAxesOf(gridOf(moving_)))
    shareUnits(fixed_, moving_);
  else
    shareUnits(moving_, fixed_);
}

Source PairPlacing::place(const Source& image, Side side) const {
  if (coordinates_ != Coordinates::Stated) return asFitted(image, side);
  return image.withGeometry(placedWith(gridOf(first(side)), gridOf(image)));
}

Source PairPlacing::placeMask(const Source& mask, const ReadOptions& reading, Side side) const {
  const Geometry& image = gridOf(first(side));
  const bool isAlike = gridOf(mask).dimension == image.dimension;
  Source placed = place(isAlike ? withOptions(mask, reading) : mask, side);
  return isAlike ? placed : placed.withGeometry(withAxesOf(image, gridOf(placed)));
}

Source PairPlacing::asFitted(const Source& image, Side side) const {
  Log silent;
  const bool isBound = initial_ && initial_->coordinates == coordinates_;
  return isBound ? initial_->asFitted(image, sideIn(*initial_, side), silent)
                 : inCoordinates(image, coordinates_);
}

void PairPlacing::warnOfCoordinates(const Source& read, const Source& placed, Coordinates usual) {
  const Geometry &stated = gridOf(read), &taken = gridOf(placed);
  if (taken == inCoordinates(stated, usual) && (usual == Coordinates::Stated || taken == stated)) return;
  if (taken == inCoordinates(stated, usual)) {
    warnings_.push_back(fmt::format(
        R"({} states voxels of {} mm. As in elastix they are taken as {}, and points and the parameters' lengths )"
        R"(count in those units. "warpix register" uses the stated size.)",
        read.name(), spacingText(stated), spacingText(taken)));
  } else {
    warnings_.push_back(fmt::format(
        "{} is placed as it was for the initial transform, with {} voxels of {}. Points and the parameters' "
        "lengths count in those units.",
        read.name(), taken.sizeText(), spacingText(taken)));
  }
}

void PairPlacing::shareUnits(const Source& model, Source& image) {
  const Geometry shared = inUnitsOf(gridOf(model), gridOf(image));
  const bool isShared = shared != gridOf(image);
  if (!isShared && !(isOutOfScale(gridOf(model), shared) && sizedAxesOf(gridOf(model)) > 0)) return;
  warnings_.push_back(fmt::format(
      "{} states no {}, and is taken to have voxels of {} mm, {} {}. If that is wrong, give its size with "
      "--fixed-voxel-size or --moving-voxel-size.",
      image.name(), sizedAxesOf(gridOf(image)) > 0 ? "slice spacing" : "voxel size", spacingText(shared),
      isShared ? "in the units of" : "far from the scale of", model.name()));
  image = image.withGeometry(shared);
}

}  // namespace warpix
