#pragma once

// What Factory.cpp's list says about the components, for messages, "warpix check" and the manual.

#include "Components/Keys/KeyLists.h"

namespace warpix {

// What a component needs besides a pair of images.
enum class Needs { Nothing, PointSets, Series, XRays, Features, Landmarks, SubTransforms, Meshes, Labels };

struct ComponentInfo {
  std::string name;
  KeyList keys;
  Needs needs;
};

// The components that one key, such as Metric, chooses from.
struct KindInfo {
  std::string key;
  std::string fallback{};  // empty: the key is required
  std::string missing{};   // the names of elastix's others, divided by spaces
  KeyList sharedKeys{};
  std::vector<ComponentInfo> components{};
};

const std::vector<KindInfo>& catalogue();

// Those of a kind that a file names or gets by default, without any that warpix lacks.
std::vector<ComponentInfo> chosenComponents(const ParameterMap& keys, const KindInfo& kind);

// The name at a position of a kind's key, or the kind's default.
std::string chosenName(const ParameterMap& keys, std::string_view kind, int position = 0);

// The first component of a file with this need; empty if there is none.
std::string componentThatNeeds(const ParameterMap& keys, Needs need);

}  // namespace warpix
