#include <algorithm>
#include <cmath>
#include <utility>

#include "Common/Base/Error.h"
#include "Common/Base/TextLines.h"
#include "Common/Base/Words.h"
#include "Common/IO/Points/Numbers.h"
#include "Common/IO/Points/PointFile.h"
#include "Common/IO/Points/TableHead.h"

namespace warpix {
namespace {

constexpr double largestCoordinate = 1e18;
constexpr auto numberAdvice = "Write a finite number in each cell, with the same decimal mark throughout.";

// elastix's own form leaves the layout free. Nothing unless the numbers add up exactly.
std::optional<PointFile> parseFreeLayout(std::string_view text, int dimension) {
  Words words(text);
  std::string_view word = words.next();
  const std::optional<bool> holdsIndices = meansIndices(word);
  if (holdsIndices.has_value()) word = words.next();
  const std::optional<size_t> count = countIn(word);
  std::string_view after = text.substr(words.end());
  if (!count || (!holdsIndices.has_value() && !trimmed(takeLine(after)).empty())) return std::nullopt;
  PointFile file{.dimension = dimension, .holdsIndices = holdsIndices.value_or(true)};
  while (file.points.size() < *count) {
    Vector& point = file.points.emplace_back(Vector::Zero());
    for (int axis = 0; axis < dimension; ++axis) point[axis] = numberIn(words.next()).value_or(INFINITY);
    if (!point.head(dimension).array().isNaN().all() && !(point.array().abs() <= largestCoordinate).all())
      return std::nullopt;
  }
  return words.next().empty() ? std::optional(std::move(file)) : std::nullopt;
}

class TableReader {
 public:
  TableReader(std::shared_ptr<const SavedText> saved, const PointReading& reading, Log& log)
      : table_{std::move(saved)},
        reading_(reading),
        dimension_(reading.dimension),
        log_(log),
        head_(headOf(table_.saved->text, dimension_)),
        count_(head_.count ? countIn(*head_.count) : std::nullopt),
        isTitled_(head_.titles && !head_.titles->axes.empty()) {}

  PointFile read() && {
    table_.text = table_.saved->text;
    if (isTitled_) checkTitles();
    for (std::string_view rest = head_.body; !rest.empty() && rest.data() < table_.text.end();
         rest = row_.rest)
      isTitled_ ? takeTitledRow(rest) : takeUntitledRow(rest);
    checkCount();
    if (note_) warn(*note_, "the line holds no point.");
    settleDecimalMark();
    table_.titles = head_.titles;
    table_.hasRowNames = head_.hasRowNames;
    table_.isFcsv = head_.isFcsv;
    table_.isList = !isTitled_ && (head_.word || head_.count);
    settleMeaning();
    for (Vector& point : file_.points) point = point.cwiseProduct(table_.scale) + table_.offset;
    file_.form = std::move(table_);
    return std::move(file_);
  }

 private:
  void checkTitles() const {
    const Titles& titles = *head_.titles;
    const std::string_view line = titles.row.line;
    if (!titles.fault.empty()) reject(line, titles.fault);
    if (std::ssize(titles.axes) < dimension_) {
      reject(line, fmt::format("the transform is {}-D, and the line names too few axes. Name the columns {}.",
                               dimension_, std::string_view("x, y, z, t").substr(0, 3 * dimension_ - 2)));
    }
    if (titles.hasMoreAxes)
      warn(line, fmt::format("the transform is {}-D, so the further axis is not mapped.", dimension_));
    if (head_.rowOfNumbersAbove)
      warn(*head_.rowOfNumbersAbove, "the line stands above the titles, and is not taken as a point.");
  }

  void takeTitledRow(std::string_view text) {
    splitBelowTitles(row_, text, head_);
    if (row_.width() == 0) return;
    const Titles& titles = *head_.titles;
    const size_t shift = head_.hasRowNames ? 1 : 0;
    int numbers = 0, absent = 0, withDigits = 0;
    for (int axis = 0; axis < dimension_; ++axis) {
      cells_[axis] = row_[titles.axes[axis].column + shift];
      numbers_[axis] = numberOf(cells_[axis]);
      if (numbers_[axis]) {
        ++numbers;
      } else {
        absent += marksAbsence(cells_[axis]) ? 1 : 0;
        withDigits += std::ranges::any_of(cells_[axis], isDigit) ? 1 : 0;
      }
    }
    // A label may start as a comment does. Then the row has its coordinates in their places.
    if (isRemark(row_.cells[0].typed) && !marksAbsence(row_[0])) {
      const bool startsWithLabel = shift > 0 || !titles.startsWithAxis();
      const bool isLabelled =
          row_.separator == blanks
              ? numbers == dimension_ && row_.width() == titles.row.width() + shift &&
                    row_[0].find_first_not_of("#%/") != std::string_view::npos
              : numbers == dimension_ || (numbers + absent > 0 && row_.cells.size() >= titles.row.width());
      if (!startsWithLabel || !isLabelled) return;
    }
    // A sentence has none of the table's separators.
    const bool isSentence = row_.separator == blanks && titles.row.separator != blanks &&
                            numbers < dimension_ && absent < dimension_ && numbersOfRow().second < 2 &&
                            !startsLikeANumber(row_[0]);
    if (isSentence || (numbers == 0 && takeRepeatedTitles())) return;
    const Cell label = titledLabel();
    if (numbers == 0 && withDigits < 2) {
      // Words above the first point belong to the titles, and a single cell is a note.
      const bool hasWords = absent == 0 && !(cells_[0].empty() && cells_[1].empty());
      if (row_.cells.size() > 1 && !(hasWords && file_.points.empty()))
        takePlaceless(label, absent == dimension_);
      return;
    }
    checkWidth(shift);
    if (titles.unitColumn) takeUnitCell(*titles.unitColumn + shift);
    takePoint(label);
    if (reading_.frameCount) takeFrame(row_[titles.frameColumn.value() + shift]);
  }

  void takeFrame(std::string_view cell) {
    if (file_.frames.size() == file_.points.size()) return;  // the row was past the count
    const Number number = numberOf(cell);
    const double frame = number.withPoint.value_or(number.withComma.value_or(-1));
    const int64_t count = reading_.frameCount.value();
    if (!(frame >= 0 && frame < static_cast<double>(count) && frame == std::floor(frame))) {
      reject(row_.line, fmt::format("the series has no frame {}. Count the frames from 0 to {}.",
                                    quotedWord(cell), count - 1));
    }
    file_.frames.push_back(static_cast<int64_t>(frame));
  }

  Cell titledLabel() const {
    const Titles& titles = *head_.titles;
    const size_t shift = head_.hasRowNames ? 1 : 0;
    const size_t column = titles.labelColumn ? *titles.labelColumn + shift : 0;
    const bool isAxis =
        std::ranges::any_of(titles.axes, [&](const auto& axis) { return axis.column + shift == column; });
    return isAxis || column >= row_.cells.size() ? Cell{} : row_.cells[column];
  }

  // Joined tables have them.
  bool takeRepeatedTitles() {
    const Titles& titles = *head_.titles;
    if (std::ranges::all_of(titles.axes,
                            [&](const auto& axis) { return row_[axis.column] == titles.row[axis.column]; })) {
      repeatedTitles_.push_back(row_);
      return true;
    }
    if (std::ranges::all_of(cells_.begin(), cells_.begin() + 2,
                            [](auto cell) { return cell.empty() || marksAbsence(cell); }))
      return false;
    if (const auto other = titlesIn(row_.line, {&row_.separator, 1}, dimension_); other && !other->isVague)
      reject(row_.line, "the line starts a table with other titles. Give each table a file of its own.");
    return false;
  }

  // A separator too many moves the coordinates into other columns.
  void checkWidth(size_t shift) const {
    const Titles& titles = *head_.titles;
    const size_t width = titles.row.cells.size() + shift;
    const size_t last = std::ranges::max(titles.axes, {}, &Titles::Axis::column).column + shift;
    // 3D Slicer 5 writes two columns more than it names.
    const bool isTooWide = !head_.isFcsv && row_.width() > width && !isRemark(row_[width]) &&
                           (startsLikeANumber(row_[width]) || numberOf(row_[last + 1]));
    if (!isTooWide) return;
    reject(row_.line,
           fmt::format("the line has {} values, but only {} columns are named. Give each column a title, "
                       "and put quotation marks around a cell that holds the separator.",
                       row_.width(), titles.row.cells.size()));
  }

  void takeUnitCell(size_t column) {
    const bool isAsAbove = !unitCells_.empty() && row_[column] == unitCells_[0];
    if (!isAsAbove && !unitIn(row_[column])) return;
    if (!isAsAbove && !unitCells_.empty() && unitIn(row_[column]) != unitIn(unitCells_[0])) {
      reject(row_.line,
             fmt::format("the unit {} is not that of the rows above. Convert the rows to one unit.",
                         quotedWord(row_[column])));
    }
    unitCells_.push_back(row_[column]);
  }

  // A label may stand before the numbers, and any text after them.
  void takeUntitledRow(std::string_view text) {
    size_t most = 0;
    bool isLikeAPoint = false;
    std::string_view line = text;
    line = trimmed(takeLine(line));
    for (const char separator : head_.separators) {
      if (separator != blanks && !line.starts_with('"') && line.find(separator) == std::string_view::npos)
        continue;
      row_.split(text, separator);
      const auto [first, count] = numbersOfRow();
      if (isRemark(line) && !marksAbsence(row_[0]) && !(first == 1 && startsWithMarkedLabel())) continue;
      const auto startsAsOne = [](const Cell& cell) { return startsLikeANumber(cell.content); };
      most = std::max(most, count);
      if (std::cmp_not_equal(count, dimension_)) {
        isLikeAPoint =
            isLikeAPoint || count >= 2 || std::ranges::count_if(row_.cells, startsAsOne) >= dimension_;
        continue;
      }
      for (int axis = 0; axis < dimension_; ++axis)
        numbers_[axis] = numberOf(cells_[axis] = row_[first + axis]);
      const std::string_view words(row_.cells[0].typed.data(),
                                   row_.cells[std::max<size_t>(first, 1) - 1].typed.end());
      const Cell label = first == 0                         ? Cell{}
                         : separator == blanks && first > 1 ? Cell{words, words}
                                                            : row_.cells[0];
      if (std::ranges::all_of(cells_.begin(), cells_.begin() + dimension_, marksAbsence))
        return takePlaceless(label, true);
      return takePoint(label);
    }
    if (isRemark(line) || line.find_first_not_of(",; \t\"") == std::string_view::npos) return;
    if (isLikeAPoint || startsLikeANumber(line)) {
      reject(line,
             fmt::format(
                 "the line has {} values, but the transform is {}-D. Give {} coordinates for each point, "
                 "or name the columns in a first row.",
                 most, dimension_, dimension_));
    }
    if (!note_) note_ = line;
    const bool hasCells = table_.separator != blanks && line.find(table_.separator) != std::string_view::npos;
    if (hasCells) takePlaceless(firstRowOf(text, table_.separator).cells.at(0), false);
  }

  // As "#1" and "#apex," are, and not "# 1" or "#size 64".
  bool startsWithMarkedLabel() const {
    const std::string_view name = row_[0].substr(std::min(row_[0].find_first_not_of("#%/"), row_[0].size()));
    if (name.empty() || isBlank(name[0])) return false;
    return !count_ && (row_.separator != blanks || std::ranges::all_of(name, isDigit));
  }

  // The first run of numbers: its column and its length.
  std::pair<size_t, size_t> numbersOfRow() const {
    const auto isNumber = [&](const Cell& cell) {
      // Where blanks separate numbers, a comma is a decimal one.
      if (row_.separator == ',' && numberPartOf(cell.typed).find(' ') != std::string_view::npos) return false;
      return numberOf(cell.content) || marksAbsence(cell.content);
    };
    const auto isLabel = [&](size_t column) {
      const Cell& cell = row_.cells[column];
      const bool isQuotedAlone =
          column == 0 && cell.isQuoted() && row_.width() > size_t(dimension_) && !row_.cells[1].isQuoted();
      return isQuotedAlone || !isNumber(cell);
    };
    size_t first = 0;
    while (first < row_.cells.size() && isLabel(first) && (first == 0 || !isRemark(row_.cells[first].typed)))
      ++first;
    size_t end = first;
    while (end < row_.cells.size() && (startsLikeANumber(row_[end]) || isNumber(row_.cells[end]))) ++end;
    const bool isMissplit =
        row_.separator == ',' && !std::all_of(row_.cells.begin() + first, row_.cells.begin() + end, isNumber);
    return {first, isMissplit ? 1 : end - first};
  }

  // It keeps its number among the points, so that two files stay paired. A note below the last point has
  // none.
  void takePlaceless(const Cell& label, bool isMarked) {
    if (isMarked && isPastCount()) return;
    if (count_ && !isMarked) return;
    Vector& point = file_.points.emplace_back(Vector::Zero());
    point.head(dimension_).setConstant(NAN);
    table_.coordinates.resize(table_.coordinates.size() + dimension_);
    table_.labels.push_back(label);
    if (reading_.frameCount) file_.frames.push_back(0);
    if (isMarked) pointsBeforeNotes_ = file_.points.size();
  }

  void takePoint(const Cell& label) {
    if (isPastCount()) return;
    Vector& point = file_.points.emplace_back(Vector::Zero());
    for (int axis = 0; axis < dimension_; ++axis) {
      const Number& number = numbers_[axis];
      point[axis] = number.withPoint.value_or(number.withComma.value_or(INFINITY));
      if (std::abs(point[axis]) > largestCoordinate) {
        reject(row_.line,
               fmt::format(
                   "{} is not a coordinate. {} A point without a place has nan or nothing on every axis.",
                   quotedWord(cells_[axis]), numberAdvice));
      }
      mark_.see(number, table_.coordinates.emplace_back(numberPartOf(cells_[axis])));
    }
    table_.separator = row_.separator;
    table_.labels.push_back(label);
    pointsBeforeNotes_ = file_.points.size();
    if (const std::string word = lowerCase(row_[0].substr(0, 6));
        word == "total" || word == "sum" || word == "mean")
      warn(row_.line, "the line is taken as a point. Remove it if it only sums up the others.");
  }

  // Ends the table there if so.
  bool isPastCount() {
    if (file_.points.size() != count_) return false;
    warn(row_.line,
         fmt::format("the rest of the file is left out, as it announces only {} points. Raise that "
                     "number to map them all.",
                     *count_));
    table_.text = {table_.text.data(), row_.line.data()};
    return true;
  }

  void checkCount() {
    file_.points.resize(pointsBeforeNotes_);
    table_.labels.resize(pointsBeforeNotes_);
    table_.coordinates.resize(pointsBeforeNotes_ * dimension_);
    const std::string_view last = row_.line.data() != nullptr ? row_.line : table_.text;
    if (count_ && file_.points.size() < *count_) {
      reject(last,
             fmt::format("the file ends after {} of the {} points that it announces. Correct that number, or "
                         "add what is missing.",
                         file_.points.size(), *count_));
    }
    if (!count_ && file_.points.empty()) reject(last, "the file holds no points. " + form());
  }

  void settleDecimalMark() {
    if (const auto cell = mark_.conflict()) {
      reject(*cell, fmt::format("{} has another decimal mark than the numbers before it. {}",
                                quotedWord(*cell), numberAdvice));
    }
    if (const auto cell = mark_.doubt(table_.separator)) {
      reject(*cell,
             fmt::format("{} may have decimals or thousands, and no other coordinate tells. Save the numbers "
                         "without separators of thousands, and with more or fewer than three decimals.",
                         quotedWord(*cell)));
    }
    table_.decimalMark = mark_.likeliest() ? *mark_.likeliest() : markOfOtherColumns();
    if (table_.decimalMark == '.') return;
    for (size_t at = 0; at < table_.coordinates.size(); ++at) {
      if (const auto value = numberOf(table_.coordinates[at]).withComma)
        file_.points[at / dimension_][static_cast<int>(at % dimension_)] = *value;
    }
  }

  char markOfOtherColumns() const {
    if (table_.separator != ';' && table_.separator != '\t') return '.';
    for (Row row{.rest = head_.body}; !row.rest.empty();) {
      row.split(row.rest, table_.separator);
      for (const Cell& cell : row.cells) {
        if (const std::optional<char> mark = numberOf(cell.content).mark()) return *mark;
      }
    }
    return '.';
  }

  // Each axis's own, or else the table's, or else that of another axis.
  std::array<std::optional<Unit>, spaceAxes> units() const {
    std::array<std::optional<Unit>, spaceAxes> units;
    std::optional<Unit> common =
        unitCells_.empty() ? unitIn(head_.unitRemark.value_or("")) : unitIn(unitCells_[0]);
    const int lengths = std::min(dimension_, isTitled_ && head_.titles->countsSlices ? 2 : 3);
    std::optional<Unit> own;
    for (int axis = 0; axis < lengths && isTitled_; ++axis) {
      units[axis] = axis < std::ssize(head_.unitCells) ? unitIn(head_.unitCells[axis].content)
                                                       : head_.titles->axes[axis].unit;
      if (own && units[axis] && own->isVoxel != units[axis]->isVoxel) {
        reject(head_.titles->row.line,
               "some axes are in voxels, and others are lengths. Convert them to one kind.");
      }
      if (!own) own = units[axis];
    }
    for (int axis = 0; axis < lengths; ++axis) {
      if (!units[axis]) units[axis] = own && (own->isVoxel || !common) ? own : common;
    }
    if (isTitled_ && dimension_ == spaceAxes) units[3] = head_.titles->axes[3].unit;
    return units;
  }

  void settleMeaning() {
    const auto stated = units();
    const bool isInVoxels = head_.word  ? *meansIndices(*head_.word)
                            : stated[0] ? stated[0]->isVoxel
                                        : table_.isList;
    const bool countsSlices = isTitled_ && head_.titles->countsSlices;
    file_.holdsIndices = isInVoxels || countsSlices;
    file_.hasLengthsInPlane = countsSlices && !isInVoxels;
    file_.lacksUnit = !stated[0] && !head_.word && !head_.isFcsv;
    if (countsSlices) table_.offset[2] = -1;
    if (file_.holdsIndices) planRetitling();
    if (!isInVoxels) {
      if (!head_.word && !stated[0] && (!isTitled_ || head_.titles->isNumbered)) checkSilentNumbers();
      for (int axis = 0; axis < dimension_; ++axis) table_.scale[axis] = stated[axis].value_or(Unit{}).size;
      if (table_.scale != Vector::Ones() && !reading_.takesUnits(log_)) table_.scale.setOnes();
    }
    if (isRas()) table_.scale.head(2) *= -1;
  }

  bool isRas() const {
    const std::string space = isTitled_ && !head_.titles->space.empty() ? head_.titles->space : head_.space;
    if (space.empty() || space == "lps") return false;
    if (space == "ras" && !file_.holdsIndices) return true;
    reject(isTitled_ ? head_.titles->row.line : table_.text,
           fmt::format(
               "programs differ on what {} means for these numbers. Give world coordinates in LPS or RAS, "
               "or voxels without a direction.",
               quotedWord(space)));
  }

  void checkSilentNumbers() const {
    const auto hasFraction = [](const Vector& point) {
      return (point.array() > point.array().floor()).any();
    };
    if (std::ranges::none_of(file_.points, hasFraction))
      reject(table_.text,
             "the file does not say whether its numbers are world coordinates or voxel indices. " + form());
    warn(table_.text,
         fmt::format(R"({}the numbers are taken as world coordinates. Start the file with "point" or )"
                     R"("index" to say what they are.)",
                     head_.titles ? "the first row is taken as titles, and " : ""));
  }

  void planRetitling() {
    std::vector<Table::Edit>& edits = table_.retitling;
    const std::string unit = reading_.isInMillimetres() ? "mm" : "world";
    if (head_.word) edits.push_back({*head_.word, "point"});
    if (!head_.word && table_.isList) edits.push_back({*head_.count, fmt::format("point\n{}", *count_)});
    if (isTitled_ && !head_.titles->isNumbered) {
      repeatedTitles_.push_back(head_.titles->row);
      for (const Row& row : repeatedTitles_) {
        for (int axis = 0; axis < dimension_; ++axis) {
          const Cell& title = row.cells[head_.titles->axes[axis].column];
          edits.push_back({title.content, worldTitle(title, axis, unit, row.separator)});
        }
      }
    }
    if (!file_.hasLengthsInPlane) {
      for (const Cell& cell : head_.unitCells) edits.push_back({cell.content, unit});
      for (const std::string_view cell : unitCells_) edits.push_back({cell, unit});
      if (head_.unitRemark) edits.push_back({*head_.unitRemark, withWorldUnit(*head_.unitRemark, unit)});
    }
    std::ranges::sort(edits, {}, [](const Table::Edit& edit) { return edit.place.data(); });
  }

  std::string form() const {
    return fmt::format(
        R"(Write "point" or "index" on its first line, and then a line of {} numbers for each point.)",
        dimension_);
  }

  std::string messageAt(std::string_view place, std::string_view text) const {
    if (place.data() < counted_.rest.data() || counted_.line == 0) counted_ = {table_.saved->text, 1};
    for (std::string_view next = counted_.rest; takeLine(next).end() < place.data(); ++counted_.line)
      counted_.rest = next;
    return fmt::format("{}:{}: {}", reading_.source, counted_.line, text);
  }
  void warn(std::string_view place, std::string_view text) const { log_.warning(messageAt(place, text)); }
  [[noreturn]] void reject(std::string_view place, std::string_view problem) const {
    throw Error("{}", messageAt(place, problem));
  }

  Table table_;
  const PointReading& reading_;
  int dimension_;
  Log& log_;
  TableHead head_;
  std::optional<size_t> count_;
  bool isTitled_;
  PointFile file_{.dimension = dimension_};

  Row row_;
  std::array<std::string_view, spaceAxes> cells_;  // its coordinates
  std::array<Number, spaceAxes> numbers_;

  DecimalMark mark_;
  size_t pointsBeforeNotes_ = 0;
  std::optional<std::string_view> note_;
  std::vector<Row> repeatedTitles_;
  std::vector<std::string_view> unitCells_;
  // Where the last message was, so that many do not each count the lines from the start.
  mutable struct {
    std::string_view rest;
    size_t line = 0;
  } counted_;
};

}  // namespace

PointFile parsePointText(SavedText saved, const PointReading& reading, Log& log) {
  if (std::optional<PointFile> file = parseFreeLayout(saved.text, reading.dimension)) return *std::move(file);
  PointReading own = reading;
  if (own.frameCount) {
    const std::optional<Titles> titles = headOf(saved.text, own.dimension - 1).titles;
    if (titles && titles->frameColumn)
      --own.dimension;
    else
      own.frameCount.reset();
  }
  return TableReader(std::make_shared<const SavedText>(std::move(saved)), own, log).read();
}

}  // namespace warpix
