// Grids, with what their files say of them.

#include <nanobind/stl/array.h>
#include <nanobind/stl/tuple.h>

#include "Bindings/Python/Native/Module.h"
#include "Common/IO/VoxelSize.h"
#include "Common/Image/GridTags.h"
#include "warpix/ReadOptions.h"

namespace warpix::python {
namespace {

using Grid = std::optional<Geometry>;
using Forms = std::tuple<int, int, std::optional<std::array<double, 12>>, bool>;
using Time = std::pair<int, std::optional<double>>;
// Plain values, for pickle.
using PackedTags = std::tuple<bool, bool, bool, bool, Grid, Grid, Grid, std::vector<std::pair<int64_t, int>>,
                              std::optional<Forms>, std::optional<Time>>;

std::optional<Forms> formsOf(const GridTags& tags) {
  if (!tags.forms) return std::nullopt;
  return Forms{tags.forms->qformCode, tags.forms->sformCode, tags.forms->toOther, tags.forms->followsQform};
}

std::optional<Time> timeOf(const GridTags& tags) {
  return tags.time ? std::optional(Time{tags.time->axis, tags.time->secondsPerUnit}) : std::nullopt;
}

void makeTags(GridTags* tags, const std::optional<Forms>& forms, const std::optional<Time>& time) {
  new (tags) GridTags;
  if (forms) tags->forms = std::make_from_tuple<NiftiForms>(*forms);
  if (time) tags->time = {time->first, time->second};
}

PackedTags packTags(const GridTags& tags) {
  std::vector<std::pair<int64_t, int>> slices;
  slices.reserve(tags.itk52Slices.size());
  for (const auto& [plane, channel] : tags.itk52Slices) slices.emplace_back(plane, channel);
  return {tags.statesVoxelSize, tags.statesPixelSize,
          tags.statesAxes,      tags.isGiven,
          tags.stated,          tags.itk,
          tags.itk52,           slices,
          formsOf(tags),        timeOf(tags)};
}

void unpackTags(GridTags& tags, const PackedTags& packed) {
  const auto& [statesVoxelSize, statesPixelSize, statesAxes, isGiven, stated, itk, itk52, slices, forms,
               time] = packed;
  makeTags(&tags, forms, time);
  tags = {statesVoxelSize, statesPixelSize, statesAxes, isGiven, stated, itk, itk52, {},
          tags.forms,      tags.time};
  for (const auto& [plane, channel] : slices) tags.itk52Slices.push_back({plane, channel});
}

template <class Values>
auto used(const Values& values, const Geometry& grid) {
  return std::vector(values.begin(), values.begin() + grid.dimension);
}

// The package has checked the lengths and the values.
void makeGrid(Geometry* grid, const std::vector<int64_t>& size, const std::vector<double>& spacing,
              const std::vector<double>& origin, const std::vector<std::vector<double>>& direction,
              const std::optional<GridTags>& tags) {
  new (grid) Geometry{.dimension = static_cast<int>(size.size())};
  for (size_t axis = 0; axis < size.size(); ++axis) {
    grid->size.at(axis) = size[axis];
    grid->spacing[axis] = spacing.at(axis);
    grid->origin[axis] = origin.at(axis);
    for (size_t row = 0; row < size.size(); ++row) grid->direction.at(row)[axis] = direction.at(row).at(axis);
  }
  if (tags) *grid = withTags(*grid, *tags);
}

}  // namespace

void addGrids(nb::module_& module) {
  nb::class_<GridTags>(module, "Tags")
      .def("__init__", makeTags, "forms"_a.none(), "time"_a.none())
      .def_prop_ro("forms", formsOf)
      .def_prop_ro("time", timeOf)
      .def("__getstate__", packTags)
      .def("__setstate__", unpackTags);

  nb::class_<Geometry>(module, "Grid")
      .def("__init__", makeGrid, "size"_a, "spacing"_a, "origin"_a, "direction"_a, "tags"_a = nb::none())
      .def("unplaced",
           [](const Geometry& grid) { return tagged(grid, {.statesVoxelSize = false, .statesAxes = false}); })
      .def_prop_ro("tags",
                   [](const Geometry& grid) { return grid.tags ? std::optional(*grid.tags) : std::nullopt; })
      .def_prop_ro("size", [](const Geometry& grid) { return used(grid.size, grid); })
      .def_prop_ro("spacing", [](const Geometry& grid) { return used(grid.spacing, grid); })
      .def_prop_ro("origin", [](const Geometry& grid) { return used(grid.origin, grid); })
      .def_prop_ro("direction", [](const Geometry& grid) {
        std::vector<std::vector<double>> rows;
        for (const PerAxis& row : used(grid.direction, grid)) rows.push_back(used(row, grid));
        return rows;
      });

  nb::class_<ReadOptions>(module, "ReadOptions")
      .def(nb::init<std::optional<int>, std::vector<double>, std::string, std::optional<bool>>(),
           "channel"_a = nb::none(), "voxel_size"_a = std::vector<double>{}, "orientation"_a = "",
           "labels"_a = nb::none());
  module.def(
      "parse_voxel_size", [](const std::string& text) { return parseVoxelSize(text); }, "text"_a);
}

}  // namespace warpix::python
