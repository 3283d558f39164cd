#pragma once

#include <string>
#include <string_view>

#include "Common/Parameters/ParameterMap.h"

namespace warpix {

// elastix's text form: one "(Key value value ...)" a line, and comments after "//". Throws Error.
ParameterMap parseParameters(std::string_view text, std::string source);

std::string formatParameters(const ParameterMap& map);
// Entries that only warpix reads.
std::string formatAsComments(const ParameterMap& map);

// A changed map whose text, which logs echo, shows its values.
inline ParameterMap withItsText(const ParameterMap& map, std::string source) {
  return parseParameters(formatParameters(map), std::move(source));
}

}  // namespace warpix
