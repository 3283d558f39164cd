#include <fmt/compile.h>

#include <algorithm>
#include <span>

#include "Common/Base/TextLines.h"
#include "Common/IO/Points/Numbers.h"
#include "Common/IO/Points/Table.h"

namespace warpix {
namespace {

// Copies the table's text, and replaces views of it on the way.
class Copy {
 public:
  Copy(const Table& table, bool retitles) : table_(table), rest_(table.text) {
    text_.reserve(2 * rest_.size());
    if (retitles) edits_ = table.retitling;
  }

  // `isExact` is false where a change of unit or grid has left noise in the last digits.
  void replace(std::string_view cell, double value, bool isExact) {
    skip(cell);
    std::array<char, 32> digits;
    value += 0.0;  // no "-0"
    char* end = isExact ? fmt::format_to(digits.data(), FMT_COMPILE("{}"), value)
                        : fmt::format_to(digits.data(), FMT_COMPILE("{:.15g}"), value);
    std::replace(digits.data(), end, '.', table_.decimalMark);
    const std::string_view written(digits.data(), end);
    const bool needsQuotes = written.find(table_.separator) != std::string_view::npos && !isInQuotes(cell);
    text_.append(needsQuotes ? 1 : 0, '"').append(written);
    const size_t endOfNumber = text_.size();
    if (needsQuotes) text_ += '"';
    if (showsMark_) return;
    const Number number = numberOf(written);
    showsMark_ = number.mark().has_value();
    if (number.isAmbiguous()) endOfAmbiguous_ = endOfNumber;
  }

  // Where that place of the table's text now is. No later place has been replaced yet.
  size_t offsetOf(std::string_view place) {
    skip(place.substr(0, 0));
    return text_.size();
  }

  std::string finish(char separator) && {
    skip(rest_.substr(rest_.size()));
    // A fourth decimal tells "1,234" from a thousand, where no other number does.
    const bool isUsual = table_.decimalMark == (separator == ';' ? ',' : '.');
    if (!showsMark_ && endOfAmbiguous_ && !isUsual) text_.insert(*endOfAmbiguous_, "0");
    return std::move(text_);
  }

 private:
  bool isInQuotes(std::string_view cell) const {
    std::string_view before(table_.text.data(), cell.data());
    while (before.ends_with(' ')) before.remove_suffix(1);
    return before.ends_with('"') || before.ends_with("“");
  }

  void skip(std::string_view place) {
    for (; !edits_.empty() && edits_.front().place.data() < place.data(); edits_ = edits_.subspan(1)) {
      copyUpTo(edits_.front().place);
      text_ += edits_.front().text;
    }
    copyUpTo(place);
  }

  void copyUpTo(std::string_view place) {
    text_.append(rest_.data(), place.data());
    rest_.remove_prefix(place.data() + place.size() - rest_.data());
  }

  const Table& table_;
  std::string_view rest_;
  std::span<const Table::Edit> edits_;
  std::string text_;
  bool showsMark_ = false;
  std::optional<size_t> endOfAmbiguous_;
};

// Comments stay as they are, and so do rows of a single cell.
std::string withSeparator(std::string_view text, const Table& table, size_t titleOffset, char separator) {
  std::string result;
  Row row;
  for (std::string_view rest = text; !rest.empty(); rest = row.rest) {
    const bool isTitles = table.titles && titleOffset == text.size() - rest.size();
    if (rest.starts_with("sep=")) {
      row.split(rest, '\n');
      continue;
    }
    if (isTitles) {
      row = titleRowOf(rest, table.titles->row.separator);
      if (table.hasRowNames) result += separator;
    } else {
      row.split(rest, table.separator);
    }
    const bool isComment =
        row.separator == blanks && isRemark(row[0]) && !std::ranges::any_of(row[0], isDigit);
    if (!isTitles && (row.cells.size() < 2 || isComment)) {
      result += row.line;
    } else {
      for (const Cell& cell : row.cells) {
        if (&cell != row.cells.data()) result += separator;
        const std::string content = cell.text();
        // Quotation marks tell R and pandas that "007" is text.
        const std::string written = quotedIfNeeded(content, separator);
        result += cell.isQuoted() && written == content ? '"' + content + '"' : written;
      }
    }
    result.append(row.line.data() + row.line.size(), row.rest.data());
  }
  return result;
}

}  // namespace

std::string tableText(const Table& table, const std::vector<Vector>& points, int dimension, bool retitles,
                      char separator) {
  Copy copy(table, retitles);
  const size_t titleOffset = table.titles ? copy.offsetOf(table.titles->row.line) : 0;
  const Vector offset = retitles ? Vector::Zero() : table.offset;
  const bool isExact = table.retitling.empty() && table.scale.cwiseAbs() == Vector::Ones();
  std::vector<std::pair<std::string_view, double>> cells(dimension);
  for (size_t point = 0; point < points.size(); ++point) {
    const Vector numbers = (points[point] - offset).cwiseQuotient(table.scale);
    for (int axis = 0; axis < dimension; ++axis)
      cells[axis] = {table.coordinates[point * dimension + axis], numbers[axis]};
    if (cells[0].first.empty()) continue;
    std::ranges::sort(cells, {}, [](const auto& cell) { return cell.first.data(); });
    for (const auto& [cell, value] : cells) copy.replace(cell, value, isExact);
  }
  std::string text = std::move(copy).finish(separator);
  return separator == table.separator ? text : withSeparator(text, table, titleOffset, separator);
}

}  // namespace warpix
