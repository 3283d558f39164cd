#pragma once

#include "Common/Base/Log.h"
#include "Common/Parameters/ParameterMap.h"

namespace warpix {

// Puts today's components in the place of those that elastix has dropped, and says so in the log.
void replaceRetiredNames(ParameterMap& keys, Log& log);

// Each with what takes its place, for the manual.
std::vector<std::pair<std::string, std::string>> retiredNames();

}  // namespace warpix
