#include "Common/Base/Words.h"

#include <fmt/format.h>

#include <algorithm>

#include "Common/Base/TextLines.h"

namespace warpix {

std::string_view Words::next() {
  size_t start = end_;
  while (start < text_.size() && isBlank(text_[start])) ++start;
  if (start == text_.size()) return {};
  start_ = end_ = start;
  while (end_ < text_.size() && !isBlank(text_[end_])) ++end_;
  return text_.substr(start_, end_ - start_);
}

size_t Words::line() const { return 1 + std::ranges::count(text_.substr(0, start_), '\n'); }

std::string lowerCase(std::string_view word) {
  std::string lower(word);
  // std::tolower follows the host program's locale, and a Turkish I is no i.
  for (char& letter : lower) {
    if (letter >= 'A' && letter <= 'Z') letter += 'a' - 'A';
  }
  return lower;
}

std::string quotedWord(std::string_view word) { return fmt::format("\"{}\"", shortened(word, 40)); }

}  // namespace warpix
