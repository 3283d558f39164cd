#include "Apps/Flags.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>

#include "Common/Base/NearestNames.h"

namespace warpix {

Flags::Flags(const std::vector<std::string>& arguments, const FlagRules& rules) {
  for (size_t next = 0; next < arguments.size();) {
    const std::string& flag = arguments[next++];
    if (const size_t equals = flag.find('='); flag.starts_with("--") && equals != std::string::npos) {
      add(flag.substr(0, equals), flag.substr(equals + 1), rules);
    } else if (next < arguments.size()) {
      add(flag, arguments[next++], rules);
    } else {
      warnings_.push_back(fmt::format(R"(The last argument, "{}", has no value and is ignored.)", flag));
    }
  }
  for (const std::string& stem : rules.numbered) gatherNumbered(stem);
}

// As in elastix, the first gap in the numbers ends them.
void Flags::gatherNumbered(const std::string& stem) {
  while (values_.contains(stem)) {
    const auto next = values_.extract(fmt::format("{}{}", stem, values_[stem].size()));
    if (next.empty()) break;
    values_[stem].push_back(next.mapped().front());
  }
  for (const auto& [flag, values] : values_) {
    if (flag == stem || !flag.starts_with(stem) || std::isdigit(flag[stem.size()]) == 0) continue;
    warnings_.push_back(
        fmt::format(R"("{}" is ignored, as there is no "{}{}". Number them from 0 without a gap.)", flag,
                    stem, all(stem).size()));
  }
}

void Flags::add(const std::string& flag, const std::string& value, const FlagRules& rules) {
  const std::string stem = flag.substr(0, flag.find_last_not_of("0123456789") + 1);
  const bool isNumbered = std::ranges::count(rules.numbered, stem) > 0;
  const std::string& name = isNumbered && flag == stem + "0" ? stem : flag;
  if (isNumbered || std::ranges::count(rules.known, name) > 0 ||
      (rules.isAlsoKnown != nullptr && rules.isAlsoKnown(name))) {
    std::vector<std::string>& values = values_[name];
    if (values.empty() || name == rules.repeatable) {
      values.push_back(value);
    } else {
      warnings_.push_back(fmt::format(R"("{}" is given more than once. "{}" is used and "{}" ignored.)", name,
                                      values[0], value));
    }
  } else {
    const std::vector<std::string> nearest = nearestNames(flag, rules.known, 1);
    const std::string advice =
        nearest.empty() ? "--help lists the flags." : fmt::format(R"(Did you mean "{}"?)", nearest[0]);
    warnings_.push_back(
        fmt::format(R"(The unknown flag "{}" is ignored, with its value "{}". {})", flag, value, advice));
  }
}

std::optional<std::string> Flags::find(const std::string& flag) const {
  const auto found = values_.find(flag);
  if (found == values_.end()) return std::nullopt;
  return found->second.front();
}

std::map<std::string, std::string> Flags::allOf(bool (*isWanted)(std::string_view flag)) const {
  std::map<std::string, std::string> wanted;
  for (const auto& [flag, values] : values_) {
    if (isWanted(flag)) wanted.emplace(flag, values.front());
  }
  return wanted;
}

std::vector<std::string> Flags::all(const std::string& flag) const {
  const auto found = values_.find(flag);
  return found == values_.end() ? std::vector<std::string>() : found->second;
}

}  // namespace warpix
