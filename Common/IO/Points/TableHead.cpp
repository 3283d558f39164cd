#include "Common/IO/Points/TableHead.h"

#include <algorithm>
#include <cmath>

#include "Common/Base/TextLines.h"
#include "Common/Base/Words.h"
#include "Common/IO/Points/Numbers.h"

namespace warpix {
namespace {

constexpr int mostRowsAbove = 1000;

ptrdiff_t numbersIn(const Row& row) {
  return std::ranges::count_if(row.cells, [](const Cell& cell) { return bool(numberOf(cell.content)); });
}

bool hasCoordinates(const Row& row, const Titles& titles, size_t shift) {
  return std::ranges::all_of(titles.axes,
                             [&](const auto& axis) { return bool(numberOf(row[axis.column + shift])); });
}

// R writes a name before each row, and no title for those.
bool startsWithRowName(const Row& row, const Titles& titles) {
  if (row.width() != titles.row.width() + 1 || !hasCoordinates(row, titles, 1)) return false;
  if (!hasCoordinates(row, titles, 0)) return true;
  if (row.cells[0].isQuoted() && !row.cells[titles.axes[0].column + 1].isQuoted())
    return titles.row.cells[0].isQuoted();
  // In "1,5,2,3" a comma may be a decimal one.
  const bool mayBeDecimal = row.separator == ',' && row.line.find('.') == std::string_view::npos;
  return titles.startsWithAxis() && row[0] == "1" && !mayBeDecimal;
}

class HeadReader {
 public:
  HeadReader(std::string_view text, int dimension) : head_{text}, dimension_(dimension) {}

  TableHead read() && {
    std::string_view rest = head_.body;
    for (int rows = 0; !rest.empty() && rows < mostRowsAbove; ++rows) {
      const std::optional<std::string_view> next = take(rest);
      if (!next) break;
      rest = *next;
    }
    if (head_.isFcsv && head_.space.empty()) head_.space = "ras";  // as before 3D Slicer named it
    if (!head_.titles) head_.rowOfNumbersAbove.reset();
    return std::move(head_);
  }

 private:
  // Gives what follows the first row, or nothing if the points start there.
  std::optional<std::string_view> take(std::string_view text) {
    Row row;
    splitBelowTitles(row, text, head_);
    if (takeTitles(text)) return head_.body;
    // Below the titles, "5,,," is a point without a place.
    const bool isLabelled =
        head_.titles && row.separator != blanks && row.cells.size() > 1 && !head_.titles->startsWithAxis();
    if (!head_.rowOfNumbersAbove && ((!isLabelled && takeWordAndCount(row)) || takeUnits(row)))
      return head_.body = row.rest;
    const bool isComment =
        isRemark(trimmed(row.line)) && !(head_.titles && hasCoordinates(row, *head_.titles, 0));
    if (isComment || std::max(numbersIn(row), numbersIn(firstRowOf(text, blanks))) < 2) {
      if (isComment || !isLabelled) noteRemark(row.line);
    } else if (head_.titles || head_.word || head_.count) {
      if (head_.titles) fitTitlesTo(row);
      return std::nullopt;
    } else if (!head_.rowOfNumbersAbove && numbersIn(row) >= dimension_) {
      head_.rowOfNumbersAbove = row.line;  // which is the first point, unless titles follow
    }
    return row.rest;
  }

  bool takeTitles(std::string_view text) {
    std::optional<Titles> titles = titlesIn(text, head_.separators, dimension_);
    if (!titles && !head_.titles && !head_.rowOfNumbersAbove) {
      titles = numberedTitlesIn(text, head_.separators, dimension_);
      // Below "point" or a count, 0 1 2 is a point.
      if (titles && (head_.word || head_.count) && numberOf(titles->row[0])) return false;
    }
    if (!titles) return false;
    const bool isComment = isRemark(text) && titles->row[0] != "#";
    const bool mayBeProse = titles->isVague || isComment || titles->row.separator == blanks;
    if (mayBeProse && head_.rowOfNumbersAbove) return false;
    if (head_.titles && !mayBeProse_ && (titles->isVague || isComment)) return false;
    if (titles->isVague && std::ssize(titles->axes) < dimension_ && numbersIn(rowAfter(*titles)) < 2)
      return false;
    mayBeProse_ = mayBeProse;
    if (!head_.word) head_.count.reset();  // that was a title, such as a year
    head_.unitCells.clear();
    head_.body = titles->row.rest;
    head_.titles = std::move(titles);
    return true;
  }

  static Row rowAfter(const Titles& titles) { return firstRowOf(titles.row.rest, titles.row.separator); }

  // "point", "point 2", "2" or "2 points"
  bool takeWordAndCount(const Row& row) {
    if (row.width() == 0 || head_.count) return false;
    const bool startsWithWord = !head_.word && meansIndices(row[0]).has_value();
    const size_t place = startsWithWord ? 1 : 0;
    const std::string_view next = numberPartOf(row[place]);
    const bool isAlone = row.width() == place + 1 || isRemark(row[place + 1]);
    const bool hasCount = countIn(next) && numbersIn(firstRowOf(row.line, blanks)) <= 1 &&
                          numbersIn(row) == 1 && (isAlone || (!head_.titles && !startsWithWord));
    if (startsWithWord && (hasCount || row.width() == 1 || isRemark(row[1]))) {
      head_.word = row[0];
    } else if (!hasCount) {
      return false;
    }
    if (hasCount) head_.count = next;
    return true;
  }

  bool takeUnits(const Row& row) {
    if (!head_.titles || head_.titles->axes.empty()) return false;
    std::vector<Cell> cells;
    for (const Titles::Axis& axis : head_.titles->axes) {
      if (cells.size() == 3 || !unitIn(row[axis.column])) break;
      cells.push_back(row.cells[axis.column]);
    }
    if (cells.size() < 2) return false;
    head_.unitCells = std::move(cells);
    return true;
  }

  void noteRemark(std::string_view line) {
    const std::string_view content = firstRowOf(line, '\n')[0];
    if (content.size() >= 5 && lowerCase(content).starts_with("sep="))
      head_.separators.insert(0, 1, content[4]);
    if (line.starts_with("sep=\t")) head_.separators.insert(0, 1, '\t');
    head_.isFcsv = head_.isFcsv || line.starts_with("# Markups") || line.starts_with("# Fiducial List");
    if (const std::string space = spaceIn(line); !space.empty()) head_.space = space;
    if (unitIn(line)) head_.unitRemark = line;
  }

  // A sentence such as "x and y are in mm" names no columns. It is dropped if nothing is lost by that.
  void fitTitlesTo(const Row& firstPoint) {
    const Titles& titles = *head_.titles;
    if (titles.axes.empty() || head_.isFcsv) return;
    head_.hasRowNames = startsWithRowName(firstPoint, titles);
    const bool fits = std::ssize(titles.axes) == dimension_ && hasCoordinates(firstPoint, titles, 0);
    const bool isOrdinary =
        titles.space.empty() && std::ranges::is_sorted(titles.axes, {}, &Titles::Axis::column) &&
        std::ranges::all_of(titles.axes,
                            [](const auto& axis) { return axis.unit.value_or(Unit{}) == Unit{}; });
    if (mayBeProse_ && isOrdinary && !fits && !head_.hasRowNames && firstPoint.width() < titles.row.width())
      head_.titles.reset();
  }

  TableHead head_;
  int dimension_;
  bool mayBeProse_ = false;
};

}  // namespace

TableHead headOf(std::string_view text, int dimension) { return HeadReader(text, dimension).read(); }

std::optional<bool> meansIndices(std::string_view word) {
  const std::string name = lowerCase(word);
  if (name == "point" || name == "points") return false;
  if (name == "index" || name == "indices") return true;
  return std::nullopt;
}

std::optional<size_t> countIn(std::string_view word) {
  const double count = numberIn(word).value_or(-1);
  if (count >= 0 && count < 1e15 && count == std::floor(count)) return static_cast<size_t>(count);
  return std::nullopt;
}

void splitBelowTitles(Row& row, std::string_view text, const TableHead& head) {
  if (head.titles) {
    row.split(text, head.titles->row.separator);
    // NumPy's titles may have blanks where its rows have commas.
    const bool isOneCell = row.cells.size() < 2 ||
                           (row.separator == blanks && row[0].ends_with(',') && !row.cells[0].isQuoted());
    if (!isOneCell) return;
  }
  for (const char separator : head.separators) {
    row.split(text, separator);
    if (row.cells.size() > 1) return;
  }
}

}  // namespace warpix
