#pragma once

#include <string>
#include <string_view>

#include "Common/Parameters/ParameterMap.h"

namespace warpix {

// elastix's text form: one "(Key value value ...)" a line, and comments after "//". Throws Error.
ParameterMap parseParameters(std::string_view text, std::string source);

std::string formatParameters(const ParameterMap& map);

}  // namespace warpix
