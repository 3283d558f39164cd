#pragma once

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

// Nothing unless the whole word is a number, which may be NaN or infinite.
std::optional<double> numberIn(std::string_view word);
std::string lowerCase(std::string_view word);
// In quotes, and cut short if it is long.
std::string quotedWord(std::string_view word);

}  // namespace warpix
