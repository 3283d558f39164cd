#pragma once

// What becomes of a file's keys. Each list is of texts for the user.

#include <string>
#include <vector>

#include "Common/Parameters/ParameterMap.h"

namespace warpix {

// With the nearest known key, if one is near.
std::vector<std::string> unknownKeysOf(const ParameterMap& keys);

// These two need a map that a StagePlan has read.
std::vector<std::string> unusedKeysOf(const ParameterMap& keys);
std::vector<std::string> defaultsOf(const ParameterMap& keys);

}  // namespace warpix
