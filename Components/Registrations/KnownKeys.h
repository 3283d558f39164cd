#pragma once

#include <string>

#include "Common/Log.h"
#include "Common/ParameterMap.h"

namespace warpix {

// Whether some component reads the key, or it only tunes elastix's speed and memory.
bool isKnownKey(const std::string& key);

// Warns of each other key, with the nearest known one.
void warnOfUnknownKeys(const ParameterMap& keys, Log& log);

}  // namespace warpix
