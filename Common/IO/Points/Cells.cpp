#include "Common/IO/Points/Cells.h"

#include <algorithm>

#include "Common/Base/TextLines.h"

namespace warpix {
namespace {

bool isAtLineEnd(std::string_view text, size_t at) {
  return at == text.size() || text[at] == '\n' || text[at] == '\r';
}

// The length of the blank that stands there. A no-break space between thousands is none.
size_t blankAt(std::string_view text, size_t at) {
  if ((text[at] & 0x80) == 0) return isBlank(text[at]) ? 1 : 0;
  for (const std::string_view blank : {"\u00A0", "\u2009", "\u202F", "\u3000"}) {
    if (!text.substr(at).starts_with(blank)) continue;
    const std::string_view after = text.substr(at + blank.size(), 4);
    const auto digits = std::ranges::find_if_not(after, isDigit) - after.begin();
    return at > 0 && isDigit(text[at - 1]) && digits == 3 ? 0 : blank.size();
  }
  return 0;
}

bool isAtCellEnd(std::string_view text, size_t at, char separator) {
  return isAtLineEnd(text, at) || (separator == blanks ? blankAt(text, at) > 0 : text[at] == separator);
}

size_t afterBlanks(std::string_view text, size_t at, char separator) {
  while (!isAtLineEnd(text, at) && (separator == blanks || text[at] != separator) && blankAt(text, at) > 0)
    at += blankAt(text, at);
  return at;
}

// The first quotation mark that is not escaped: by another as in CSV, or by a backslash as R does.
size_t closingMark(std::string_view text, size_t at, char escape) {
  for (; at < text.size(); ++at) {
    if (text[at] == escape && text.substr(at + 1).starts_with('"')) {
      ++at;
    } else if (text[at] == '"') {
      return at;
    }
  }
  return std::string_view::npos;
}

// A quotation mark that no other closes at the end of a cell is a letter like any other.
Cell cellAt(std::string_view text, size_t start, char separator) {
  const auto endsCell = [&](size_t end) {
    return isAtCellEnd(text, separator == blanks ? end : afterBlanks(text, end, separator), separator);
  };
  const std::string_view rest = text.substr(start);
  if (rest.starts_with('"')) {
    for (const char escape : {'"', '\\'}) {
      const size_t mark = closingMark(rest, 1, escape);
      if (mark != std::string_view::npos && endsCell(start + mark + 1))
        return {rest.substr(0, mark + 1), rest.substr(1, mark - 1)};
    }
  } else if (constexpr std::string_view opening = "“", closing = "”"; rest.starts_with(opening)) {
    constexpr size_t longest = 1000;
    const size_t mark = rest.substr(0, longest).find(closing);
    if (mark != std::string_view::npos &&
        rest.substr(0, mark).find_first_of("\r\n") == std::string_view::npos &&
        endsCell(start + mark + closing.size()))
      return {rest.substr(0, mark + closing.size()), rest.substr(opening.size(), mark - opening.size())};
  }
  size_t end = start;
  while (!isAtCellEnd(text, end, separator)) ++end;
  const std::string_view typed = trimmed(rest.substr(0, end - start));
  return {typed, typed};
}

}  // namespace

std::string Cell::text() const {
  std::string plain;
  for (size_t at = 0; at < content.size(); ++at) {
    const bool isEscape = content[at] == '"' || content[at] == '\\';
    if (isQuoted() && isEscape && content.substr(at + 1).starts_with('"') &&
        !content.substr(at).starts_with(R"(\"")"))
      ++at;
    plain += content[at];
  }
  return plain;
}

void Row::split(std::string_view text, char newSeparator) {
  separator = newSeparator;
  cells.clear();
  size_t at = afterBlanks(text, 0, separator);
  for (bool hasMore = !isAtLineEnd(text, at); hasMore;) {
    at = afterBlanks(text, at + cells.emplace_back(cellAt(text, at, separator)).typed.size(), separator);
    hasMore = !isAtLineEnd(text, at);
    if (hasMore && separator != blanks) at = afterBlanks(text, at + 1, separator);
  }
  line = text.substr(0, at);
  rest = text.substr(at);
  takeLine(rest);
}

size_t Row::width() const {
  size_t count = cells.size();
  while (count > 0 && cells[count - 1].typed.empty()) --count;
  return count;
}

Row firstRowOf(std::string_view text, char separator) {
  Row row;
  row.split(text, separator);
  return row;
}

std::string quotedIfNeeded(std::string_view text, char separator) {
  const bool isPlain = text.find_first_of("\"\r\n#") == std::string_view::npos &&
                       text.find(separator) == std::string_view::npos;
  if (isPlain && text == trimmed(text)) return std::string(text);
  std::string quoted = "\"";
  for (const char letter : text) quoted.append(letter == '"' ? 2 : 1, letter);
  return quoted + '"';
}

std::string textCellOf(std::string_view text) {
  const size_t mark = text.find_first_of("=+-@\t\r"), separator = text.find_first_of(",;\t");
  const bool isLikeFormula = mark != std::string_view::npos && mark == text.find_first_not_of(" \"");
  return quotedIfNeeded((isLikeFormula ? "'" : "") + std::string(text),
                        separator != std::string_view::npos ? text[separator] : ',');
}

bool isAmong(std::string_view word, std::string_view list) {
  return list.find(' ' + std::string(word) + ' ') != std::string_view::npos;
}

}  // namespace warpix
