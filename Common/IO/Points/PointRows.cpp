#include "Common/IO/Points/PointRows.h"

#include <algorithm>
#include <boost/token_functions.hpp>

#include "Common/Base/TextLines.h"
#include "Common/Base/Words.h"

namespace warpix {
namespace {

constexpr size_t npos = std::string_view::npos;

std::string_view withoutComment(std::string_view line) {
  return trimmed(line.substr(0, std::min(line.find("//"), line.find(" #"))));
}

// The runs of letters, in lower case and each between blanks: "Pos_X (mm)" gives " pos x  mm  ".
std::string wordsOf(std::string_view name) {
  std::string words = lowerCase(name);
  std::ranges::replace_if(
      words, [](char letter) { return letter < 'a' || letter > 'z'; }, ' ');
  return ' ' + words + ' ';
}

bool namesVoxels(std::string_view words) {
  constexpr std::array names{" index ", " idx ", " voxel", " vox ", " pixel", " px "};
  return std::ranges::any_of(names, [&](const char* name) { return words.find(name) != npos; });
}

// `letters` has the name of each axis. A name that is the bare letter wins over one that holds it.
std::optional<ColumnNames> columnsNamed(std::string_view letters, const Cells& cells, char separator) {
  ColumnNames names{separator, cells.size()};
  for (int axis = 0; axis < spaceAxes; ++axis) {
    const std::string letter{' ', letters[axis], ' '};
    std::vector<size_t> bare, holding;
    for (size_t column = 0; column < cells.size(); ++column) {
      const std::string words = wordsOf(cells[column]);
      if (words.find(letter) != npos) (words == letter ? bare : holding).push_back(column);
    }
    const std::vector<size_t>& columns = bare.empty() ? holding : bare;
    if (columns.empty()) continue;
    names.columnOfAxis[axis] = columns.front();
    names.repeatsAnAxis = names.repeatsAnAxis || (axis < 3 && columns.size() > 1);  // "T1 x" names no time
    if (letters[0] == 'i' || namesVoxels(wordsOf(cells[columns.front()])))
      names.coordinates = Coordinates::Indices;
  }
  names.isRas = letters[0] == 'r';
  const auto& columns = names.columnOfAxis;
  return columns[0] && columns[1] && columns[0] != columns[1] ? std::optional(names) : std::nullopt;
}

}  // namespace

std::string takeRow(std::string_view& text, int& lines) {
  std::string row = withPlainMarks(takeLine(text));
  const size_t mark = row.rfind('"');
  const bool startsACell = mark == 0 || (mark != npos && row.find_first_of(",;\t", mark - 1) == mark - 1);
  bool isOpen = startsACell && !isRemark(row) && std::ranges::count(row, '"') % 2 == 1;
  for (++lines; isOpen && text.find('"') != npos; ++lines) {
    const std::string line = withPlainMarks(takeLine(text));
    isOpen = std::ranges::count(line, '"') % 2 == 0;
    row += ' ' + line;
  }
  return row;
}

char separatorOf(std::string_view line) {
  line = withoutComment(line);
  if (line.find(';') != npos) return ';';
  if (line.find(',') == npos) return ' ';
  // Where blanks separate numbers, a comma is a decimal one or part of a remark.
  for (const std::string_view cell : cellsOf(line, ',')) {
    Words words(cell);
    if (startsLikeANumber(words.next()) && startsLikeANumber(words.next())) return ' ';
  }
  return ',';
}

Cells cellsOf(std::string_view line, char separator) {
  boost::escaped_list_separator<char> takeCell("", separator == ' ' ? " \t\v\f" : std::string{separator},
                                               "\"");
  Cells cells;
  std::string cell;
  for (auto rest = line.begin(); rest != line.end();) {
    const std::string_view typed(rest, line.end());  // with its quotation marks
    if (separator == ' ' && (typed.starts_with("//") || typed.starts_with('#'))) break;
    takeCell(rest, line.end(), cell);
    if (separator != ' ' || !isBlank(typed[0])) cells.emplace_back(withoutComment(cell));
  }
  while (!cells.empty() && cells.back().empty()) cells.pop_back();
  return cells;
}

bool startsLikeANumber(std::string_view cell) {
  const std::string plain = withPlainMarks(cell.substr(0, 16));
  const size_t start = plain.find_first_not_of("([+-.,");
  return start != npos && (isDigit(plain[start]) || numberIn(cell));
}

std::optional<Coordinates> coordinatesNamed(std::string_view word) {
  const std::string name = lowerCase(word);
  if (name == "point" || name == "points") return Coordinates::World;
  if (name == "index" || name == "indices") return Coordinates::Indices;
  return std::nullopt;
}

std::optional<ColumnNames> columnNamesIn(std::string_view line) {
  // NumPy and 3D Slicer put the names in a comment.
  line.remove_prefix(std::min(line.find_first_not_of("#%/ "), line.size()));
  if (line.starts_with("columns =")) line.remove_prefix(line.find('=') + 1);
  char separator = separatorOf(line);
  if (separator == ' ' && trimmed(line).find('\t') != npos) separator = '\t';
  Cells cells = cellsOf(line, separator);
  if (std::ranges::any_of(cells, startsLikeANumber)) return std::nullopt;
  if (separator == ' ')  // units, as in "x (mm) y (mm)"
    std::erase_if(cells,
                  [](std::string_view cell) { return cell.starts_with('(') || cell.starts_with('['); });
  for (const char* letters : {"xyzt", "lpst", "rast", "ijkt"}) {
    if (auto names = columnsNamed(letters, cells, separator)) return names;
  }
  return std::nullopt;
}

}  // namespace warpix
