#pragma once

// What a single row of a text point file may be.

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "Common/Image/Space.h"

namespace warpix {

using Cells = std::vector<std::string>;

// Removes a line from the text, or several where a quoted cell holds line breaks, and counts them.
std::string takeRow(std::string_view& text, int& lines);
// A semicolon, a comma, or else ' ' for any run of blanks.
char separatorOf(std::string_view line);
// Trimmed and unquoted, without a comment and without empty cells at the end.
Cells cellsOf(std::string_view line, char separator);

// As "1.5" does, but also "1,5", "-x" and "(2)".
bool startsLikeANumber(std::string_view cell);

enum class Coordinates { World, Indices };

// For the words "point" and "index".
std::optional<Coordinates> coordinatesNamed(std::string_view word);

// A row of names, such as "label,x,y,z".
struct ColumnNames {
  char separator;
  size_t count;
  std::array<std::optional<size_t>, spaceAxes> columnOfAxis{};
  Coordinates coordinates = Coordinates::World;
  bool isRas = false;
  bool repeatsAnAxis = false;
};

// Nothing unless the line names at least the first two axes.
std::optional<ColumnNames> columnNamesIn(std::string_view line);

}  // namespace warpix
