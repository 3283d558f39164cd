#include "Common/IO/Points/Numbers.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "Common/Base/TextLines.h"
#include "Common/Base/Words.h"

namespace warpix {
namespace {

constexpr size_t longestNumber = 400;

size_t leadingDigits(std::string_view text) { return std::ranges::find_if_not(text, isDigit) - text.begin(); }

// The length of the separator of thousands that the text starts with.
size_t groupMarkAt(std::string_view text, char decimalMark) {
  for (const std::string_view mark :
       {decimalMark == '.' ? "," : ".", " ", "'", "\u00A0", "\u2009", "\u202F", "\xA0"}) {
    if (text.starts_with(mark)) return mark.size();
  }
  return 0;
}

std::optional<double> valueOf(std::string_view text, char decimalMark) {
  std::array<char, longestNumber> plain;
  size_t size = 0;
  const auto take = [&](size_t count) {
    size += text.copy(plain.data() + size, count);
    text.remove_prefix(count);
  };
  take(text.starts_with('-') || text.starts_with('+') ? 1 : 0);
  const size_t digits = leadingDigits(text);
  const bool mayHaveGroups = digits >= 1 && digits <= 3 && text[0] != '0';
  take(digits);
  while (const size_t mark = mayHaveGroups ? groupMarkAt(text, decimalMark) : 0) {
    text.remove_prefix(mark);
    if (leadingDigits(text) != 3) return std::nullopt;
    take(3);
  }
  if (text.starts_with(decimalMark)) {
    take(1);
    plain[size - 1] = '.';
  }
  if (text.starts_with('.')) return std::nullopt;
  take(text.size());
  const std::optional<double> value = numberIn({plain.data(), size});
  return value && std::isfinite(*value) ? value : std::nullopt;
}

}  // namespace

std::optional<char> Number::mark() const {
  if (withPoint.has_value() == withComma.has_value()) return std::nullopt;
  return withPoint ? '.' : ',';
}

std::string_view numberPartOf(std::string_view cell) {
  return trimmed(cell.substr(0, std::min(cell.find("//"), cell.find(" #"))));
}

Number numberOf(std::string_view cell) {
  // Most have one meaning, and need no more.
  if (const std::optional<double> value = numberIn(cell); value && std::isfinite(*value)) {
    const size_t point = cell.find('.');
    if (point == std::string_view::npos) return {value, value};
    if (leadingDigits(cell.substr(point + 1)) != 3) return {value, std::nullopt};
  }
  cell = numberPartOf(cell);
  if (cell.size() > longestNumber) return {};
  const std::string plain = isAscii(cell) ? "" : withPlainMarks(cell);
  if (!plain.empty()) cell = trimmed(plain);
  const std::optional<double> withPoint = valueOf(cell, '.');
  const bool hasMark = std::ranges::any_of(cell, [](char letter) { return letter == '.' || letter == ','; });
  return {withPoint, hasMark ? valueOf(cell, ',') : withPoint};
}

bool startsLikeANumber(std::string_view cell) {
  if (!cell.empty() && isDigit(cell[cell.size() > 1 && cell[0] == '-' ? 1 : 0])) return true;
  const std::string plain = withPlainMarks(cell.substr(0, 16));
  const size_t start = plain.find_first_not_of("([+-.,");
  return start != std::string_view::npos && isDigit(plain[start]);
}

bool marksAbsence(std::string_view cell) {
  constexpr std::array<std::string_view, 13> marks{"nan",     "-nan",  "na",    "n/a",   "<na>",
                                                   "null",    "none",  "#n/a",  "#ref!", "#div/0!",
                                                   "#value!", "#num!", "#name?"};
  return std::ranges::count(marks, lowerCase(cell)) > 0;
}

void DecimalMark::see(const Number& number, std::string_view cell) {
  if (const std::optional<char> mark = number.mark()) {
    if (!shown_) shown_ = mark;
    if (shown_ != mark && !conflict_) conflict_ = cell;
  } else if (!number.isAmbiguous()) {
    hasWholeNumbers_ = true;
  } else if (auto& first = cell.find(',') == std::string_view::npos ? ambiguousPoint_ : ambiguousComma_;
             !first) {
    first = cell;
  }
}

// Semicolons come with decimal commas. Scripts write them too, with a point and as many decimals in each
// cell.
std::optional<std::string_view> DecimalMark::doubt(char separator) const {
  if (shown_) return std::nullopt;
  if (ambiguousComma_) return separator == ';' ? ambiguousPoint_ : ambiguousComma_;
  return separator == ';' && hasWholeNumbers_ ? ambiguousPoint_ : std::nullopt;
}

std::optional<char> DecimalMark::likeliest() const {
  if (shown_ || (!ambiguousPoint_ && !ambiguousComma_)) return shown_;
  return ambiguousComma_ ? ',' : '.';
}

}  // namespace warpix
