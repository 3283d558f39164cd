#pragma once

#include <filesystem>
#include <string>
#include <variant>

namespace warpix {

// Ready-made settings, which may be several stages.
struct Preset {
  std::string name;
};

// What a parameter file would hold.
struct ParameterText {
  std::string text;
  std::string name = "the parameters";  // for messages
};

using Stage = std::variant<std::filesystem::path, Preset, ParameterText>;

}  // namespace warpix
