#include "Common/Base/TextLines.h"

#include <rapidjson/encodings.h>
#include <rapidjson/memorystream.h>

#include <algorithm>
#include <utility>

namespace warpix {
namespace {

// Each plain mark, with those that word processors put for it. Bytes on their own are those of Windows-1252.
constexpr std::pair<std::string_view, std::u32string_view> marks[] = {
    {"\"", U"\"“”„«»＂\x93\x94\x84"},   {"'", U"‘’\x91\x92"}, {"-", U"−–‑\x96"}, {"(", U"（"}, {")", U"）"},
    {" ", U"\u00A0\u2009\u202F\u3000"}, {"", U"\u200B\uFEFF"}};

// The bytes of the first letter, and its plain form. A byte that starts no letter of UTF-8 stands for itself.
std::pair<std::string_view, std::string_view> firstLetterOf(std::string_view text) {
  rapidjson::MemoryStream bytes(text.data(), text.size());
  unsigned code = 0;
  const bool isLetter = rapidjson::UTF8<>::Decode(bytes, &code);
  const std::string_view typed = text.substr(0, isLetter ? bytes.Tell() : 1);
  for (const auto& [plain, forms] : marks) {
    if (forms.find(isLetter ? code : static_cast<unsigned char>(text[0])) != forms.npos)
      return {typed, plain};
  }
  return {typed, typed};
}

bool separatesThousands(std::string_view before, std::string_view after) {
  const auto digits = std::ranges::find_if_not(after, isDigit) - after.begin();
  return !before.empty() && isDigit(before.back()) && digits == 3;
}

}  // namespace

bool isAscii(std::string_view text) {
  return std::ranges::none_of(text, [](char letter) { return (letter & 0x80) != 0; });
}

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
  std::string result;
  for (bool isQuoted = false; !line.empty();) {
    auto [typed, plain] = firstLetterOf(line);
    // Between two plain quotation marks, curly ones are part of a name.
    const size_t closing = typed == "\"" && !isQuoted ? line.find('"', 1) : std::string_view::npos;
    if (closing != std::string_view::npos) typed = plain = line.substr(0, closing + 1);
    line.remove_prefix(typed.size());
    if (plain == "\"") isQuoted = !isQuoted;
    const bool stays = isQuoted ? plain != "\"" : plain == " " && separatesThousands(result, line);
    result += stays ? typed : plain;
  }
  return result;
}

}  // namespace warpix
