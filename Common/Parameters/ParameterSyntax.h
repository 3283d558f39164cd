#pragma once

// The two forms of elastix's parameter files. The scanners throw Error with the source's name and the line.

#include <functional>
#include <string_view>

namespace warpix {

// Starts an entry that other programs take for a comment.
constexpr std::string_view ownEntryMark = "// For warpix: (";

struct EntryReceiver {
  std::function<void(std::string_view key, int line)> addEntry;
  std::function<void(std::string_view value, bool isQuoted)> addValue;  // to the last entry
};

// (Key value value ...)
void scanBracketed(std::string_view text, std::string_view source, const EntryReceiver& receiver);

// Key = [value, value, ...]
void scanToml(std::string_view text, std::string_view source, const EntryReceiver& receiver);
// By its first entry, so that a pipe or a renamed file is read too.
bool isToml(std::string_view text);

}  // namespace warpix
