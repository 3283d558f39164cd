#pragma once

// Some of elastix's components take files from its command line. Here keys name those files, so that every
// front end can give them, and the flags set the keys.

#include <map>
#include <span>

#include "Common/Base/Log.h"
#include "Common/Parameters/ParameterMap.h"

namespace warpix {

using FileFlags = std::map<std::string, std::string>;  // from a flag such as "-mean" to its file

bool isFileFlag(std::string_view flag);

// Sets the keys in the stages that have a use for them, and warns of the other flags.
void applyFileFlags(const FileFlags& flags, std::span<ParameterMap> stages, Log& log);

}  // namespace warpix
