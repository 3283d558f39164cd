#pragma once

// Images in the coordinates of a transform, and beside the images that they belong with.

#include "Common/Image/GridTags.h"
#include "Common/Image/Source.h"
#include "Common/Image/Space.h"

namespace warpix {

// Only what is as it was read can change. In Coordinates::Itk52 that may change the size too.
Geometry inCoordinates(const Geometry& grid, Coordinates coordinates);
Source inCoordinates(const Source& image, Coordinates coordinates);

// Millimetres, or seconds, for each of ITK's units along the axes of the world.
Vector unitsOf(const Geometry& grid);
// A grid of these coordinates that knows its other form.
Geometry withUnits(const Geometry& grid, const Vector& units, Coordinates coordinates);

// Takes each voxel's place on one grid to its place on the other.
AffineMap mapBetween(const Geometry& from, const Geometry& to);
Geometry mappedGrid(Geometry grid, const AffineMap& map);

// 72 or 96 dpi, which programs write where they know no size.
bool hasScreenPixels(const Geometry& grid);
// Those, or pixels of 1.
bool hasDefaultPixels(const Geometry& grid);
// The number of leading axes whose spacing the file states.
int sizedAxesOf(const Geometry& grid);
// Whether an image without a pixel size is many times as large or as small as the model.
bool isOutOfScale(const Geometry& model, const Geometry& image);

// Programs that pass over a file's units save its masks and its partners without them. So an image without
// a voxel size counts in the model's units, and a picture's unit is its voxel.
Geometry inUnitsOf(const Geometry& model, const Geometry& image);
// The same for an image of the model's own scene. With as many voxels, it also takes what else it lacks.
Geometry placedWith(const Geometry& model, const Geometry& image);

// Such as "0.5 x 0.5 x 2".
std::string spacingText(const Geometry& grid);

}  // namespace warpix
