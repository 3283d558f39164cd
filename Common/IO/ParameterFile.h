#pragma once

#include "Common/Base/Error.h"
#include "Common/IO/TextFile.h"
#include "Common/Parameters/ParameterText.h"
#include "Common/Parameters/TomlText.h"

namespace warpix {

inline ParameterMap readParameterFile(const std::filesystem::path& path) {
  ParameterMap map = parseParameters(readTextFile(path), path.string());
  if (map.unreadKeys().empty()) {
    throw Error("{} holds no entries. Save it again, with one (Key value ...) a line.", path.string());
  }
  return map;
}

// `text` has the bracketed form. A name that ends in .toml gets it as TOML, since elastix goes by the ending.
inline void writeParameterFile(const std::filesystem::path& path, const std::string& text) {
  writeTextFile(path, path.extension() == ".toml" ? inToml(text, path.string()) : text);
}

}  // namespace warpix
