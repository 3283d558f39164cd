#include "Common/Parameters/ParameterMap.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <limits>

#include "Common/Base/Error.h"
#include "Common/Base/NearestNames.h"
#include "Common/Base/TextLines.h"
#include "Common/Base/Words.h"

namespace warpix {
namespace {

// Spreadsheets write TRUE, and Python True.
std::optional<bool> parseBool(std::string_view text) {
  const std::string word = lowerCase(text);
  if (word == "true" || word == "false") return word == "true";
  return std::nullopt;
}

template <class T>
std::optional<T> parseNumber(std::string_view text) {
  if (const auto value = numberIn<T>(text)) return value;
  // pyelastix writes the numbers 0 and 1 as "false" and "true".
  if (const auto truth = parseBool(text)) return *truth ? 1 : 0;
  if constexpr (std::is_integral_v<T>) {
    const auto real = numberIn(text);
    const double limit = -static_cast<double>(std::numeric_limits<T>::min());
    if (real && *real == std::floor(*real) && std::abs(*real) < limit) return static_cast<T>(*real);
  }
  return std::nullopt;
}

template <class T>
std::string expectation(std::string_view text) {
  if constexpr (std::is_same_v<T, bool>) {
    return R"("true" or "false")";
  } else {
    if (text.find(',') != std::string_view::npos || !isAscii(text)) {
      return "a number. Use a point for decimals, nothing between thousands, and only spaces between values";
    }
    if constexpr (std::is_integral_v<T>) {
      const auto real = numberIn(text);
      if (!real || *real != std::floor(*real)) return "a whole number";
      return fmt::format("a whole number from {} to {}", std::numeric_limits<T>::min(),
                         std::numeric_limits<T>::max());
    }
    return "a number";
  }
}

}  // namespace

void ParameterMap::Entry::addBare(std::string_view value) {
  starts.push_back(written.size());
  written += ' ';
  written += value;
}

void ParameterMap::Entry::addQuoted(std::string_view value) {
  if (value.find_first_of("\"\n\r") != std::string_view::npos) {
    throw Error("The value of {} cannot hold a quotation mark or a line break, so change this name: {}", key,
                value);
  }
  if (!value.empty()) addBare(fmt::format("\"{}\"", value));  // in a file, "" is no value either
}

void ParameterMap::Entry::addNumber(double value) {
  if (std::isnan(value)) return addBare("NaN");
  if (std::isinf(value)) return addBare(value > 0 ? "Infinity" : "-Infinity");
  std::array<char, 400> digits;  // the smallest double takes 327 characters without an exponent
  const auto result = std::to_chars(digits.begin(), digits.end(), value, std::chars_format::fixed);
  addBare({digits.data(), result.ptr});
}

std::string_view ParameterMap::Entry::value(size_t index) const {
  const size_t begin = starts[index] + 1;
  const size_t end = index + 1 < starts.size() ? starts[index + 1] : written.size();
  const size_t quote = written[begin] == '"' ? 1 : 0;
  return std::string_view(written).substr(begin + quote, end - begin - 2 * quote);
}

ParameterMap::Requests& ParameterMap::Requests::operator=(const Requests& other) {
  if (this != &other) keys_ = other.keys();
  return *this;
}

void ParameterMap::Requests::add(std::string_view key) {
  const std::scoped_lock lock(mutex_);
  if (!keys_.contains(key)) keys_.emplace(key);
}

ParameterMap::Requests::Keys ParameterMap::Requests::keys() const {
  const std::scoped_lock lock(mutex_);
  return keys_;
}

const ParameterMap::Entry* ParameterMap::entryOf(std::string_view key) const {
  const auto entry = std::ranges::find(entries_, key, &Entry::key);
  return entry == entries_.end() ? nullptr : &*entry;
}

const ParameterMap::Entry* ParameterMap::request(std::string_view key) const {
  requests_.add(key);
  return entryOf(key);
}

bool ParameterMap::has(std::string_view key) const { return request(key) != nullptr; }

size_t ParameterMap::count(std::string_view key) const {
  const Entry* entry = request(key);
  return entry != nullptr ? entry->count() : 0;
}

template <class T>
T ParameterMap::convert(const Entry& entry, size_t index) const {
  const std::string_view text = entry.value(index);
  if constexpr (std::is_same_v<T, std::string>) {
    return std::string(text);
  } else {
    if constexpr (std::is_same_v<T, bool>) {
      if (const auto value = parseBool(text)) return *value;
    } else {
      if (const auto value = parseNumber<T>(text)) return *value;
    }
    const std::string which = entry.count() > 1 ? fmt::format(" as value {}", index + 1) : "";
    reject(entry.key,
           fmt::format("has {}{}, which must be {}.", quotedWord(text), which, expectation<T>(text)));
  }
}

template <class T>
std::optional<T> ParameterMap::find(std::string_view key, size_t index) const {
  const Entry* entry = request(key);
  if (entry == nullptr || index >= entry->count()) return std::nullopt;
  return convert<T>(*entry, index);
}

template <class T>
std::vector<T> ParameterMap::list(std::string_view key) const {
  const Entry* entry = request(key);
  std::vector<T> values(entry != nullptr ? entry->count() : 0);
  for (size_t index = 0; index < values.size(); ++index) values[index] = convert<T>(*entry, index);
  return values;
}

template std::optional<bool> ParameterMap::find(std::string_view, size_t) const;
template std::optional<int> ParameterMap::find(std::string_view, size_t) const;
template std::optional<int64_t> ParameterMap::find(std::string_view, size_t) const;
template std::optional<double> ParameterMap::find(std::string_view, size_t) const;
template std::optional<std::string> ParameterMap::find(std::string_view, size_t) const;
template std::vector<bool> ParameterMap::list(std::string_view) const;
template std::vector<int> ParameterMap::list(std::string_view) const;
template std::vector<int64_t> ParameterMap::list(std::string_view) const;
template std::vector<double> ParameterMap::list(std::string_view) const;
template std::vector<std::string> ParameterMap::list(std::string_view) const;

void ParameterMap::store(Entry entry) {
  const auto old = std::ranges::find(entries_, entry.key, &Entry::key);
  if (old == entries_.end()) return entries_.push_back(std::move(entry));
  *old = std::move(entry);
}

void ParameterMap::erase(std::string_view key) {
  std::erase_if(entries_, [&](const Entry& entry) { return entry.key == key; });
}

void ParameterMap::reject(std::string_view key, std::string_view problem) const {
  constexpr size_t mostShown = 12;
  std::string place = source_;
  std::string values;
  if (const Entry* entry = entryOf(key)) {
    if (entry->line > 0) place += fmt::format("{}{}", place.empty() ? "line " : ":", entry->line);
    values = entry->count() > mostShown ? entry->written.substr(0, entry->starts[mostShown / 2]) + " ..."
                                        : entry->written;
  }
  throw Error("{}{}({}{}) {}", place, place.empty() ? "" : ": ", key, shortened(values, 400), problem);
}

void ParameterMap::rejectMissing(std::string_view key) const {
  if (entryOf(key) != nullptr) reject(key, "is empty. Give it a value.");
  const auto similar = nearestNames(key, unreadKeys(), 1);
  // A longer key that merely holds this one, as TransformParameters holds Transform, is no misspelling.
  if (similar.empty() || std::abs(std::ssize(similar[0]) - std::ssize(key)) > 2) {
    reject(key, "is missing and has no default. Add a line for it.");
  }
  reject(key, fmt::format("is missing and has no default. Is \"{}\" a misspelling of it?", similar[0]));
}

std::vector<std::string> ParameterMap::unreadKeys() const {
  const auto requested = requests_.keys();
  std::vector<std::string> keys;
  for (const Entry& entry : entries_) {
    if (!requested.contains(entry.key)) keys.push_back(entry.key);
  }
  return keys;
}

std::vector<std::string> ParameterMap::requestedKeys() const {
  const auto requested = requests_.keys();
  return {requested.begin(), requested.end()};
}

}  // namespace warpix
