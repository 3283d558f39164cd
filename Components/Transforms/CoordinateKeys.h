#pragma once

// The keys by which a transform file says how its images were read. elastix passes over them.

#include "Common/Image/GridTags.h"
#include "Common/Parameters/ParameterMap.h"

namespace warpix {

// Nothing for a file of elastix, or of a warpix that did not record them.
std::optional<Coordinates> coordinatesIn(const ParameterMap& keys);

// Writes nothing for Coordinates::Itk52.
void writeCoordinateKeys(ParameterMap& keys, Coordinates coordinates, const Geometry& fixed,
                         const std::optional<Geometry>& moving);

// The grid of the file's Size, Spacing, Origin and Direction, with the tags that the other keys give it.
Geometry fixedGridIn(const ParameterMap& keys, int dimension, Coordinates coordinates);
std::optional<Geometry> movingGridIn(const ParameterMap& keys, int dimension, Coordinates coordinates);

}  // namespace warpix
