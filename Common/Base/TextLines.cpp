#include "Common/Base/TextLines.h"

#include <algorithm>
#include <array>

namespace warpix {
namespace {

struct Mark {
  std::string_view typed, plain;
};

// The single bytes are those of Windows-1252.
constexpr auto marks = std::to_array<Mark>(
    {{"\"", "\""},     {"\u201C", "\""}, {"\u201D", "\""}, {"\u201E", "\""}, {"\u00AB", "\""},
     {"\u00BB", "\""}, {"\uFF02", "\""}, {"\x93", "\""},   {"\x94", "\""},   {"\x84", "\""},
     {"\u2018", "'"},  {"\u2019", "'"},  {"\x91", "'"},    {"\x92", "'"},    {"\u2212", "-"},
     {"\u2013", "-"},  {"\u2011", "-"},  {"\x96", "-"},    {"\u00A0", " "},  {"\u2009", " "},
     {"\u202F", " "},  {"\u3000", " "},  {"\xA0", " "},    {"\u200B", ""},   {"\uFEFF", ""},
     {"\uFF08", "("},  {"\uFF09", ")"}});

bool isAsciiLetter(char letter) { return static_cast<unsigned char>(letter) < 0x80; }

const Mark* markAt(std::string_view line, size_t at) {
  if (isAsciiLetter(line[at])) return line[at] == '"' ? marks.data() : nullptr;
  // After another byte beyond ASCII, a single byte may be the rest of a letter of UTF-8.
  const bool mayBeSingle = at == 0 || isAsciiLetter(line[at - 1]);
  const auto mark = std::ranges::find_if(marks, [&](const Mark& candidate) {
    return line.substr(at).starts_with(candidate.typed) && (mayBeSingle || candidate.typed.size() > 1);
  });
  return mark == marks.end() ? nullptr : &*mark;
}

bool separatesThousands(std::string_view before, std::string_view after) {
  const auto digits = std::ranges::find_if_not(after, isDigit) - after.begin();
  return !before.empty() && isDigit(before.back()) && digits == 3;
}

}  // namespace

bool isAscii(std::string_view text) { return std::ranges::all_of(text, isAsciiLetter); }

std::string_view trimmed(std::string_view text) {
  while (!text.empty() && isBlank(text.front())) text.remove_prefix(1);
  while (!text.empty() && isBlank(text.back())) text.remove_suffix(1);
  return text;
}

std::string shortened(std::string_view text, size_t longest) {
  if (text.size() <= longest) return std::string(text);
  while (longest > 0 && (text[longest] & 0xC0) == 0x80) --longest;
  return std::string(text.substr(0, longest)) + "...";
}

std::string_view takeLine(std::string_view& text) {
  const size_t length =
      std::ranges::find_if(text, [](char c) { return c == '\n' || c == '\r'; }) - text.begin();
  const std::string_view line = text.substr(0, length);
  text.remove_prefix(length);
  if (!text.empty()) text.remove_prefix(text.starts_with("\r\n") ? 2 : 1);
  return line;
}

bool isRemark(std::string_view line) {
  return line.starts_with("//") || line.starts_with('#') || line.starts_with('%') || line.starts_with("```");
}

std::string withPlainMarks(std::string_view line) {
  if (isAscii(line)) return std::string(line);
  std::string plain;
  bool isQuoted = false;
  for (size_t at = 0; at < line.size();) {
    const Mark* mark = markAt(line, at);
    const std::string_view typed = mark != nullptr ? mark->typed : line.substr(at, 1);
    // Between two plain quotation marks, curly ones are part of a name.
    const size_t closing = typed == "\"" && !isQuoted ? line.find('"', at + 1) : std::string_view::npos;
    if (closing != std::string_view::npos) {
      plain += line.substr(at, closing + 1 - at);
      at = closing + 1;
      continue;
    }
    at += typed.size();
    if (mark != nullptr && mark->plain == "\"") {
      isQuoted = !isQuoted;
      plain += '"';
    } else if (mark == nullptr || isQuoted ||
               (mark->plain == " " && separatesThousands(plain, line.substr(at)))) {
      plain += typed;
    } else {
      plain += mark->plain;
    }
  }
  return plain;
}

}  // namespace warpix
