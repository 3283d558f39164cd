#include <algorithm>
#include <vector>

#include "Common/Error.h"
#include "Common/ParameterSyntax.h"
#include "Common/TextLines.h"

#define TOML_ENABLE_FORMATTERS 0
#include <toml++/toml.h>

namespace warpix {
namespace {

constexpr auto advice =
    R"(In TOML, write Key = "text", Key = 0.5 or Key = [1, 2], with a point for decimals.)";

bool addValue(const toml::node& node, const EntryReceiver& receiver) {
  if (const auto* text = node.as_string()) {
    receiver.addValue(text->get(), true);
  } else if (const auto* truth = node.as_boolean()) {
    receiver.addValue(truth->get() ? "true" : "false", true);
  } else if (const auto* whole = node.as_integer()) {
    receiver.addValue(std::to_string(whole->get()), false);
  } else if (const auto* real = node.as_floating_point()) {
    receiver.addValue(fmt::format("{}", real->get()), false);
  } else {
    return false;
  }
  return true;
}

toml::table parsed(std::string_view text, std::string_view source) {
  std::string plain;
  while (!text.empty()) {
    const std::string line = withPlainMarks(takeLine(text));
    if (!isRemark(trimmed(line))) plain += line;
    plain += '\n';
  }
  try {
    return toml::parse(plain);
  } catch (const toml::parse_error& problem) {
    throw Error("{}:{}: {}. {}", source, problem.source().begin.line, problem.description(), advice);
  }
}

}  // namespace

void scanToml(std::string_view text, std::string_view source, const EntryReceiver& receiver) {
  const toml::table table = parsed(text, source);
  std::vector<std::pair<int, std::string_view>> keysByLine;
  for (const auto& [key, node] : table) keysByLine.emplace_back(key.source().begin.line, key.str());
  std::sort(keysByLine.begin(), keysByLine.end());
  for (const auto& [line, key] : keysByLine) {
    receiver.addEntry(key, line);
    const auto add = [&](const toml::node& value) { return addValue(value, receiver); };
    const toml::node& node = *table.get(key);
    const toml::array* list = node.as_array();
    if (list != nullptr ? std::all_of(list->begin(), list->end(), add) : add(node)) continue;
    throw Error("{}:{}: {} is a table, a date or a list of lists, which no key takes. {}", source, line, key,
                advice);
  }
}

bool isToml(std::string_view text) {
  while (!text.empty()) {
    const std::string_view line = trimmed(takeLine(text));
    if (line.empty() || isRemark(line)) continue;
    return line.starts_with('[') || line.find('=') < line.find('(');
  }
  return false;
}

}  // namespace warpix
