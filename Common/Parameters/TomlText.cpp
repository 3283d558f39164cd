#include "Common/Parameters/TomlText.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cstdint>
#include <vector>

#include "Common/Base/TextLines.h"
#include "Common/Base/Words.h"
#include "Common/Parameters/ParameterSyntax.h"

namespace warpix {
namespace {

std::string tomlString(std::string_view text) {
  std::string written = "\"";
  for (const char letter : text) {
    if (static_cast<unsigned char>(letter) < ' ' || letter == '\x7F') {
      written += fmt::format("\\u{:04X}", static_cast<int>(letter));
      continue;
    }
    if (letter == '\\' || letter == '"') written += '\\';
    written += letter;
  }
  return written + '"';
}

// Numbers are spelled anew, since TOML has no ".5", "1." or "007".
std::string tomlValue(std::string_view value, bool isQuoted) {
  if (value == "true" || value == "false") return std::string(value);
  if (isQuoted) return tomlString(value);
  if (const auto whole = numberIn<int64_t>(value)) return std::to_string(*whole);
  const std::optional<double> real = numberIn(value);
  return real ? fmt::format("{}", *real) : tomlString(value);
}

std::string tomlLine(std::string_view line, std::string_view source) {
  std::string key;
  std::vector<std::string> values;
  scanBracketed(
      line, source,
      {[&](std::string_view name, int /*line*/) { key = name; },
       [&](std::string_view value, bool isQuoted) { values.push_back(tomlValue(value, isQuoted)); }});
  if (key.empty()) return line.starts_with("//") ? fmt::format("#{}", line.substr(2)) : "";
  return values.size() == 1 ? fmt::format("{} = {}", key, values.front())
                            : fmt::format("{} = [{}]", key, fmt::join(values, ", "));
}

}  // namespace

std::string inToml(std::string_view bracketed, std::string_view source) {
  std::string text;
  while (!bracketed.empty()) text.append(tomlLine(takeLine(bracketed), source)).append("\n");
  return text;
}

}  // namespace warpix
