#include <algorithm>
#include <vector>

#include "Common/Base/Error.h"
#include "Common/Base/TextLines.h"
#include "Common/Parameters/ParameterSyntax.h"

#define TOML_ENABLE_FORMATTERS 0
// Version 3.3 asserts on some syntax errors, which it reports properly if it goes on.
#define TOML_ASSERT(condition) static_assert(true)
#include <toml++/toml.h>

namespace warpix {
namespace {

constexpr auto advice =
    R"(In TOML, write Key = "text", Key = 0.5 or Key = [1, 2], with a point for decimals.)";

// toml++ 3.3 has undefined behaviour on letters such as é or я. So each byte beyond ASCII passes through it
// as the code point 0x10000 + byte, which also lets the text be in any encoding.
constexpr std::string_view carrierStart = "\xF0\x90";

std::string inCarriers(std::string_view text) {
  std::string carried;
  for (const char letter : text) {
    const auto byte = static_cast<unsigned char>(letter);
    if (byte >= 0x80) carried.append(carrierStart).push_back(static_cast<char>(0x80 | byte >> 6));
    carried += static_cast<char>(byte >= 0x80 ? byte & 0xBF : byte);
  }
  return carried;
}

std::string outOfCarriers(std::string_view carried) {
  std::string text;
  while (!carried.empty()) {
    const bool isCarrier =
        carried.size() >= 4 && carried.starts_with(carrierStart) && (carried[2] & 0xFE) == 0x82;
    text += isCarrier ? static_cast<char>((carried[2] & 3) << 6 | (carried[3] & 0x3F)) : carried[0];
    carried.remove_prefix(isCarrier ? 4 : 1);
  }
  return text;
}

bool addValue(const toml::node& node, const EntryReceiver& receiver) {
  if (const auto* text = node.as_string()) {
    receiver.addValue(outOfCarriers(text->get()), true);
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
    if (!isRemark(trimmed(line))) plain += inCarriers(line);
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
    receiver.addEntry(outOfCarriers(key), line);
    const auto add = [&](const toml::node& value) { return addValue(value, receiver); };
    const toml::node& node = *table.get(key);
    const toml::array* list = node.as_array();
    if (list != nullptr ? std::all_of(list->begin(), list->end(), add) : add(node)) continue;
    throw Error("{}:{}: {} is a table, a date or a list of lists, which no key takes. {}", source, line,
                shortened(outOfCarriers(key), 80), advice);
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
