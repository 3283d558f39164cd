#pragma once

// A text file with one point a row, which is written again with only its coordinates changed.

#include <memory>

#include "Common/IO/Points/Titles.h"
#include "Common/IO/SavedText.h"
#include "Common/Image/Space.h"

namespace warpix {

// All views are of the saved text.
struct Table {
  struct Edit {
    std::string_view place;
    std::string text;
  };

  std::shared_ptr<const SavedText> saved;
  std::string_view text{};  // without rows beyond the announced count
  std::optional<Titles> titles{};
  char separator = blanks;
  char decimalMark = '.';
  bool hasRowNames = false;  // R gives their column no title
  bool isFcsv = false;
  bool isList = false;  // elastix's, which has a first word or a count, and no titles

  // One for each axis of each point. Those of a point without a place are empty.
  std::vector<std::string_view> coordinates{};
  std::vector<Cell> labels{};  // one for each point
  // A point is scale * numbers + offset.
  Vector scale = Vector::Ones(), offset = Vector::Zero();
  // These make a table of voxels say that it holds world coordinates. They are in the text's order.
  std::vector<Edit> retitling{};
};

// `points` are of the kind that the table had, unless it is retitled.
std::string tableText(const Table& table, const std::vector<Vector>& points, int dimension, bool retitles,
                      char separator);

}  // namespace warpix
