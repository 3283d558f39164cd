#pragma once

// The rows of a table as views of its text, so that a writer can replace single cells.

#include <string>
#include <string_view>
#include <vector>

namespace warpix {

// Stands for any run of blanks.
constexpr char blanks = ' ';

// Both are without the blanks around them.
struct Cell {
  std::string_view typed{};
  std::string_view content{};  // within the quotation marks

  bool isQuoted() const { return typed.size() != content.size(); }
  std::string text() const;  // with escaped quotation marks made plain
};

struct Row {
  std::string_view line{};  // several, where a quoted cell holds line breaks
  std::string_view rest{};  // after its line end
  char separator = blanks;
  std::vector<Cell> cells{};

  // Becomes the first row of the text.
  void split(std::string_view text, char newSeparator);

  // Empty beyond the last cell.
  std::string_view operator[](size_t column) const {
    return column < cells.size() ? cells[column].content : std::string_view();
  }
  // Without the empty cells at the end.
  size_t width() const;
};

Row firstRowOf(std::string_view text, char separator);

std::string quotedIfNeeded(std::string_view text, char separator);

// Users' text, which no spreadsheet takes for a formula or for several cells, whatever separator it assumes.
std::string textCellOf(std::string_view text);

// `list` has each word between blanks.
bool isAmong(std::string_view word, std::string_view list);

}  // namespace warpix
