#pragma once

#include "Common/IO/Points/Titles.h"

namespace warpix {

// What stands above a table's points, in any order: remarks, "point" or "index", the count, and titles.
struct TableHead {
  std::string_view body;              // what follows the last of these three
  std::string separators = ";,\t| ";  // that it may have, by preference
  std::optional<std::string_view> word{};
  std::optional<std::string_view> count{};
  std::optional<Titles> titles{};
  bool hasRowNames = false;
  std::vector<Cell> unitCells{};  // a row of them below the titles: one for each axis

  // From remarks, such as "# Units: µm".
  std::optional<std::string_view> unitRemark{};
  std::string space{};
  bool isFcsv = false;

  std::optional<std::string_view> rowOfNumbersAbove{};  // above the titles
};

TableHead headOf(std::string_view text, int dimension);

// Of "point" and "index". Nothing for another word.
std::optional<bool> meansIndices(std::string_view word);
std::optional<size_t> countIn(std::string_view word);

// Makes `row` the first of the text. Where that lacks the titles' separator, it gets the first that it has.
void splitBelowTitles(Row& row, std::string_view text, const TableHead& head);

}  // namespace warpix
