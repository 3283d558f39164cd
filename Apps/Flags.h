#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace warpix {

struct FlagRules {
  std::vector<std::string> known;
  std::map<std::string, std::string> aliases{};  // to a known flag
  std::string repeatable{};
  // What a flag of the original program would need, if warpix lacks that.
  std::optional<std::string> (*missingFeature)(std::string_view flag) = nullptr;
};

// A command line as elastix reads it: pairs of a flag and a value.
class Flags {
 public:
  Flags(const std::vector<std::string>& arguments, const FlagRules& rules);

  std::optional<std::string> find(const std::string& flag) const;
  std::vector<std::string> all(const std::string& flag) const;

  // About what was ignored, and about what must not be.
  const std::vector<std::string>& warnings() const { return warnings_; }
  const std::vector<std::string>& refusals() const { return refusals_; }

 private:
  void add(const std::string& flag, const std::string& value, const FlagRules& rules);

  std::map<std::string, std::vector<std::string>> values_;
  std::vector<std::string> warnings_;
  std::vector<std::string> refusals_;
};

}  // namespace warpix
