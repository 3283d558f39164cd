#pragma once

// What becomes of a file's keys.

#include <string>
#include <vector>

#include "Common/Parameters/ParameterMap.h"

namespace warpix {

// With the nearest known key, if one is near.
std::vector<std::string> unknownKeysOf(const ParameterMap& keys);

// Whether a component that the stage chooses has this key.
bool appliesTo(const ParameterMap& keys, const std::string& key);
// The keys that win over this one, or cannot stand beside it.
std::vector<std::string> rivalsOf(const std::string& key);

// These two need a map that a StagePlan has read.
std::vector<std::string> unusedKeysOf(const ParameterMap& keys);
std::vector<std::string> defaultsOf(const ParameterMap& keys);

}  // namespace warpix
