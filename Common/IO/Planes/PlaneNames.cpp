#include "Common/IO/Planes/PlaneNames.h"

#include <algorithm>
#include <map>
#include <numeric>
#include <set>

#include "Common/Base/Error.h"
#include "Common/Base/Words.h"

namespace warpix {
namespace {

// A file's name without its ending, as numbers with the text before, between and after them.
struct Name {
  explicit Name(const std::string& file) : whole(file) {
    const std::string stem = lowerCase(file.substr(0, file.rfind('.')));
    constexpr std::string_view digits = "0123456789";
    for (size_t at = 0;;) {
      const size_t start = stem.find_first_of(digits, at);
      texts.push_back(stem.substr(at, start - at));
      if (start == std::string::npos) break;
      at = std::min(stem.find_first_not_of(digits, start), stem.size());
      numbers.push_back(leadingNumber<uint64_t>(stem.substr(start)).value_or(UINT64_MAX));
    }
  }

  bool isPng() const { return lowerCase(whole).ends_with(".png"); }

  std::string whole;
  std::vector<std::string> texts;
  std::vector<uint64_t> numbers;
};
using Names = std::vector<Name>;

bool comesBefore(const Name& a, const Name& b) {
  for (size_t at = 0; at < std::min(a.texts.size(), b.texts.size()); ++at) {
    if (a.texts[at] != b.texts[at]) return a.texts[at] < b.texts[at];
    if (at == a.numbers.size() || at == b.numbers.size()) break;
    if (a.numbers[at] != b.numbers[at]) return a.numbers[at] < b.numbers[at];
  }
  return std::pair(a.numbers.size(), a.whole) < std::pair(b.numbers.size(), b.whole);
}

Error severalStacks(const Name& one, const Name& other) {
  return Error(
      "names such as {} and {} do not number the planes of one stack. Give each stack a folder of its own, "
      "and "
      "each plane one number.",
      one.whole, other.whole);
}

std::vector<uint64_t> valuesOf(const Names& names, size_t field) {
  std::set<uint64_t> values;
  for (const Name& name : names) values.insert(name.numbers[field]);
  return {values.begin(), values.end()};
}

// As in ch00, and in z001_c1 or s1_w2. A "c" before the only number may stand for anything.
bool countsChannels(const Name& name, size_t field) {
  const std::string text = name.texts[field].substr(0, name.texts[field].find_last_not_of("_-= ") + 1);
  const std::string word = text.substr(text.find_last_not_of("abcdefghijklmnopqrstuvwxyz") + 1);
  return word == "ch" || word == "chan" || word == "channel" ||
         (name.numbers.size() > 1 && (word == "c" || word == "w"));
}

// Any even step will do. A few gaps are lost files. Numbers with many give an order, and no places.
void checkSteps(const std::vector<uint64_t>& numbers, LostPlanes lost, std::vector<std::string>& warnings) {
  uint64_t step = 0;
  for (const uint64_t number : numbers) step = std::gcd(step, number - numbers.front());
  const auto gap = std::ranges::adjacent_find(numbers, [&](uint64_t a, uint64_t b) { return b - a != step; });
  if (gap == numbers.end()) return;
  const uint64_t missing = (numbers.back() - numbers.front()) / step - (numbers.size() - 1);
  if (lost == LostPlanes::Refused && missing <= numbers.size() / 3) {
    throw Error("the planes' numbers jump from {} to {}. Add the missing planes, or number the files anew.",
                gap[0], gap[1]);
  }
  warnings.push_back(
      fmt::format("the planes' numbers have gaps, as from {} to {}. The planes are stacked at even steps.",
                  gap[0], gap[1]));
}

// For names that differ only in their numbers. The first that changes counts the slices, and later ones, such
// as the time of day, may change with it.
void arrange(Names& names, LostPlanes lost, PlaneOrder& order) {
  std::optional<size_t> slice, channel;
  for (size_t field = 0; field < names[0].numbers.size(); ++field) {
    if (valuesOf(names, field).size() == 1) continue;
    std::optional<size_t>& role = countsChannels(names[0], field) ? channel : slice;
    if (!role) role = field;
  }
  const auto placeOf = [&](const Name& name) {
    return std::pair(slice ? name.numbers[*slice] : 0, channel ? name.numbers[*channel] : 0);
  };
  std::ranges::stable_sort(names, {}, placeOf);
  if (const auto twin = std::ranges::adjacent_find(names, {}, placeOf); twin != names.end())
    throw severalStacks(twin[0], twin[1]);
  const std::vector<uint64_t> slices = slice ? valuesOf(names, *slice) : std::vector<uint64_t>{0};
  order.channels = channel ? static_cast<int>(valuesOf(names, *channel).size()) : 1;
  if (names.size() != slices.size() * order.channels) {
    throw Error("its names tell of {} slices of {} channels, but it has {} planes. Add the missing ones.",
                slices.size(), order.channels, names.size());
  }
  checkSteps(slices, lost, order.warnings);
}

}  // namespace

PlaneOrder orderOfPlanes(const std::vector<std::string>& files, LostPlanes lost) {
  Names names(files.begin(), files.end());
  std::ranges::sort(names, comesBefore);
  std::map<std::vector<std::string>, Names> byPattern;
  for (const Name& name : names) byPattern[name.texts].push_back(name);
  const auto& [pattern, series] =
      *std::ranges::max_element(byPattern, {}, [](const auto& group) { return group.second.size(); });

  // Where the first numbers tell all files apart, as in 01_liver and 02_kidney, the words after do not
  // matter.
  std::set<uint64_t> firstNumbers;
  for (const Name& name : names) {
    if (!name.numbers.empty() && name.texts[0] == pattern[0]) firstNumbers.insert(name.numbers[0]);
  }
  PlaneOrder order;
  if (byPattern.size() > 1 && firstNumbers.size() == names.size()) {
    checkSteps({firstNumbers.begin(), firstNumbers.end()}, lost, order.warnings);
  } else if (series.size() > 1) {
    for (const Name& name : names) {
      if (name.texts == pattern) continue;
      if (!name.numbers.empty() && name.isPng() == series[0].isPng()) throw severalStacks(series[0], name);
      order.warnings.push_back(
          fmt::format("{} is left out, since it is not named like {}.", name.whole, series[0].whole));
    }
    names = series;
    arrange(names, lost, order);
  }
  for (const Name& name : names) order.names.push_back(name.whole);
  return order;
}

}  // namespace warpix
