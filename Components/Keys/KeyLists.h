#pragma once

// The keys that each component reads. Their defaults stand here alone.

#include <string>
#include <string_view>
#include <vector>

#include "Common/Parameters/ParameterMap.h"

namespace warpix {

// Keys are divided by spaces. "Key=value" gives a default that does not depend on the images or other keys.
using KeyList = std::string;

struct ListedKey {
  std::string name, fallback;  // which may be empty
};

std::vector<ListedKey> keysIn(std::string_view list);

// Those of a component, or those that all of a kind share, such as "Metric".
KeyList keysOf(std::string_view owner);

// The owner's own default, or else the first that is listed. Throws std::out_of_range if there is none.
const std::string& listedDefault(std::string_view key, std::string_view owner = "");

template <class T>
T defaultOf(std::string_view key, std::string_view owner = "") {
  ParameterMap listed;
  listed.set(key, listedDefault(key, owner));
  return listed.require<T>(key);
}

// A key's first value, or its default.
template <class T>
T setting(const ParameterMap& keys, std::string_view key) {
  return keys.get(key, defaultOf<T>(key));
}

}  // namespace warpix
