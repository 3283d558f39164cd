#pragma once

// Numbers as spreadsheets write them in any locale.

#include <optional>
#include <string_view>

namespace warpix {

// What a cell means with each decimal mark, if the other separates thousands. Neither is infinite or NaN.
struct Number {
  std::optional<double> withPoint{}, withComma{};

  explicit operator bool() const { return withPoint || withComma; }
  // As "1.234" is, and neither "12" nor "1.5".
  bool isAmbiguous() const { return withPoint && withComma && *withPoint != *withComma; }
  // The only decimal mark that it can have.
  std::optional<char> mark() const;
};

// Without a comment after it.
std::string_view numberPartOf(std::string_view cell);
Number numberOf(std::string_view cell);

// As "1.5" does, but also "3rd" and "(2)".
bool startsLikeANumber(std::string_view cell);
// "NA", "nan", "#N/A" and the like.
bool marksAbsence(std::string_view cell);

// Finds a table's decimal mark from its numbers.
class DecimalMark {
 public:
  // `cell` must outlive this.
  void see(const Number& number, std::string_view cell);

  // The first cell that has the other mark than the cells before it.
  std::optional<std::string_view> conflict() const { return conflict_; }
  // A cell such as "1,234" whose meaning neither the others nor the separator settle.
  std::optional<std::string_view> doubt(char separator) const;
  // Where there is no conflict and no doubt. Nothing for whole numbers alone.
  std::optional<char> likeliest() const;

 private:
  std::optional<char> shown_;
  std::optional<std::string_view> conflict_, ambiguousPoint_, ambiguousComma_;
  bool hasWholeNumbers_ = false;
};

}  // namespace warpix
