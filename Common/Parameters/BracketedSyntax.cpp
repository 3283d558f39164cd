#include <algorithm>

#include "Common/Base/Error.h"
#include "Common/Base/TextLines.h"
#include "Common/Base/Words.h"
#include "Common/Parameters/ParameterSyntax.h"

namespace warpix {
namespace {

constexpr size_t npos = std::string_view::npos;

class BracketedScanner {
 public:
  BracketedScanner(std::string_view text, std::string_view source, const EntryReceiver& receiver)
      : text_(text), source_(source), receiver_(receiver) {}

  void scan() {
    while (nextLine()) {
      start_ = shortened(rest_, 80);
      startLine_ = lineNumber_;
      if (!rest_.starts_with('(')) reject("is no entry. Write (Key value ...), or start a comment with //.");
      rest_.remove_prefix(1);
      bool isClosed = cutAtEnd();
      takeKey();
      bool hasValue = takeValues();
      // An editor may have wrapped a long entry.
      while (!isClosed) {
        if (!nextLine() || rest_.starts_with('('))
          reject("does not end with \")\". Add that, or copy the file again if it is cut short.");
        isClosed = cutAtEnd();
        hasValue = takeValues() || hasValue;
      }
      if (!hasValue) reject("has no value. Add one after a space, or remove the line.");
    }
  }

 private:
  bool nextLine() {
    while (!text_.empty()) {
      line_ = withPlainMarks(takeLine(text_));
      ++lineNumber_;
      rest_ = trimmed(line_);
      if (rest_.starts_with(ownEntryMark)) rest_.remove_prefix(ownEntryMark.size() - 1);
      if (!rest_.empty() && !isRemark(rest_)) return true;
    }
    return false;
  }

  // Leaves only the entry's part of the line, and says whether the entry ends there.
  bool cutAtEnd() {
    int depth = 1;
    size_t at = 0;
    for (; at < rest_.size() && !(rest_[at] == '/' && rest_.substr(at).starts_with("//")); ++at) {
      if (rest_[at] == '"') at = rest_.find('"', at + 1);
      if (at == npos) reject("has an unpaired quotation mark. Add or remove one.");
      if (rest_[at] == '(') ++depth;
      if (rest_[at] != ')' || --depth > 0) continue;
      checkTrailingText(trimmed(rest_.substr(at + 1)));
      rest_ = rest_.substr(0, at);
      return true;
    }
    while (at > 0 && isBlank(rest_[at - 1])) --at;
    const bool isClosed = rest_.substr(0, at).ends_with(')');  // after a bracket too many, as elastix allows
    rest_ = rest_.substr(0, isClosed ? at - 1 : at);
    return isClosed;
  }

  // Words after an entry are a remark, unless they look as if they were meant to count.
  void checkTrailingText(std::string_view text) const {
    if (text.starts_with('(')) reject("holds several entries. Give each a line of its own.");
    Words words(text.substr(0, text.find("//")));
    const auto isValue = [](std::string_view word) { return word.starts_with('"') || numberIn(word); };
    std::string_view word = words.next();
    if (!isValue(word) && (word.size() < 2 || !word.ends_with(')') || isRemark(word))) return;
    while (isValue(word)) word = words.next();
    if (word.empty() || word.ends_with(')'))
      reject("has values after its \")\". Move them inside, or start a comment with //.");
  }

  // elastix gives "( Key value)" no effect. The blank stays in the key, so that it is reported as unknown.
  void takeKey() {
    const std::string_view key = takeWord(std::min(rest_.find_first_not_of(" \t"), rest_.size()));
    if (key.empty()) reject("has no key. Write (Key value ...), without quotation marks around the key.");
    if (const size_t at = key.find_first_of(".,:;!@#$%^&'()*+|<>?"); at != npos) {
      reject(fmt::format("has \"{}\" in its key. Write (Key value ...), with only spaces between.", key[at]));
    }
    receiver_.addEntry(key, startLine_);
  }

  bool takeValues() {
    const bool hasAny = !trimmed(rest_).empty();
    while (!(rest_ = trimmed(rest_)).empty()) {
      if (rest_.starts_with('"')) {
        const std::string_view value = rest_.substr(1, rest_.find('"', 1) - 1);
        rest_.remove_prefix(value.size() + 2);
        receiver_.addValue(value, true);
      } else {
        takeBare();
      }
    }
    return hasAny;
  }

  void takeBare() {
    std::string_view value = takeWord(0);
    if (value.ends_with(',')) value.remove_suffix(1);  // before a blank, it is no decimal comma
    const bool isQuoted = value.size() > 1 && value.starts_with('\'') && value.ends_with('\'');
    receiver_.addValue(isQuoted ? value.substr(1, value.size() - 2) : value, isQuoted);
  }

  std::string_view takeWord(size_t length) {
    while (length < rest_.size() && !isBlank(rest_[length]) && rest_[length] != '"') ++length;
    const std::string_view word = rest_.substr(0, length);
    rest_.remove_prefix(length);
    return word;
  }

  [[noreturn]] void reject(std::string_view problem) const {
    throw Error("{}:{}: {} {}", source_, startLine_, start_, problem);
  }

  std::string_view text_;
  std::string_view source_;
  const EntryReceiver& receiver_;
  std::string line_;
  std::string_view rest_;  // of line_
  int lineNumber_ = 0;
  std::string start_;  // of the entry, for messages
  int startLine_ = 0;
};

}  // namespace

void scanBracketed(std::string_view text, std::string_view source, const EntryReceiver& receiver) {
  BracketedScanner(text, source, receiver).scan();
}

}  // namespace warpix
