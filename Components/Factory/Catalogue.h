#pragma once

// What Factory.cpp's list says about the components, for messages, "warpix check" and the manual.

#include <string>
#include <string_view>
#include <vector>

namespace warpix {

class ParameterMap;

// What a component needs besides a pair of images.
enum class Needs { Nothing, PointSets, Series };

// Keys are divided by spaces. "Key=value" gives a default that does not depend on the images or other keys.
using KeyList = std::string;

struct ComponentInfo {
  std::string name;
  KeyList keys;
  Needs needs;
};

// The components that one key, such as Metric, chooses from.
struct KindInfo {
  std::string key;
  std::string fallback;  // empty: the key is required
  KeyList sharedKeys;
  std::string missing;  // the names of elastix's others, divided by spaces
  std::vector<ComponentInfo> components{};
};

const std::vector<KindInfo>& catalogue();

struct ListedKey {
  std::string name, fallback;  // which may be empty
};

std::vector<ListedKey> keysIn(std::string_view list);

// Those of a kind that a file names or gets by default, without any that warpix lacks.
std::vector<ComponentInfo> chosenComponents(const ParameterMap& keys, const KindInfo& kind);

// The first component of a file with this need; empty if there is none.
std::string componentThatNeeds(const ParameterMap& keys, Needs need);

}  // namespace warpix
