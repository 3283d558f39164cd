#include "Common/IO/Nrrd/NrrdFields.h"

#include <algorithm>
#include <cmath>
#include <fstream>

#include "Common/Base/TextLines.h"
#include "Common/Base/Words.h"
#include "Common/IO/Files.h"
#include "Common/IO/Formats.h"

namespace warpix {
namespace {

std::string keywordOf(std::string_view text) {
  std::string word = lowerCase(text);
  std::erase_if(word, [](char letter) { return !isDigit(letter) && (letter < 'a' || letter > 'z'); });
  return word;
}

// Quotation marks and brackets keep blanks within a value, and are dropped.
std::vector<std::string> valuesIn(std::string_view text) {
  std::vector<std::string> values;
  while (!(text = trimmed(text)).empty()) {
    const std::string_view ends = text[0] == '"' ? "\"" : text[0] == '(' ? ")" : " \t";
    if (ends.size() == 1) text.remove_prefix(1);
    const size_t length = std::min(text.find_first_of(ends), text.size());
    values.emplace_back(text.substr(0, length));
    text.remove_prefix(std::min(length + 1, text.size()));
  }
  return values;
}

}  // namespace

NrrdFields::NrrdFields(const std::filesystem::path& path) : path_(path) {
  if (InputFile(path).text(0, 4) != "NRRD") throw unrecognisedFile(path);
  std::ifstream file(path, std::ios::binary);
  bool isListing = false;
  for (std::string line; std::getline(file, line);) {
    end_ += line.size() + 1;
    if (line.ends_with('\r')) line.pop_back();
    if (line.empty()) return;
    const size_t colon = line.find(':');
    if (isListing) {
      listedFiles_.push_back(line);
    } else if (line[0] != '#' && colon != std::string::npos && line[colon + 1] != '=') {
      const std::string name = keywordOf(line.substr(0, colon));
      const std::string_view value = trimmed(std::string_view(line).substr(colon + 1));
      fields_[name == "centerings" ? "centers" : name] = value;
      isListing = name == "datafile" && Words(value).next() == "LIST";
    }
  }
  if (!has("datafile")) throw damagedFile("no pixels follow the header");
}

std::string NrrdFields::text(const std::string& field) const { return has(field) ? fields_.at(field) : ""; }

std::string NrrdFields::keyword(const std::string& field) const { return keywordOf(text(field)); }

int64_t NrrdFields::integer(const std::string& field) const {
  const std::optional<int64_t> number = has(field) ? numberIn<int64_t>(text(field)) : 0;
  if (!number) throw invalid(field);
  return *number;
}

std::vector<std::string> NrrdFields::words(const std::string& field, size_t count) const {
  if (!has(field)) return std::vector<std::string>(count);
  std::vector<std::string> values = valuesIn(text(field));
  if (values.size() != count) throw invalid(field);
  for (std::string& value : values) value = value == "???" || value == "none" ? "" : lowerCase(value);
  return values;
}

std::vector<double> NrrdFields::numbers(const std::string& field, size_t count) const {
  std::vector<double> values;
  for (const std::string& word : words(field, count)) {
    const std::optional<double> number = word.empty() ? NAN : numberIn(word);
    if (!number) throw invalid(field);
    values.push_back(*number);
  }
  return values;
}

std::vector<std::optional<PerAxis>> NrrdFields::vectors(const std::string& field, size_t count,
                                                        int length) const {
  std::vector<std::optional<PerAxis>> values;
  for (std::string& word : words(field, count)) {
    std::ranges::replace(word, ',', ' ');
    Words components(word);
    PerAxis vector{};
    for (int at = 0; at < length && !word.empty(); ++at) {
      const std::optional<double> number = numberIn(components.next());
      if (!number) throw invalid(field);
      vector[at] = *number;
    }
    if (!components.next().empty()) throw invalid(field);
    values.push_back(word.empty() || std::isnan(vector[0]) ? std::nullopt : std::optional(vector));
  }
  return values;
}

Error NrrdFields::invalid(const std::string& field) const {
  return Error("the header's field \"{}\" {}. Correct the header, or export the file again.", field,
               has(field) ? "cannot be " + quotedWord(text(field)) : "is missing");
}

}  // namespace warpix
