#pragma once

#include "Common/Base/Error.h"
#include "Common/IO/TextFile.h"
#include "Common/Parameters/ParameterText.h"

namespace warpix {

inline ParameterMap readParameterFile(const std::filesystem::path& path) {
  ParameterMap map = parseParameters(readTextFile(path), path.string());
  if (map.unreadKeys().empty()) {
    throw Error("{} holds no entries. Save it again, with one (Key value ...) a line.", path.string());
  }
  return map;
}

}  // namespace warpix
