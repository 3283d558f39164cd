#pragma once

#include <charconv>
#include <optional>
#include <string>
#include <string_view>

namespace warpix {

// Walks through text that white space divides into words. The text must outlive it.
class Words {
 public:
  explicit Words(std::string_view text, size_t start = 0) : text_(text), start_(start), end_(start) {}

  std::string_view next();  // empty at the end
  // Of the last word that was found.
  size_t line() const;
  size_t end() const { return end_; }

 private:
  std::string_view text_;
  size_t start_;
  size_t end_;
};

// The digits that the text starts with, whatever the host program's locale.
template <class T>
std::optional<T> leadingNumber(std::string_view text) {
  T number{};
  if (std::from_chars(text.data(), text.data() + text.size(), number).ec != std::errc()) return std::nullopt;
  return number;
}

// Nothing unless the whole word is a T, without a plus sign. A double may be NaN or infinite.
template <class T>
std::optional<T> plainNumberIn(std::string_view word) {
  T number{};
  const auto [end, problem] = std::from_chars(word.data(), word.data() + word.size(), number);
  if (problem != std::errc() || end != word.data() + word.size()) return std::nullopt;
  return number;
}

// The same, with or without one.
template <class T = double>
std::optional<T> numberIn(std::string_view word) {
  return plainNumberIn<T>(word.substr(word.starts_with('+') && !word.starts_with("+-") ? 1 : 0));
}

std::string lowerCase(std::string_view word);
// In quotes, and cut short if it is long.
std::string quotedWord(std::string_view word);

}  // namespace warpix
