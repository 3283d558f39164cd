#pragma once

#include <span>

#include "Common/Parameters/ParameterMap.h"
#include "warpix/Stage.h"

namespace warpix {

// From "KEY=VALUE", where commas or spaces divide several values. Throws Error.
Override parseOverride(std::string_view text);

// The keys that a user changes without copying a file. All throw Error.
class Overrides {
 public:
  explicit Overrides(std::span<const Override> given);

  // One for the stage alone wins over one for all stages.
  std::vector<std::string> keys() const;
  ParameterMap of(size_t stage) const;
  // Sets those keys, and drops the ones that would win over them. Tells whether there were any.
  bool apply(size_t stage, ParameterMap& keys) const;
  // Refuses one that none of these stages would heed.
  void checkUse(std::span<const ParameterMap> stages) const;

 private:
  struct Entry {
    std::optional<size_t> stage;
    std::string key;
    std::vector<std::string> values;
  };

  std::vector<Entry> entries_;
};

}  // namespace warpix
