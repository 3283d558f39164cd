#include "Common/ParameterFile.h"

#include <algorithm>

#include "Common/Error.h"
#include "Common/TextFile.h"

namespace warpix {
namespace {

constexpr size_t npos = std::string_view::npos;

bool isBlank(char c) { return c == ' ' || c == '\t'; }

std::string_view trimmed(std::string_view text) {
  while (!text.empty() && isBlank(text.front())) text.remove_prefix(1);
  while (!text.empty() && isBlank(text.back())) text.remove_suffix(1);
  return text;
}

std::string_view takeLine(std::string_view& text) {
  const size_t length =
      std::ranges::find_if(text, [](char c) { return c == '\n' || c == '\r'; }) - text.begin();
  const std::string_view line = text.substr(0, length);
  text.remove_prefix(length);
  if (!text.empty()) text.remove_prefix(text.starts_with("\r\n") ? 2 : 1);
  return line;
}

std::string_view withoutComment(std::string_view line) {
  for (size_t at = line.find("//"); at != npos; at = line.find("//", at + 1)) {
    if (std::ranges::count(line.substr(0, at), '"') % 2 == 0) return line.substr(0, at);
  }
  return line;
}

// Takes the entry on one line apart.
class EntryScanner {
 public:
  EntryScanner(std::string_view entry, std::string_view source, int line)
      : entry_(entry), source_(source), line_(line) {
    if (!entry.starts_with('(')) reject("is no entry. Write (Key value ...), or start a comment with //.");
    if (std::ranges::count(entry, '"') % 2 != 0) reject("has an unpaired quotation mark. Add or remove one.");
    if (!entry.ends_with(')')) {
      reject("does not end with \")\". Keep an entry on one line, and start a comment with //.");
    }
    rest_ = entry.substr(1, entry.size() - 2);
  }

  // elastix gives "( Key value)" no effect. The blank stays in the key, so that it is reported as unknown.
  std::string_view takeKey() {
    const std::string_view key = takeWord(std::min(rest_.find_first_not_of(" \t"), rest_.size()));
    if (key.empty()) reject("has no key. Write (Key value ...), without quotation marks around the key.");
    if (const size_t at = key.find_first_of(".,:;!@#$%^&'()*+|<>?"); at != npos) {
      reject(fmt::format("has \"{}\" in its key. Write (Key value ...), with only spaces between.", key[at]));
    }
    if (!hasValue()) reject("has no value. Add one after a space, or remove the line.");
    return key;
  }

  bool hasValue() {
    rest_ = trimmed(rest_);
    return !rest_.empty();
  }

  bool isQuoted() const { return rest_.starts_with('"'); }

  std::string_view takeQuoted() {
    const std::string_view value = rest_.substr(1, rest_.find('"', 1) - 1);
    rest_.remove_prefix(value.size() + 2);
    return value;
  }

  std::string_view takeBare() {
    const std::string_view value = takeWord(0);
    if (value.find(")(") != npos || (value.ends_with(')') && trimmed(rest_).starts_with('('))) {
      reject("holds several entries. Give each a line of its own.");
    }
    return value;
  }

  [[noreturn]] void reject(std::string_view problem) const {
    constexpr size_t mostShown = 80;
    throw Error("{}:{}: {}{} {}", source_, line_, entry_.substr(0, mostShown),
                entry_.size() > mostShown ? "..." : "", problem);
  }

 private:
  std::string_view takeWord(size_t length) {
    while (length < rest_.size() && !isBlank(rest_[length]) && rest_[length] != '"') ++length;
    const std::string_view word = rest_.substr(0, length);
    rest_.remove_prefix(length);
    return word;
  }

  std::string_view entry_;
  std::string_view source_;
  int line_;
  std::string_view rest_;
};

}  // namespace

ParameterMap readParameterFile(const std::filesystem::path& path) {
  if (path.extension() == ".toml") {
    throw Error("{}: warpix does not read TOML parameter files. Save it as .txt, one (Key value ...) a line.",
                path.string());
  }
  return parseParameters(readTextFile(path), path.string());
}

ParameterMap parseParameters(std::string_view text, std::string source) {
  ParameterMap map(std::move(source));
  map.text_ = text;
  for (int line = 1; !text.empty(); ++line) {
    const std::string_view content = trimmed(withoutComment(takeLine(text)));
    if (content.empty()) continue;
    EntryScanner scanner(content, map.source(), line);
    ParameterMap::Entry entry(scanner.takeKey(), line);
    if (const auto* earlier = map.entryOf(entry.key)) {
      scanner.reject(fmt::format("repeats the key of line {}. Remove one of the two.", earlier->line));
    }
    entry.written.reserve(content.size());
    while (scanner.hasValue()) {
      if (scanner.isQuoted()) {
        entry.addQuoted(scanner.takeQuoted());
      } else {
        entry.addBare(scanner.takeBare());
      }
    }
    map.store(std::move(entry));
  }
  return map;
}

std::string formatParameters(const ParameterMap& map) {
  std::string text;
  for (const auto& entry : map.entries_) {
    text.append("(").append(entry.key).append(entry.written).append(entry.count() > 0 ? ")\n" : " \"\")\n");
  }
  return text;
}

}  // namespace warpix
