#include "Jobs/Series/MotionTable.h"

#include <fmt/format.h>

#include <algorithm>

#include "Common/Base/Error.h"
#include "Common/Base/Words.h"
#include "Common/IO/Points/Cells.h"
#include "Common/IO/TextFile.h"

namespace warpix {
namespace {

constexpr std::string_view absent = "n/a";  // as in BIDS

// A row is one line, for the tools that read BIDS tables.
std::string cellOf(std::string name) {
  std::ranges::replace_if(
      name, [](unsigned char letter) { return letter < ' '; }, ' ');
  return textCellOf(name);
}

}  // namespace

std::string textOf(const MotionTable& table) {
  std::string text = "frame";
  for (const MotionColumn& column : table.columns) text += '\t' + column.title;
  text += table.files.empty() ? "\tverdict\n" : "\tverdict\tfile\n";
  for (size_t frame = 0; frame < table.verdicts.size(); ++frame) {
    text += std::to_string(frame);
    for (const MotionColumn& column : table.columns) {
      const double value = column.values[frame] + 0.0;  // without the sign of -0
      text += std::isnan(value) ? fmt::format("\t{}", absent) : fmt::format("\t{:.8g}", value);
    }
    text +=
        '\t' + table.verdicts[frame] + (table.files.empty() ? "" : '\t' + cellOf(table.files[frame])) + '\n';
  }
  return text;
}

MotionTable readMotionTable(const std::filesystem::path& path) {
  const std::string text = readTextFile(path);
  const Row head = firstRowOf(text, '\t');
  std::vector<Row> rows;
  for (std::string_view rest = head.rest; !rest.empty();) {
    rest = rows.emplace_back(firstRowOf(rest, '\t')).rest;
    if (rows.back().width() == 0) rows.pop_back();
  }
  MotionTable table;
  for (size_t column = 0; column < head.width(); ++column) {
    const std::string title = head.cells[column].text();
    std::vector<std::string> cells;
    cells.reserve(rows.size());
    for (const Row& row : rows) cells.push_back(column < row.cells.size() ? row.cells[column].text() : "");
    if (title == "verdict" || title == "file") {
      (title == "file" ? table.files : table.verdicts) = cells;
    } else if (title != "frame") {
      std::vector<double>& values = table.columns.emplace_back(MotionColumn{title}).values;
      for (const std::string& cell : cells) values.push_back(numberIn(cell).value_or(NAN));
    }
  }
  const auto has = [&](const char* title) {
    return std::ranges::count(table.columns, title, &MotionColumn::title) > 0;
  };
  if (table.verdicts.size() < 2 || !has("framewise_displacement") || !has("score"))
    throw Error("{} is no longer as warpix wrote it. Restore it, or align the series again.", path.string());
  return table;
}

}  // namespace warpix
