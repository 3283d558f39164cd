#pragma once

// ITK's transforms and fields cannot record coordinates, and so are always in those that files state.

#include "Components/Registrations/FittedTransform.h"

namespace warpix {

inline bool recordsUnits(const FittedTransform& transform) {
  return transform.coordinates == Coordinates::Stated ||
         (transform.coordinates == Coordinates::Itk && transform.movingGrid.has_value());
}

// From the coordinates that the transform was fitted in to the stated ones, for an image as it was read.
// Nothing if ITK took its channels or frames for slices.
std::optional<AffineMap> toStatedBy(const FittedTransform& transform, const Geometry& image, Side side);
// The same from what the transform records. The identity if that is nothing.
AffineMap recordedToStated(const FittedTransform& transform, Side side);

FittedTransform inStatedCoordinates(const FittedTransform& transform, const AffineMap& fixedToStated,
                                    const AffineMap& movingToStated);

// The same map between the images with their true directions. Throws Error if it does not know those.
FittedTransform heedingDirections(const FittedTransform& transform, Log& log);
// That, in the stated coordinates as far as the transform records them.
FittedTransform inStatedWorld(const FittedTransform& transform, Log& log);

}  // namespace warpix
