#include "Common/Parameters/ParameterText.h"

#include "Common/Base/Error.h"
#include "Common/Base/TextLines.h"
#include "Common/Parameters/ParameterSyntax.h"

namespace warpix {
namespace {

constexpr size_t mostEntries = 10000;
constexpr size_t longestKey = 1000;

}  // namespace

ParameterMap parseParameters(std::string_view text, std::string source) {
  ParameterMap map(std::move(source));
  map.text_ = text;
  const auto addEntry = [&](std::string_view key, int line) {
    if (const auto* earlier = map.entryOf(key)) {
      throw Error("{}:{}: ({} ...) repeats the key of line {}. Remove one of the two.", map.source(), line,
                  key, earlier->line);
    }
    if (map.entries_.size() == mostEntries || key.size() > longestKey) {
      throw Error(
          "{}:{}: a file may have {} entries, with keys of {} letters. Check that it is the one you meant.",
          map.source(), line, mostEntries, longestKey);
    }
    map.entries_.emplace_back(key, line);
  };
  const auto addValue = [&](std::string_view value, bool isQuoted) {
    if (value.empty()) return;
    isQuoted ? map.entries_.back().addBare(fmt::format("\"{}\"", value)) : map.entries_.back().addBare(value);
  };
  (isToml(text) ? scanToml : scanBracketed)(text, map.source(), {addEntry, addValue});
  return map;
}

std::string formatParameters(const ParameterMap& map) {
  std::string text;
  for (const auto& entry : map.entries_) {
    text.append("(").append(entry.key).append(entry.written).append(entry.count() > 0 ? ")\n" : " \"\")\n");
  }
  return text;
}

std::string formatAsComments(const ParameterMap& map) {
  const std::string entries = formatParameters(map);
  std::string text;
  for (std::string_view rest = entries; !rest.empty();)
    text.append(ownEntryMark).append(takeLine(rest).substr(1)).append("\n");
  return text;
}

}  // namespace warpix
