#pragma once

// What a table's titles say: which columns hold the coordinates, in which unit and along which axes.

#include <algorithm>
#include <optional>

#include "Common/IO/Points/Cells.h"

namespace warpix {

struct Unit {
  double size = 1;  // in mm, or in seconds
  bool isVoxel = false;

  bool operator==(const Unit&) const = default;
};

// For a text that is nothing but a unit, as "µm", "(px)" and "Units: nm" are.
std::optional<Unit> unitIn(std::string_view text);
// "ras", "lps" or another such code, for a text such as "# CoordinateSystem = RAS". Else empty.
std::string spaceIn(std::string_view text);

struct Titles {
  struct Axis {
    size_t column;
    std::optional<Unit> unit{};
  };

  Row row;
  std::vector<Axis> axes{};  // from x on, and at most as many as were asked for
  std::string space{};       // as from spaceIn()
  std::optional<size_t> labelColumn{}, unitColumn{}, frameColumn{};
  std::string fault{};      // why they cannot be used
  bool isVague = false;     // as "Size x" is, and a sentence with an x and a y
  bool isNumbered = false;  // as pandas and R title columns that have no names
  bool isFijis = false;
  bool countsSlices = false;  // z is the number of a slice, from 1
  bool hasMoreAxes = false;

  bool startsWithAxis() const { return std::ranges::count(axes, size_t{0}, &Axis::column) > 0; }
};

// The first row of the text as titles: without the mark of a comment, and with "x (mm)" in one cell.
Row titleRowOf(std::string_view text, char separator);

// Nothing unless the first row of the text names at least x and y, under one of the separators.
std::optional<Titles> titlesIn(std::string_view text, std::string_view separators, int dimension);
// Nothing unless it is 0,1,2 or V1,V2,V3. They have no axes if there are too many.
std::optional<Titles> numberedTitlesIn(std::string_view text, std::string_view separators, int dimension);

// With this unit for each word such as "px".
std::string withWorldUnit(std::string_view text, std::string_view unit);
// What the title of a column of voxels becomes, once that holds world coordinates in this unit.
std::string worldTitle(const Cell& title, int axis, std::string_view unit, char separator);

}  // namespace warpix
