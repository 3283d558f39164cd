#include <algorithm>
#include <cmath>
#include <utility>

#include "Common/Base/Error.h"
#include "Common/Base/TextLines.h"
#include "Common/Base/Words.h"
#include "Common/IO/Points/PointFile.h"
#include "Common/IO/Points/PointRows.h"

namespace warpix {
namespace {

constexpr double largestCoordinate = 1e18;

std::optional<size_t> countIn(std::string_view word) {
  const double count = numberIn(word).value_or(-1);
  if (count >= 0 && count < 1e15 && count == std::floor(count)) return static_cast<size_t>(count);
  return std::nullopt;
}

bool isPlaced(const Vector& point, int dimension) {
  return point.head(dimension).array().isNaN().all() || (point.array().abs() <= largestCoordinate).all();
}

// elastix's own form leaves the layout free. Nothing unless the numbers add up exactly.
std::optional<PointFile> parseFreeLayout(std::string_view text, int dimension) {
  Words words(text);
  std::string_view word = words.next();
  const std::optional<Coordinates> named = coordinatesNamed(word);
  if (named) word = words.next();
  const std::optional<size_t> count = countIn(word);
  std::string_view after = text.substr(words.end());
  if (!count || (!named && !trimmed(takeLine(after)).empty())) return std::nullopt;
  PointFile file{.holdsIndices = named != Coordinates::World};
  while (file.points.size() < *count) {
    Vector& point = file.points.emplace_back(Vector::Zero());
    for (int axis = 0; axis < dimension; ++axis) point[axis] = numberIn(words.next()).value_or(INFINITY);
    if (!isPlaced(point, dimension)) return std::nullopt;
  }
  return words.next().empty() ? std::optional(std::move(file)) : std::nullopt;
}

// One point a line. Before the first come, in any order, a title, "point" or "index", the count and names.
class TableReader {
 public:
  TableReader(std::string_view source, int dimension, Log& log)
      : source_(source), dimension_(dimension), log_(log) {}

  PointFile read(std::string_view text) {
    const int titleLines = linesOfTitle(text);
    while (!text.empty()) {
      const std::string line = takeRow(text, line_);
      if (points_.empty()) noteSlicersSpace(line);
      if (line_ > titleLines && !readRow(line)) break;
    }
    if (count_ && points_.size() < *count_) {
      reject(
          fmt::format("the file ends after {} of the {} points that it announces. Correct that number, or "
                      "add what is missing.",
                      points_.size(), *count_));
    }
    if (!count_ && points_.empty()) reject("the file holds no points. " + form());
    if (strayLine_) warn(*strayLine_, "the line holds no number, and is left out.");
    const bool holdsIndices = coordinates() == Coordinates::Indices;
    if (!holdsIndices && (isRas_ || (names_ && names_->isRas))) {
      for (Vector& point : points_) point.head(2) *= -1;
    }
    return {std::move(points_), holdsIndices};
  }

 private:
  // What stands above "point", "index" or the names, unless that holds a count or a point.
  int linesOfTitle(std::string_view text) const {
    for (int lines = 0; !text.empty();) {
      const int above = lines;
      const std::string line = takeRow(text, lines);
      const Cells cells = cellsOf(line, separatorOf(line));
      if (namedIn(cells) || columnNamesIn(line)) return above;
      if (isRemark(trimmed(line)) || cells.empty()) continue;
      if (numberIn(cells.front()) || std::ranges::count_if(cells, startsLikeANumber) >= dimension_) break;
    }
    return 0;
  }

  static std::optional<Coordinates> namedIn(const Cells& cells) {
    const bool isAlone = cells.size() == 1 || (cells.size() > 1 && startsLikeANumber(cells[1]));
    return isAlone ? coordinatesNamed(cells[0]) : std::nullopt;
  }

  void noteSlicersSpace(std::string_view line) {
    if (line.starts_with("# CoordinateSystem = RAS") || line.starts_with("# CoordinateSystem = 0"))
      isRas_ = true;
  }

  // False once the count is reached.
  bool readRow(std::string_view line) {
    if (points_.empty() && takeNames(line)) return true;
    // A spreadsheet's error, such as #N/A, is no comment.
    if (isSpreadsheetError(line)) coordinateIn(line);
    if (isRemark(trimmed(line))) return true;
    const bool isAsNamed =
        names_ && names_->separator != ' ' && line.find(names_->separator) != std::string_view::npos;
    Cells cells = cellsOf(line, isAsNamed ? names_->separator : separatorOf(line));
    if (points_.empty()) takeHeading(cells);
    if (cells.empty()) return true;
    if (points_.size() == count_ && std::ranges::any_of(cells, startsLikeANumber)) {
      warn(line_, fmt::format("the rest of the file is left out, as it announces only {} points. Raise that "
                              "number to map them all.",
                              *count_));
      return false;
    }
    if (std::ranges::none_of(cells, startsLikeANumber)) {
      if (!strayLine_) strayLine_ = line_;
      if (!points_.empty() && !gapLine_) gapLine_ = line_;
      return true;
    }
    if (gapLine_) {
      line_ = *gapLine_;
      reject("the line holds no number, but stands between points. Remove it, or write nan on every axis.");
    }
    if (const std::string label = lowerCase(cells[0]); label == "total" || label == "sum" || label == "mean")
      warn(line_, "the line is taken as a point. Remove it if it only sums up the others.");
    takePoint(names_ ? namedCells(cells) : numberCells(cells));
    return true;
  }

  static bool isSpreadsheetError(std::string_view line) {
    constexpr std::array errors{"#N/A", "#REF!", "#DIV/0!", "#VALUE!", "#NUM!", "#NAME?"};
    return std::ranges::any_of(errors, [&](const char* error) { return line.starts_with(error); });
  }

  bool takeNames(std::string_view line) {
    std::optional<ColumnNames> names = columnNamesIn(line);
    // A sentence in a comment, such as "x and y are in mm", names no columns.
    const bool isProse = names && names->separator == ' ' && isRemark(trimmed(line)) &&
                         std::cmp_not_equal(names->count, dimension_);
    if (!names || isProse) return false;
    if (names->repeatsAnAxis) reject("several columns are named for the same axis. Keep one of each.");
    const auto& columns = names->columnOfAxis;
    if (std::count(columns.begin(), columns.begin() + dimension_, std::nullopt) > 0) {
      reject(fmt::format("the transform is {}-D, and the line names too few axes. Name the columns {}.",
                         dimension_, std::string_view("x, y, z, t").substr(0, 3 * dimension_ - 2)));
    }
    if (dimension_ == 2 && columns[2]) warn(line_, "the transform is 2-D, so the third axis is left out.");
    names_ = names;
    return true;
  }

  // Takes "point" or "index" and the count out of the cells.
  void takeHeading(Cells& cells) {
    if (const std::optional<Coordinates> named = namedIn(cells); named && !named_ && !count_) {
      named_ = named;
      cells.erase(cells.begin());
    }
    const bool isOneNumber = !cells.empty() && std::ranges::count_if(cells, startsLikeANumber) == 1;
    if (count_ || !isOneNumber || (names_ && cells.size() > 1)) return;
    count_ = countIn(cells.front());
    if (count_) cells.clear();
  }

  Cells namedCells(const Cells& cells) const {
    if (cells.size() > names_->count && startsLikeANumber(cells[names_->count])) {
      reject(fmt::format("the line has {} values, but only {} columns are named. {}", cells.size(),
                         names_->count, numberAdvice));
    }
    Cells picked(dimension_);
    for (int axis = 0; axis < dimension_; ++axis) {
      const size_t column = names_->columnOfAxis[axis].value_or(0);
      if (column < cells.size()) picked[axis] = cells[column];
    }
    return picked;
  }

  // A label may stand before the numbers, and any text after them.
  Cells numberCells(const Cells& cells) const {
    const auto first = std::ranges::find_if(cells, startsLikeANumber);
    Cells numbers(first, std::find_if_not(first, cells.end(), startsLikeANumber));
    for (const std::string_view cell : numbers) coordinateIn(cell);
    if (std::ssize(numbers) == dimension_) return numbers;
    reject(
        fmt::format("the line has {} values, but the transform is {}-D. Give {} coordinates for each point "
                    "with a point for decimals, or name the columns in a first row.",
                    numbers.size(), dimension_, dimension_));
  }

  double coordinateIn(std::string_view cell) const {
    const std::optional<double> value = numberIn(isAscii(cell) ? cell : withPlainMarks(cell));
    if (value && !(std::abs(*value) > largestCoordinate)) return *value;
    reject(fmt::format("{} is not a coordinate. {}", quotedWord(cell), numberAdvice));
  }

  void takePoint(const Cells& cells) {
    Vector& point = points_.emplace_back(Vector::Zero());
    for (int axis = 0; axis < dimension_; ++axis) point[axis] = coordinateIn(cells[axis]);
    if (!isPlaced(point, dimension_))
      reject("the point has a coordinate that is not a number. Correct it, or write nan on every axis.");
  }

  Coordinates coordinates() {
    if (named_) return *named_;
    if (names_) return names_->coordinates;
    if (count_) return Coordinates::Indices;  // as in elastix
    line_ = 1;
    const auto hasFraction = [](const Vector& point) {
      return (point.array() > point.array().floor()).any();
    };
    if (std::ranges::none_of(points_, hasFraction))
      reject("the file does not say whether its numbers are world coordinates or voxel indices. " + form());
    warn(
        line_,
        R"(the numbers are taken as world coordinates. Start the file with "point" or "index" to say what they are.)");
    return Coordinates::World;
  }

  std::string form() const {
    return fmt::format(
        R"(Write "point" or "index" on its first line, and then a line of {} numbers for each point.)",
        dimension_);
  }

  void warn(int line, std::string_view text) const { log_.warning("{}:{}: {}", source_, line, text); }

  [[noreturn]] void reject(std::string_view problem) const {
    throw Error("{}:{}: {}", source_, std::max(line_, 1), problem);
  }

  static constexpr auto numberAdvice =
      "Write finite numbers with a decimal point, and nothing between thousands.";

  std::string_view source_;
  int dimension_;
  Log& log_;
  int line_ = 0;
  std::optional<Coordinates> named_;
  std::optional<size_t> count_;
  std::optional<ColumnNames> names_;
  bool isRas_ = false;
  std::optional<int> strayLine_, gapLine_;  // the first without a number, and the first such after a point
  std::vector<Vector> points_;
};

}  // namespace

PointFile parsePointText(std::string_view text, std::string_view source, int dimension, Log& log) {
  std::optional<PointFile> file = parseFreeLayout(text, dimension);
  if (!file) file = TableReader(source, dimension, log).read(text);
  if (file->holdsIndices) {
    for (Vector& index : file->points) index = nearestIndex(index);
  }
  return *std::move(file);
}

}  // namespace warpix
