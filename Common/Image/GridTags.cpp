#include "Common/Image/GridTags.h"

#include <algorithm>

#include "Common/Image/Regions.h"

namespace warpix {
namespace {

int sharedSpaceOf(const Geometry& a, const Geometry& b) { return std::min({a.dimension, b.dimension, 3}); }

// A grid that was cropped or edited since is no form of its file's.
bool isForm(const Geometry& grid, const std::optional<Geometry>& form) {
  if (!form) return false;
  const int axes = sharedSpaceOf(grid, *form);
  return leadingAxesOf(grid, axes) == leadingAxesOf(*form, axes);
}

Geometry inForm(Geometry grid, const std::optional<Geometry>& from, const std::optional<Geometry>& to) {
  if (!to || !isForm(grid, from)) return grid;
  const int axes = std::min(grid.dimension, to->dimension);
  for (int axis = 0; axis < axes; ++axis) {
    grid.spacing[axis] = to->spacing[axis];
    grid.origin[axis] = to->origin[axis];
    std::copy_n(to->direction[axis].begin(), axes, grid.direction[axis].begin());
  }
  return grid;
}

Geometry withAxesOf(Geometry grid, const Geometry& series) {
  for (int axis = grid.dimension; axis < series.dimension; ++axis) {
    grid.size[axis] = series.size[axis];
    grid.spacing[axis] = series.spacing[axis];
    grid.origin[axis] = series.origin[axis];
  }
  grid.dimension = series.dimension;
  return grid;
}

}  // namespace

const GridTags& tagsOf(const Geometry& grid) {
  static const GridTags none;
  return grid.tags ? *grid.tags : none;
}

Geometry withTags(Geometry grid, GridTags tags) {
  for (std::optional<Geometry>* form : {&tags.stated, &tags.itk, &tags.itk52}) {
    if (*form) (*form)->tags.reset();
  }
  grid.tags = std::make_shared<const GridTags>(std::move(tags));
  return grid;
}

Geometry tagged(const Geometry& stated, GridTags tags) {
  tags.stated = stated;
  if (tags.itk == stated) tags.itk.reset();
  return withTags(stated, std::move(tags));
}

Geometry statedFormOf(const Geometry& grid) { return inForm(grid, tagsOf(grid).itk, tagsOf(grid).stated); }

Geometry itkFormOf(const Geometry& grid) { return inForm(grid, tagsOf(grid).stated, tagsOf(grid).itk); }

bool isAsRead(const Geometry& grid) { return isForm(grid, tagsOf(grid).stated); }

Geometry withFramesOf(const Geometry& grid, const Geometry& series) {
  if (!grid.tags && !series.tags) return withAxesOf(grid, series);
  GridTags tags = tagsOf(grid);
  if (tagsOf(series).time || grid.dimension < series.dimension) tags.time = tagsOf(series).time;
  if (grid.dimension < series.dimension) {
    tags.itk = withAxesOf(itkFormOf(grid), itkFormOf(series));
    tags.stated = withAxesOf(statedFormOf(grid), statedFormOf(series));
    if (tags.itk == tags.stated) tags.itk.reset();
  }
  return withTags(withAxesOf(grid, series), std::move(tags));
}

}  // namespace warpix
