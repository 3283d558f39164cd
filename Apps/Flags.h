#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace warpix {

struct FlagRules {
  std::vector<std::string> known;
  std::vector<std::string> numbered{};  // known flags that may end in a number, of which 0 is implied
  std::string repeatable{};
  bool (*isAlsoKnown)(std::string_view flag) = nullptr;
};

// A command line as elastix reads it: pairs of a flag and a value.
class Flags {
 public:
  Flags(const std::vector<std::string>& arguments, const FlagRules& rules);

  std::optional<std::string> find(const std::string& flag) const;
  std::vector<std::string> all(const std::string& flag) const;  // in order, or by their numbers
  std::map<std::string, std::string> allOf(bool (*isWanted)(std::string_view flag)) const;

  // About what was ignored.
  const std::vector<std::string>& warnings() const { return warnings_; }

 private:
  void add(const std::string& flag, const std::string& value, const FlagRules& rules);
  void gatherNumbered(const std::string& stem);

  std::map<std::string, std::vector<std::string>> values_;
  std::vector<std::string> warnings_;
};

}  // namespace warpix
