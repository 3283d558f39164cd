#include "Apps/Flags.h"

#include <fmt/core.h>

#include <algorithm>

#include "Common/NearestNames.h"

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
}

void Flags::add(const std::string& flag, const std::string& value, const FlagRules& rules) {
  const auto alias = rules.aliases.find(flag);
  const std::string& name = alias != rules.aliases.end() ? alias->second : flag;
  if (std::ranges::count(rules.known, name) > 0) {
    std::vector<std::string>& values = values_[name];
    if (values.empty() || name == rules.repeatable) {
      values.push_back(value);
    } else {
      warnings_.push_back(fmt::format(R"("{}" is given more than once. "{}" is used and "{}" ignored.)", name,
                                      values[0], value));
    }
  } else if (const auto feature =
                 rules.missingFeature != nullptr ? rules.missingFeature(flag) : std::nullopt) {
    refusals_.push_back(fmt::format(
        R"("{}" is not yet supported: warpix cannot {}. Leave the flag out, or use the original program for this job.)",
        flag, *feature));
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

std::vector<std::string> Flags::all(const std::string& flag) const {
  const auto found = values_.find(flag);
  return found == values_.end() ? std::vector<std::string>() : found->second;
}

}  // namespace warpix
